"""Terminations that overlap. The referee holds each one to the minimum and to even zones as it takes effect."""

from random import Random

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.identity import Identity
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.scale import ScaleOptions
from tests.unit.scaling.referee import Referee
from tests.unit.scaling.simulation import Simulation
from tests.unit.scaling.world import AT_ONCE


def empty_nodes(random, **group):
    world = Simulation(random)
    world.snapshot.identity = Identity(names=("test",))
    world.group("workers", max=200, tags={"kubernetes.io/cluster/test": "owned"}, **group)
    return world, Referee(world, load(ScaleOptions, AT_ONCE))


@pytest.mark.parametrize("seed", range(12))
def test_any_order_of_arrival_keeps_zones_even_and_a_minimum_that_was_just_raised(seed):
    random = Random(seed)
    world, referee = empty_nodes(random, nodes=random.randint(15, 30), zones=random.choice(["a", "ab", "abc"]))
    least, reread = random.randint(0, 5), referee.reread_groups
    referee.reread_groups = lambda names: (world.edit_group("workers", min_size=least), reread(names))[1]

    referee.make_pass()

    assert world.find("workers").desired == least and referee.counts["overlapped"]
    assert not referee.tainted()


def test_no_ten_seconds_have_more_than_fifty():
    world, referee = empty_nodes(Random(0), nodes=120)
    times, terminate = [], referee.terminate
    referee.terminate = lambda *request: (times.append(referee.now()), terminate(*request))[1]

    referee.make_pass()

    assert len(times) == 120 and not world.find("workers").desired
    assert all(later - earlier >= 10 for earlier, later in zip(times, times[50:], strict=False))
