"""Purchases that do not help, through a day of passes on a cluster that differs from what nodefit predicts."""

from random import Random

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.identity import Identity
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.labels import Taint
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.scale import ScaleOptions
from tests.unit.scaling.referee import Referee
from tests.unit.scaling.simulation import DEFECTS, EBS_ZONE, ZONE, Simulation, Workload

OURS = {"kubernetes.io/cluster/prod": "owned"}
BY_HAND = (Taint("repair", "NoSchedule"),)


@pytest.fixture
def world():
    world = Simulation(Random(0))
    # After each pass.
    world.instance_counts = []
    return world


@pytest.fixture
def live(world):
    """Makes passes for some hours, a minute apart at first, and returns the last result."""

    def lived(hours, **options):
        referee, end = Referee(world, load(ScaleOptions, options)), world.snapshot.now + hours * 3600
        for number in range(10_000):
            world.wait(60 if number < 30 else 600)
            made = referee.make_pass()
            world.instance_counts.append(sum(len(group.instances) for group in world.snapshot.groups))
            if world.snapshot.now >= end:
                return made
        raise AssertionError

    return lived


def busy_group(world, nodes=1, **fields):
    """Its nodes are full, and stay."""
    names = world.group("workers", nodes=nodes, tags=OURS, **fields)
    world.workloads["old"] = Workload("old", 1200, 128, nodes, kind="protected")
    world.wait(1)
    return names


def add(world, cpu=1500, replicas=1, **fields):
    world.workloads["web"] = Workload("web", cpu, 128, replicas, **fields)


def sizes(world):
    return {group.name: group.desired for group in world.snapshot.groups if group.desired}


def why(last):
    [pending] = last["pending"]
    return pending["reason"]


def test_a_webhook_that_enlarges_daemons_is_seen_on_the_nodes_that_are_there(world, live):
    world.add_agent(100, admitted_cpu=700)
    busy_group(world)
    add(world)
    assert "it needs 1500m cpu, and the node has 1230m free" in why(live(10))
    assert world.launches == 0


def test_in_an_empty_group_it_costs_one_node_and_then_a_larger_group_is_bought(world, live):
    world.add_agent(100, admitted_cpu=700)
    world.group("small")
    world.group("large", "m5.xlarge")
    add(world)
    assert not live(10)["pending"]
    assert (world.launches, sizes(world)) == (2, {"large": 1})


REASONS = {
    "taint": "does not tolerate the taint example.test/new",
    "disk pressure": "does not tolerate the taint node.kubernetes.io/disk-pressure",
    "cordon": "the node is cordoned",
    "no EBS label": f"needs a node with {EBS_ZONE}",
    "small": "the node has 965m free",
}


@pytest.mark.parametrize("defect", REASONS)
@pytest.mark.parametrize("replicas", [1, 8])
def test_nodes_that_cannot_take_their_pods_are_followed_by_one_at_a_time_and_a_reason(world, live, defect, replicas):
    busy_group(world)
    world.defects = {"workers": defect}
    add(world, replicas=replicas, selector={EBS_ZONE: "us-east-1a"})

    last = live(3)

    assert max(world.instance_counts[20:]) <= 2
    assert last["pending"] and all(REASONS[defect] in each["reason"] for each in last["pending"] + last["retries"])

    world.defects = {}
    live(1 / 3)
    assert not world.on("")


@pytest.mark.parametrize("defect", DEFECTS)
def test_the_pod_then_gets_a_node_of_another_group(world, live, defect):
    busy_group(world)
    world.group("dearer", "m5.xlarge", tags=OURS)
    world.defects = {"workers": defect}
    add(world, selector={EBS_ZONE: "us-east-1a"})
    assert not live(3)["pending"]
    assert (world.launches, sizes(world)) == (2, {"workers": 1, "dearer": 1})


@pytest.mark.parametrize("defect", DEFECTS)
def test_one_bad_node_by_chance_delays_the_pod_by_less_than_half_an_hour(world, live, defect):
    busy_group(world)
    world.defects = {"workers": defect}
    add(world, selector={EBS_ZONE: "us-east-1a"})
    live(0.1)
    world.defects = {}
    live(0.35)
    assert not world.on("")
    add(world, replicas=0)
    world.workloads["burst"] = Workload("burst", 1500, 128, 9)
    assert live(0)["summary"]["nodes_bought"] >= 7


def test_a_taint_that_goes_by_itself_buys_nothing_more(world, live):
    busy_group(world)
    world.group("dearer", "m5.xlarge")
    world.defects, world.seconds_to_join = {"workers": "taint"}, 0
    add(world)
    assert "so far it does not tolerate the taint" in why(live(0.05))
    world.edit_node(world.snapshot.nodes[-1].name, taints=())
    assert not live(1)["pending"]
    assert world.launches == 1


def test_another_launch_template_ends_the_rest(world, live):
    busy_group(world)
    world.defects = {"workers": "taint"}
    add(world, replicas=3)
    assert "One node is tried at 08:11" in live(6 / 60)["warnings"][0]
    world.defects = {}
    world.edit_group("workers", launch_key="corrected")
    launches = world.launches
    live(4 / 60)  # the failed nodes are given back first
    assert world.launches == launches + 1
    live(0.1)
    assert not world.on("")


def test_a_zone_without_capacity_is_named_and_tried_now_and_then(world, live):
    busy_group(world, nodes=2, zones="abc")
    world.full_zones = {"us-east-1c"}
    add(world, selector={ZONE: "us-east-1c"})

    assert "us-east-1c was next, so that zone seems to have no capacity" in why(live(10))
    assert max(world.instance_counts) == 3
    world.full_zones = set()
    live(1 / 3)
    assert not world.on("")
    live(0.5)
    assert sizes(world) == {"workers": 3}


def test_headroom_in_a_zone_without_capacity_is_not_bought_without_end(world, live):
    busy_group(world, nodes=3, zones="abc")
    world.full_zones = {"us-east-1c"}
    live(10, buffer_spare_nodes=1)
    assert world.launches <= 8
    assert sizes(world)["workers"] <= 6


@pytest.mark.parametrize("defect", ["never ready", "never joins"])
@pytest.mark.parametrize("replicas", [1, 8])
def test_failed_launches_are_terminated_and_tried_one_at_a_time(world, live, defect, replicas):
    busy_group(world)
    world.defects = {"workers": defect}
    add(world, replicas=replicas)

    last = live(12)

    assert max(world.instance_counts[20:]) == 2 and last["summary"]["nodes_wasted"] <= 1
    for pending in last["pending"]:
        assert ("did not start" if defect == "never ready" else "did not join") in pending["reason"]
    assert last["summary"]["pods_unplaceable"] == replicas


def test_a_launch_that_succeeds_clears_the_strikes(world, live):
    busy_group(world)
    world.defects = {"workers": "never joins"}
    add(world)
    live(2)
    assert [each.strikes > 3 for each in world.snapshot.state.retries] == [True]
    world.defects = {}
    live(2)
    world.defects = {"workers": "never joins"}
    world.workloads["web"].replicas = 2
    live(0.3)
    assert [each.strikes for each in world.snapshot.state.retries] == [1]


@pytest.mark.parametrize("defect", ["never ready", "never joins"])
def test_at_the_minimum_a_failed_launch_is_replaced(world, live, defect):
    world.snapshot.identity = Identity(names=("prod",))
    world.group("system", min=1, max=1, tags=OURS)
    world.edit_group("system", desired=1)
    world.defects = {"system": defect}
    live(6)
    assert world.launches == 4
    world.defects = {}
    live(4)
    assert [node.ready for node in world.snapshot.nodes] == [True]


@pytest.mark.parametrize("defect", ["never ready", "never joins", ""])
def test_a_failed_launch_does_not_count_towards_the_minimum(world, live, defect):
    [node] = world.group("workers", nodes=1, min=1, tags=OURS)
    world.defects, world.failing = ({"workers": defect}, set()) if defect else ({}, {"workers"})
    world.edit_group("workers", desired=2)
    live(1, scale_down_unneeded_time="0s")
    assert world.named(node)


def test_a_label_put_on_the_only_node_by_hand_gets_one_try(world, live):
    [node] = busy_group(world)
    world.edit_node(node, labels=world.named(node).labels | {"team": "a"})
    add(world, selector={"team": "a"})
    assert "it needs a node with team=a" in why(live(23))
    assert (world.launches, sizes(world)) == (1, {"workers": 1})


@pytest.mark.parametrize("nodes", [1, 3])
@pytest.mark.parametrize("was_seen_without", [False, True])
def test_a_taint_put_on_by_hand_goes_with_the_nodes(world, live, nodes, was_seen_without):
    names = world.group("workers", nodes=nodes)
    if was_seen_without:
        live(0)
    for name in names:
        world.edit_node(name, taints=BY_HAND)
    live(1)
    assert not sizes(world)
    add(world, replicas=2)
    live(0.1)
    assert (sizes(world), world.on("")) == ({"workers": 2}, [])


def test_a_group_that_may_be_tainted_is_bought_only_if_no_other_can_be(world, live):
    world.edit_node(*world.group("cheap", "c5.large", nodes=1), taints=BY_HAND)
    world.group("dear", "m5.xlarge")
    add(world)
    assert live(0)["diff"]["after"] == {"cheap": 1, "dear": 1}


def test_a_taint_that_the_user_data_names_is_the_groups_own(world, live):
    world.edit_node(*world.group("workers", nodes=1, launch={"user_data_taints": ("repair",)}), taints=BY_HAND)
    live(1)
    add(world)
    assert "does not tolerate the taint repair" in why(live(1))
    assert world.launches == 0


@pytest.mark.parametrize("is_removed_there", [False, True])
def test_groups_that_nothing_ties_to_the_cluster_get_one_try_and_no_termination(world, live, is_removed_there):
    for name in ("one", "two"):
        world.group(name, tags=OURS)
        world.defects[name] = "never joins"
    add(world, replicas=3)
    live(0.1)
    for group in world.snapshot.groups if is_removed_there else ():
        world.edit_group(group.name, instances=(), desired=0)

    last = live(24)

    assert (world.launches, sum(sizes(world).values())) == (3, 0 if is_removed_there else 3)
    assert "none of the instances that were launched in it got a node" in why(last)
    assert "kubeconfig" in last["warnings"][0]


def test_after_that_try_another_launch_template_can_still_prove_them(world, live):
    world.group("workers", tags=OURS)
    world.defects = {"workers": "never joins"}
    add(world)
    live(2)
    world.defects = {}
    world.edit_group("workers", launch_key="corrected")
    assert not live(1)["pending"]
    assert (world.launches, sizes(world), world.on("")) == (2, {"workers": 1}, [])


def test_a_state_that_was_restored_into_another_cluster_proves_nothing(world, live):
    world.snapshot.identity = Identity(uid="first")
    world.group("workers", nodes=2, min=2, tags=OURS)
    live(0)
    world.snapshot.identity, world.snapshot.nodes = Identity(uid="second"), []
    add(world)
    assert not live(2)["changed"]
    assert (world.launches, len(world.find("workers").instances)) == (0, 2)


@pytest.mark.parametrize("known_by", [{"name": "node-000009"}, {"addresses": ("node-000009.ec2.internal",)}])
def test_an_instance_whose_node_has_no_provider_id_is_not_terminated(world, live, known_by):
    busy_group(world)
    world.node("workers", world.instance("workers", id="i-000009"), provider_id="", **{"name": "other"} | known_by)
    assert any("--provider-id" in warning for warning in live(2)["warnings"])
    assert sizes(world) == {"workers": 2}


def test_an_instance_whose_node_was_deleted_gets_time_to_register_again(world, live):
    busy_group(world, nodes=2)
    world.wait(3600)
    live(0)
    world.snapshot.nodes.pop()
    assert not live(0.2)["failed_launches"]
    assert len(world.find("workers").instances) >= 2
    lost = world.find("workers").instances[1]
    live(0.1)
    assert lost not in world.find("workers").instances
