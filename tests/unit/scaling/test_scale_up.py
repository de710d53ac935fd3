import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.labels import Taint, equal_to
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.pods import Volume
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.state import Removal
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.well_known import GPU, ZONE
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.scale.snapshot_file import dump, parse
from tests.unit.scaling.world import World, machine

MINUTE = 60


@pytest.fixture
def world():
    return World()


def reasons(world, **options):
    [pending] = world.result(**options)["pending"]
    return pending["reasons"]


def test_daemon_sets_take_their_share_of_a_new_node(world):
    world.group("workers")
    world.daemon_set("agent", cpu="1")
    world.daemon_set("elsewhere", cpu="900m", node_terms=(equal_to({"gpu": "yes"}),))
    world.pods("web", 4, cpu="900m")
    assert world.bought() == {"workers": 4}


def test_static_pods_take_theirs_even_in_an_empty_group(world):
    nodes = world.group("full", nodes=1, max=1)
    world.group("empty")
    world.pods("proxy", cpu="1", on=nodes, daemon=True, owner_kind="Node")
    world.pods("web", 2, cpu="900m")
    world.pods("filler", cpu="900m", on=nodes)
    assert world.bought() == {"empty": 2}


def test_demand_past_the_maximum_grows_to_it_and_reports_the_rest(world):
    world.group("workers", max=3)
    world.pods("web", 5, cpu="1500m")
    result = world.result()
    assert result["groups"][0]["after"] == 3
    assert (result["pending"][0]["count"], result["pending"][0]["reason"]) == (
        2,
        "workers: it is at its maximum size of 3",
    )


@pytest.mark.parametrize(("limit", "value"), [("max_nodes_total", 3), ("max_cores_total", 7), ("max_cost_total", 0.3)])
def test_cluster_limits_count_what_is_there(world, limit, value):
    world.pods("old", cpu="1500m", on=world.group("workers", nodes=1))
    world.pods("web", 5, cpu="1500m")
    result = world.result(prices={"m5.large": 0.1}, **{limit: value})
    assert result["summary"]["nodes_bought"] == 2
    assert limit in result["pending"][0]["reason"]


def test_each_group_gives_its_own_reason(world):
    world.group("small", launch={"labels": {"team": "a"}})
    world.group("tainted", "m5.4xlarge", launch={"labels": {"team": "a"}, "taints": (Taint("gpu", "NoSchedule"),)})
    world.group("other", "m5.4xlarge")
    world.group("paused", "m5.4xlarge", launch={"labels": {"team": "a"}}, suspended=("Launch",))
    world.pods("big", cpu="4", node_terms=(equal_to({"team": "a"}),))
    assert reasons(world) == {
        "small": "it needs 4 cpu, and the node has 1930m free",
        "tainted": "it does not tolerate the taint gpu:NoSchedule",
        "other": "it needs a node with team=a",
        "paused": "its Launch process is suspended",
    }


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"state": "gated"}, "scheduling gates"),
        ({"priority": -11}, "expendable"),
        ({"unmodelled": "resource claims"}, "does not model"),
        ({"scale_up_delay": 60}, "pod-scale-up-delay"),
    ],
)
def test_some_pods_buy_nothing(world, fields, reason):
    world.group("workers")
    world.pods("odd", **fields)
    result = world.result()
    assert not result["changed"]
    assert reason in result["pending"][0]["reason"]


def test_a_pod_that_the_scheduler_has_not_tried_buys_nothing(world):
    world.group("workers")
    world.pods("new", state="untried")
    assert world.bought() == {}


def volume_in(world, zone):
    world.snapshot.volumes["default/data"] = Volume(((equal_to({ZONE: zone}),),))
    world.pods("db", claims=("default/data",))


def test_a_volume_picks_the_group_of_its_zone(world):
    world.group("in-a", "c5.large")
    world.group("in-b", zones="b")
    volume_in(world, "us-east-1b")
    assert world.bought() == {"in-b": 1}


def test_unless_that_zone_is_next(world):
    world.pods("filler", cpu="1900m", on=world.group("wide", zones="ab", nodes=1))
    volume_in(world, "us-east-1b")
    assert world.bought() == {"wide": 1}


def test_a_weighted_group_grows_in_its_own_units(world):
    world.group("weighted", launch={"instance_types": (machine("m5.xlarge", weight=4),)})
    world.pods("web", 2, cpu="3")
    assert world.result()["groups"][0]["after"] == 8


def test_a_young_node_without_its_gpus_is_still_arriving(world):
    world.group("gpu", launch={"instance_types": (machine("m5.xlarge", accelerators={GPU: 1}),)})
    world.node("gpu", created=world.snapshot.now, allocatable={"cpu": 3920, "memory": 2**33, "pods": 58})
    world.pods("train", requests={GPU: 1})
    assert world.bought() == {}


@pytest.mark.parametrize(
    ("key", "options"), [("node.cilium.io/agent-not-ready", {}), ("mine", {"startup_taints": "mine"})]
)
def test_a_young_node_with_a_startup_taint_is_still_arriving(world, key, options):
    world.group("workers")
    world.node("workers", created=world.snapshot.now, taints=(Taint(key, "NoSchedule"),))
    world.pods("web")
    assert world.bought(**options) == {}
    world.wait(16 * MINUTE)
    assert "did not start" in world.result(**options)["pending"][0]["reason"]


def test_terminating_instances_are_not_capacity(world):
    world.pods("old", cpu="1900m", on=world.group("workers", nodes=1))
    world.node("workers", world.instance("workers", state="leaving"))
    world.edit_group("workers", desired=1)
    world.pods("web")
    assert world.result()["groups"][0]["after"] == 2


def test_a_group_whose_failed_instances_must_stay_is_halted_after_three(world):
    world.pods("old", cpu="1900m", on=world.group("broken", nodes=1))
    world.pods("web")
    keep = {"scale_down_enabled": False}
    for _ in range(3):
        assert world.bought(**keep) == {"broken": 1}
        world.instance("broken")
        world.wait(15 * MINUTE - 1)
        assert world.bought(**keep) == {}
        world.wait(1)
    world.plan(**keep)
    world.wait(600 * MINUTE)
    assert "halted" in reasons(world, **keep)["broken"]
    world.edit_group("broken", launch_key="corrected")
    assert world.bought(**keep) == {"broken": 1}


def test_a_group_that_launches_nothing_is_given_up_on(world):
    world.group("stuck", "c5.large")
    world.group("sound")
    world.edit_group("stuck", desired=1)
    world.pods("web")
    assert world.bought() == {}
    world.wait(15 * MINUTE)
    assert world.bought() == {"sound": 1}


def test_an_emptied_group_keeps_its_labels_when_its_image_changes(world):
    world.group("workers")
    world.node("workers", labels={"team": "a"})
    world.plan()
    world.snapshot.nodes = []
    world.edit_group("workers", instances=(), desired=0, launch_key="new image")
    world.pods("web", node_terms=(equal_to({"team": "a"}),))
    assert world.bought() == {"workers": 1}


def test_a_group_whose_only_node_is_cordoned_is_known_by_it(world):
    world.group("workers", launch={"user_data_taints": ("dedicated",)})
    world.node("workers", cordoned=True, taints=(Taint("dedicated", "NoSchedule"),))
    world.pods("web")
    assert "does not tolerate" in reasons(world)["workers"]


@pytest.mark.parametrize(("preempts", "bought"), [(True, {}), (False, {"workers": 1})])
def test_expendable_pods_make_way_only_for_a_pod_that_preempts(world, preempts, bought):
    world.pods("filler", cpu="1900m", priority=-100, on=world.group("workers", nodes=1))
    world.pods("web", cpu="1", preempts=preempts)
    assert world.bought() == bought


def test_a_pod_that_the_scheduler_keeps_off_a_node_that_fits_is_reported(world):
    [node] = world.group("workers", nodes=1)
    world.pods("web")
    assert not world.result()["pending"]
    world.wait(7 * MINUTE)
    assert f"seems to fit on {node}" in world.result()["pending"][0]["reason"]


def test_a_minimum_size_is_reached_and_its_nodes_count(world):
    world.group("workers")
    world.pods("web", 2, cpu="1500m")
    assert world.bought(group_options=[{"name": "work*", "min_size": 3}]) == {"workers": 3}


WORKLOADS = st.lists(st.tuples(st.integers(1, 12), st.integers(1, 70), st.integers(1, 60)), min_size=1, max_size=5)


def crowded(workloads):
    world = World()
    for instance_type in ("m5.large", "c5.2xlarge", "r5.xlarge"):
        world.group(instance_type, instance_type, zones="ab")
    world.daemon_set("agent")
    for number, (count, cpu, memory) in enumerate(workloads):
        world.pods(f"app{number}", count, f"{cpu * 100}m", f"{memory * 200}Mi")
    return world


@given(WORKLOADS)
def test_a_second_pass_buys_nothing_for_the_same_pods(workloads):
    world = crowded(workloads)
    first = world.plan()
    assert not first.pending
    for group, count in first.new_nodes.items():
        for _ in range(count):
            world.instance(group)
    world.wait(MINUTE)
    assert world.bought() == {}


@given(WORKLOADS, st.integers())
def test_a_snapshot_gives_the_same_plan_in_any_order_and_from_its_file(workloads, seed):
    world, copy = crowded(workloads), World()
    copy.restore(parse(dump(world.observed()).decode(), "file"))
    pods = copy.snapshot.pods
    copy.snapshot = replace(copy.snapshot, pods=random.Random(seed).sample(pods, len(pods)))
    assert copy.result() == world.result()


def test_many_workloads_over_many_groups_are_told_of_the_closest_groups(world):
    for number in range(60):
        world.group(f"small-{number}")
    world.group("the-large-one", "m5.4xlarge", max=0)
    world.pods("first", cpu="10")
    assert len(world.result()["pending"][0]["reasons"]) == 61

    for number in range(500):
        world.pods(f"app-{number}", cpu="10")
    for pending in world.result()["pending"]:
        assert len(pending["reasons"]) == 10
        assert pending["reason"].startswith("the-large-one: it is at its maximum")
        assert pending["reason"].endswith("51 other groups cannot help either")


def test_an_instance_that_is_back_from_a_warm_pool_counts_as_on_its_way(world):
    [name] = world.group("workers", nodes=1)
    instance = world.find("workers").instances[0]
    world.edit_node(name, ready=False)
    world.edit_state(removals={name: Removal(instance.id, entered=world.snapshot.now - 300, stage="terminated")})
    world.edit_group("workers", instances=(replace(instance, warm_start=world.snapshot.now - 30),))
    world.pods("web", cpu="1")
    plan = world.plan()
    assert not plan.new_nodes and not plan.state.removals
