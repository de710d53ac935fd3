"""A drain that had to be undone is not repeated unchanged."""

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.pods import PodAffinityTerm
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.well_known import HOSTNAME
from tests.unit.scaling.world import AT_ONCE, World, app

from .test_scale_down import MINUTE, going


@pytest.fixture
def world():
    return World()


def terminate(world, node):
    """With its pods, and the group's size lowered."""
    instance_id = next(each.instance_id for each in world.snapshot.nodes if each.name == node)
    group = next(group for group in world.snapshot.groups if instance_id in {each.id for each in group.instances})
    others = tuple(each for each in group.instances if each.id != instance_id)
    world.edit_group(group.name, instances=others, desired=group.desired - 1)
    world.snapshot.nodes = [each for each in world.snapshot.nodes if each.name != node]
    world.snapshot.pods = [pod for pod in world.snapshot.pods if pod.node != node]


@pytest.fixture
def drained(world):
    """A drain has begun whose pod the model sends to `base`. The tests then show that the model was wrong."""
    world.group("base", nodes=1, min=1, max=1)
    [node] = world.group("workers", nodes=1)
    world.pods("web", cpu="1500m", on=[node])
    assert going(world, **AT_ONCE) == [node]
    world.wait(MINUTE)
    return node


def while_base_is(world, **fields):
    before = world.snapshot.nodes[0]
    world.edit_node(before.name, **fields)
    made = world.plan(**AT_ONCE, max_total_unready_percentage=100)
    world.snapshot.nodes[0] = before
    return made


def rebuy(world, node, pods=1, **base):
    terminate(world, node)
    world.pods("web", pods, cpu="1500m")
    assert while_base_is(world, **base).new_nodes
    world.snapshot.pods.clear()
    node = world.node("workers")
    world.pods("web", cpu="1500m", on=[node])
    return node


FULL = {"allocatable": {"cpu": 1000, "memory": 2**32, "pods": 29}}


def test_a_drain_that_was_bought_back_twice_is_not_repeated_until_the_load_changes(world, drained):
    node = rebuy(world, drained, **FULL)
    world.wait(25 * MINUTE)
    assert world.codes(**AT_ONCE)[node] == "bounced"
    world.wait(10 * MINUTE)
    assert going(world, **AT_ONCE) == [node]
    node = rebuy(world, node, **FULL)
    world.wait(24 * 60 * MINUTE)
    assert world.codes(**AT_ONCE)[node] == "bounced"
    world.snapshot.pods.clear()
    world.pods("web", cpu="100m", on=[node])
    assert going(world, **AT_ONCE) == [node]


def test_a_scale_up_for_new_pods_that_request_nothing_is_not_blamed_on_the_drain(world, drained):
    world.pods("agent", 5, cpu="0", memory="0", anti_affinity=(PodAffinityTerm(app("agent"), HOSTNAME),))
    assert world.bought() and not world.snapshot.state.retries


def test_a_drain_that_was_taken_back_is_not_repeated(world, drained):
    assert while_base_is(world, **FULL).nodes[drained].decision.action == "reopen"
    assert world.codes(**AT_ONCE)[drained] == "bounced"


@pytest.mark.parametrize("cause", [{"pods": 2}, {"ready": False}])
def test_a_drain_is_not_blamed_for_more_load_or_a_lost_node(world, drained, cause):
    node = rebuy(world, drained, **cause)
    assert going(world, **AT_ONCE) == [node]
