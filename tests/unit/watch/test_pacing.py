"""Passes that come seconds apart must not use up what was meant for minutes."""

from msgspec.structs import replace

from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.labels import Taint
from tests.unit.scaling.world import World


def after(world, seconds, **options):
    """What a watching run's pass buys. None of it is carried out."""
    world.snapshot = replace(world.snapshot, now=world.snapshot.now + seconds, watching_since=1)
    return sum(world.bought(**options).values())


def test_a_spot_notice_gets_one_node_however_many_passes_see_it():
    world = World()
    [name] = world.group("spot", nodes=1)
    world.pods("web", 1, "1500m", on=[name])
    world.edit_node(name, taints=(Taint("aws-node-termination-handler/spot-itn", "NoSchedule"),))
    assert after(world, 0) == 1
    world.edit_group("spot", desired=2)
    assert [after(world, seconds) for seconds in (2, 4, 8, 50)] == [0] * 4


def test_a_purchase_that_was_never_sent_uses_up_no_try():
    world = World()
    world.pods("web", 1, "1500m", on=world.group("workers", nodes=1))
    assert [after(world, seconds, max_node_age="1h") for seconds in (7200, 2, 4, 8, 50)] == [1] * 5


def test_aws_gets_a_moment_to_try_another_zone():
    world = World()
    world.group("cheap")
    world.group("dear", "m5.xlarge")
    world.pods("web", 1, "1500m")
    world.edit_group("cheap", desired=1)
    world.snapshot = replace(world.snapshot, launch_failures={"cheap": "No capacity in that zone."})
    assert [after(world, seconds) for seconds in (0, 15, 15)] == [0, 0, 1]
