"""Nodes that are broken, about to be interrupted, too old or in an upgrade."""

import pytest
from msgspec.structs import replace

from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.labels import Taint
from tests.unit.scaling.running import Running
from tests.unit.scaling.simulation import DEFECTS, ZONE

UPGRADES = [
    Taint("eks.amazonaws.com/nodegroup", "NoSchedule", "unschedulable"),
    Taint("kops.k8s.io/scheduled-for-update", "PreferNoSchedule"),
]


def notice(kind):
    return Taint(f"aws-node-termination-handler/{kind}", "NoSchedule", "event")


@pytest.mark.parametrize(("nodes", "zones"), [(1, "a"), (2, "a"), (3, "abc"), (4, "abc")])
@pytest.mark.parametrize("kind", ["deployment", "stateful"])
def test_a_node_that_stays_unready_is_replaced_at_the_minimum(nodes, zones, kind):
    world = Running()
    names = world.group("workers", zones=zones, nodes=nodes, min=nodes, max=nodes)
    world.deploy("web", cpu=1500, on=names, kind=kind)
    world.break_down(names[-1])
    world.run(18)
    assert names[-1] in world.names()
    world.run(10)
    assert (len(world.names()), world.launches, world.ready(world.workloads["web"])) == (nodes, 1, nodes)
    assert names[-1] not in world.names()


def test_a_stateful_pod_is_freed_from_its_dead_node():
    world = Running()
    names = world.group("workers", nodes=3)
    world.deploy("db", cpu=1500, on=names, kind="stateful")
    world.break_down(names[0])
    world.run(30)
    assert world.ready(world.workloads["db"]) == len(world.names()) == 3


def test_nothing_is_replaced_while_too_many_nodes_are_unready():
    world = Running()
    names = world.group("workers", nodes=4, min=4)
    for name in names[:2]:
        world.break_down(name)
    assert {node["code"] for node in world.run(60)["nodes"]} == {"unhealthy"}
    assert world.names() == set(names)


@pytest.mark.parametrize("kind", ["spot-itn", "rebalance-recommendation"])
def test_a_notice_brings_a_node_before_any_pod_is_pending(kind):
    world = Running()
    names = world.group("spot", nodes=3, launch={"spot": True})
    world.deploy("web", cpu=1500, on=names)
    for name in names[:2]:
        world.edit_node(name, taints=(notice(kind),))
        assert world.run(2)["summary"]["nodes_bought"] == 1
    world.run(30, world.require_none_pending)
    assert (world.launches, len(world.names()), world.names() & set(names)) == (2, 3, {names[2]})


def test_a_notice_costs_few_nodes_even_if_its_pods_cannot_be_moved():
    world = Running()
    [name] = world.group("spot", nodes=1)
    world.deploy("web", cpu=1500, on=[name], kind="protected")
    world.edit_node(name, taints=(notice("rebalance-recommendation"),))
    world.run(240)
    assert world.launches <= 3 and world.names() == {name}


@pytest.mark.parametrize(("is_refilled", "bought"), [(True, 0), (False, 1)])
def test_an_instance_that_is_being_terminated_is_replaced_unless_its_group_does_that(is_refilled, bought):
    world = Running()
    world.deploy("web", cpu=1500, on=world.group("workers", nodes=1))
    ending = replace(world.find("workers").instances[0], state="leaving", terminating=True)
    world.edit_group("workers", instances=(ending,), desired=int(is_refilled))
    assert world.referee.dry_run()["summary"]["nodes_bought"] == bought


@pytest.mark.parametrize("group", [{}, {"min": 6}, {"min": 6, "max": 7}, {"launches_in_zone": False}])
def test_old_nodes_are_replaced_without_a_pending_pod(group):
    world = Running(max_node_age="23h")
    old = world.group("workers", zones="abc", nodes=6, **{"launches_in_zone": True} | group)
    world.deploy("web", cpu=1500, on=old[1:], max_unavailable=1)
    world.deploy("db", cpu=1500, on=old[:1], kind="stateful", selector={ZONE: "us-east-1a"})

    def check():
        world.require_none_pending()
        assert world.skew("workers") <= 1 and len(world.names()) <= 9

    world.run(120, check)
    assert len(world.names() - set(old)) == len(world.names()) == 6
    assert world.referee.counts["evicted"] == 6


def test_a_group_of_fixed_size_is_renewed_one_node_at_a_time():
    world = Running(max_node_age="23h", scale_down_step_percentage=1)
    old = world.group("workers", nodes=3, min=3, max=3)
    world.deploy("web", cpu=500, on=old)
    world.seconds_to_join = 400
    world.run(60, lambda: (world.require_none_pending(), len(world.names()) >= 2 or pytest.fail("Two were away")))
    assert world.names().isdisjoint(old) and world.launches == 3


@pytest.mark.parametrize("workload", [{"kind": "job"}, {"kind": "protected"}, {"max_unavailable": 0}])
def test_an_old_node_that_may_not_be_drained_gets_no_replacement(workload):
    world = Running(max_node_age="23h")
    world.deploy("web", on=world.group("workers", nodes=1), **workload)
    world.run(30)
    assert not (world.launches or world.referee.counts["evicted"])


@pytest.mark.parametrize("defect", DEFECTS)
def test_useless_replacements_cost_little_and_no_pod(defect):
    world = Running(max_node_age="23h")
    old = world.group("workers", nodes=3)
    world.deploy("web", cpu=1500, on=old, selector={"topology.ebs.csi.aws.com/zone": "us-east-1a"})
    world.defects = {"workers": defect}
    world.run(240, world.require_none_pending)
    assert 1 <= world.launches <= 3 and world.names() >= set(old)


@pytest.mark.parametrize(("age", "code"), [("1d", "expired"), ("1d1h", "timer")])
def test_an_age_may_be_given_in_days(age, code):
    world = Running(max_node_age=age)
    world.group("workers", nodes=1)
    assert world.run(2)["nodes"][0]["code"] == code


def test_nodes_stay_however_old_by_default():
    world = Running()
    world.deploy("web", on=(names := world.group("workers", nodes=1)))
    world.edit_node(names[0], created=1)
    assert world.run(30)["nodes"][0]["code"] == "needed"


@pytest.mark.parametrize("taint", UPGRADES)
def test_an_upgrade_keeps_its_surge_nodes_and_pods_get_nodes(taint):
    world = Running()
    old = world.group("workers", nodes=3)
    world.deploy("web", cpu=1500, on=old)
    for name in old:
        world.edit_node(name, taints=(taint,))
    world.deploy("more", cpu=1500)
    world.run(2, world.require_none_pending)
    surge = {world.node("workers") for _ in range(2)}
    assert {node["code"] for node in world.run(40)["nodes"]} == {"instance_refresh"}
    assert surge < world.names()


@pytest.mark.parametrize("which", range(3))
def test_a_notice_brings_a_node_of_the_same_group_and_zone(which):
    world = Running()
    world.group("cheaper", launch={"spot": True})
    names = world.group("workers", zones="abc", nodes=3, launches_in_zone=True)
    world.deploy("web", cpu=1500, on=names)
    world.edit_node(names[which], taints=(notice("scheduled-maintenance"),))
    world.run(10, world.require_none_pending)
    assert (world.launches, world.zones("workers")) == (1, [1, 1, 1]) and names[which] not in world.names()


@pytest.mark.parametrize("trouble", ["another order", "a killed pass", "a new pod", "a stuck node elsewhere"])
def test_every_old_node_is_replaced_in_spite_of_trouble(trouble):
    world = Running(max_node_age="23h")
    old = world.group("workers", nodes=3, launch={"labels": {"pool": "web"}})
    world.deploy("web", cpu=1500, on=old, selector={"pool": "web"})
    if trouble == "another order":
        world.edit_node(old[-1], created=1)
    elif trouble == "a killed pass":
        assert world.referee.make_pass(writes=1) is None
    elif trouble == "a new pod":
        world.run(2)
        world.deploy("more", cpu=1500)
    else:
        world.deploy("batch", cpu=1500, on=(stuck := world.group("spot", nodes=1)), kind="protected")
        world.edit_node(stuck[0], taints=(notice("rebalance-recommendation"),))
    world.run(60)
    assert world.names().isdisjoint(old)


def test_no_replacement_is_added_during_an_instance_refresh():
    world = Running(max_node_age="23h")
    world.deploy("web", cpu=1500, on=world.group("workers", nodes=2))
    world.snapshot.refreshing = ["workers"]
    assert not world.run(2)["changed"]
