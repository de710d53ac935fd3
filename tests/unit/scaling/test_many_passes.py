"""Changing load and trouble through many passes. NODEFIT_SEEDS=N lives through N clusters, each for some 75 passes."""

import os
from random import Random

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.scale import ScaleOptions
from tests.unit.scaling.referee import Referee
from tests.unit.scaling.simulation import IMMOVABLE, Simulation, Workload
from tests.unit.scaling.world import machine

SEEDS = int(os.environ.get("NODEFIT_SEEDS", "4"))
HEADROOM = [
    {},
    {},
    {"buffer_cpu_percentage": 20},
    {"buffer_spare_nodes": 1},
    {"buffer_memory_fixed": "3Gi"},
    {"buffer_room_for": [{"count": 2, "cpu": "900m", "memory": "1Gi"}]},
]
# At five minutes a pass, this outlasts every timer and back-off.
QUIET_PASSES = 14


def build(random):
    world = Simulation(random)
    for number in range(random.randint(1, 4)):
        kind, weight = random.choice(["m5.large", "m5.xlarge", "c5.2xlarge", "r5.large"]), random.choice([1, 1, 2])
        world.group(
            f"group-{number}",
            nodes=(least := random.choice([0, 0, 1])),
            min=least * weight,
            max=random.choice([4, 12, 12]) * weight,
            zones=random.choice(["a", "b", "ab", "abc"]),
            launch={"machines": (machine(kind, weight=weight),)},
            suspended=random.choice([(), (), ("AZRebalance",)]),
        )
    for number in range(random.randint(2, 7)):
        kind = random.choice(["deployment"] * 12 + ["stateful"] * 4 + list(IMMOVABLE))
        world.workloads[f"app-{number}"] = Workload(
            f"app-{number}",
            cpu=random.choice([100, 250, 400, 700, 1100, 1700]),
            memory=random.choice([128, 700, 1500, 3500]),
            replicas=0,
            kind=kind,
            zone=random.choice([""] * 6 + ["us-east-1a"]),
            one_per_node=random.random() < 0.15,
            max_unavailable=random.choice([None, None, None, 0, 1, 1, 3]),
            seconds_to_stop=random.choice([0, 0, 10, 200]),
        )
    options = {
        "scale_down_step_percentage": random.choice([0.1, 0.1, 0.5, 1]),
        "scale_down_unneeded_time": random.choice(["0s", "10m"]),
        "scale_down_delay_after_add": random.choice(["0s", "10m"]),
        "consolidate": random.random() < 0.4,
    }
    return world, load(ScaleOptions, options | random.choice(HEADROOM))


def disturb(world, random):
    for workload in world.workloads.values():
        if random.random() < 0.12:
            most = 3 if workload.kind in IMMOVABLE else 6 if workload.one_per_node else 20
            workload.replicas = random.choice([0, workload.replicas // 2, random.randint(1, most), most])
    group = random.choice(world.snapshot.groups)
    if random.random() < 0.1:
        world.failing = {group.name} if random.random() < 0.5 else set()
        world.seconds_to_join = random.choice([60, 60, 600, 1200])
    if group.instances and random.random() < 0.03:
        world.end_instance(group, random.choice(group.instances), decrement=False)


def live_through_trouble(world, referee, random):
    for _ in range(60):
        disturb(world, random)
        world.wait(random.choice([10, 60, 300]))
        writes = random.randint(0, 8) if random.random() < 0.15 else None
        made = referee.make_pass(writes=writes, failed_read=random.random() < 0.04)
        if made and made.purchases and not made.drains:
            assert not referee.plan().purchases, "A second pass bought for the same pods"


def come_to_rest(world, referee):
    world.failing, world.seconds_to_join, quiet = set(), 60, 0
    for _ in range(150):
        world.wait(300)
        made = referee.make_pass()
        is_quiet = not made.purchases and all(each.action == "keep" for each in made.verdicts.values())
        quiet = quiet + 1 if is_quiet else 0
        if quiet == QUIET_PASSES:
            return made
    pytest.fail("A steady workload reached no steady size")


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_rules_hold_and_a_steady_workload_reaches_a_steady_size(seed, monkeypatch):
    random = Random(seed)
    world, options = build(random)
    referee = Referee(world, options, monkeypatch)

    live_through_trouble(world, referee, random)
    last = come_to_rest(world, referee)

    print("Counts:", dict(referee.counts))
    assert not referee.closed()
    explained = {pod.uid for waiting in last.waiting for pod in waiting.pods}
    assert {pod.uid for pod in world.on("")} <= explained
    idle = [name for name in last.verdicts if not world.on(name)]
    assert {last.verdicts[name].code for name in idle} <= {"minimum_size", "zone_balance", "headroom"}
