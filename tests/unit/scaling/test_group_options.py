"""Timers and headroom of single groups."""

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.labels import equal_to
from tests.unit.scaling.world import AT_ONCE, OPTION_PREFIX, World, machine

GPU = {"instance_types": (machine("m5.2xlarge", accelerators={"nvidia.com/gpu": 1}),)}
GENERAL_HEADROOM = [{"buffer_spare_nodes": 1}, {"buffer_room_for": [{"count": 2, "cpu": "7"}]}]


@pytest.fixture
def world():
    return World()


def test_a_timer_of_its_own_wins_over_the_general_one_and_over_a_tag(world):
    [quick] = world.group("gpu-1", nodes=1, tags={OPTION_PREFIX + "scaledownunneededtime": "1h"})
    [usual] = world.group("workers", nodes=1)
    options = {"group_options": [{"name": "gpu-*", "scale_down_unneeded_time": "2m"}]}
    world.plan(**options)
    world.wait(120)
    assert world.codes(**options) == {quick: "unneeded", usual: "timer"}


def test_a_slow_group_gets_its_own_time_to_join(world):
    world.group("windows", nodes=1, min=1)
    world.instance("windows")
    world.wait(20 * 60)
    assert not world.plan(group_options=[{"name": "windows", "max_node_provision_time": "30m"}]).failed_launches
    assert world.plan().failed_launches


def test_a_scale_up_delays_only_the_groups_that_could_run_its_pods(world):
    batch = {"labels": {"pool": "batch"}}
    world.group("batch-a", "m5.xlarge", launch=batch)
    [sibling] = world.group("batch-b", "m5.xlarge", nodes=1, max=1, launch=batch)
    [unrelated], [later] = world.group("web", nodes=1), world.group("slow", nodes=1)
    world.pods("job", 2, cpu="3", node_terms=(equal_to({"pool": "batch"}),))
    options = {"scale_down_unneeded_time": "0s", "group_options": [{"name": "slow", "scale_down_unneeded_time": "1m"}]}
    assert world.codes(**options) == {sibling: "recent_purchase", unrelated: "unneeded", later: "timer"}

    world.snapshot.pods = []
    world.wait(60)
    assert world.codes(**options) == {sibling: "recent_purchase", unrelated: "unneeded", later: "unneeded"}


@pytest.mark.parametrize("headroom", GENERAL_HEADROOM)
def test_general_headroom_neither_buys_nor_keeps_a_gpu_node(world, headroom):
    busy, idle = world.group("gpu", nodes=2, launch=GPU)
    world.pods("train", on=[busy], cpu="6", requests={"nvidia.com/gpu": 1})
    plan = world.plan(**AT_ONCE, **headroom)
    assert not plan.new_nodes and [drain.node for drain in plan.drains] == [idle]


@pytest.mark.parametrize("headroom", [{"buffer_spare_nodes": 1}, {"buffer_room_for": [{"count": 1, "cpu": "1500m"}]}])
def test_a_group_has_the_headroom_that_is_set_for_it(world, headroom):
    world.pods("train", on=world.group("gpu", nodes=1, launch=GPU), cpu="7")
    world.pods("web", on=world.group("workers", nodes=1))
    assert world.bought(group_options=[{"name": "gpu", "headroom": headroom}]) == {"gpu": 1}


def test_a_group_can_do_without_the_general_headroom(world):
    for name in ("web", "batch"):
        world.pods(name, on=world.group(name, nodes=1))
    options = {"buffer_spare_nodes": 1, "group_options": [{"name": "batch", "headroom": {"buffer_spare_nodes": 0}}]}
    assert world.bought(**options) == {"web": 1}
