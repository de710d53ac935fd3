"""Changing load and trouble, and then a steady day. NODEFIT_SEEDS=N lives through N clusters."""

import os
from random import Random

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.identity import Identity
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.scale import ScaleOptions
from tests.unit.scaling.referee import Referee
from tests.unit.scaling.simulation import DEFECTS, EBS_ZONE, HOSTNAME, IMMOVABLE, ZONE, Simulation, Workload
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
# At five minutes a pass, this outlasts every timer.
QUIET_PASSES = 14


def build(random):
    world = Simulation(random)
    world.snapshot.identity = Identity(names=("test",))
    for number in range(random.randint(1, 4)):
        kind, weight = random.choice(["m5.large", "m5.xlarge", "c5.2xlarge", "r5.large"]), random.choice([1, 1, 2])
        world.group(
            f"group-{number}",
            nodes=(least := random.choice([0, 0, 1])),
            min=least * weight,
            max=random.choice([4, 12, 12]) * weight,
            zones=random.choice(["a", "b", "ab", "abc"]),
            launch={"instance_types": (machine(kind, weight=weight),), "spot": random.random() < 0.25},
            suspended=random.choice([(), (), ("AZRebalance",)]),
            launches_in_zone=random.random() < 0.7,
            tags={"kubernetes.io/cluster/test": "owned"},
        )
    for number in range(random.randint(2, 7)):
        kind = random.choice(["deployment"] * 12 + ["stateful"] * 4 + list(IMMOVABLE))
        world.workloads[f"app-{number}"] = Workload(
            f"app-{number}",
            cpu=random.choice([100, 250, 400, 700, 1100, 1700]),
            memory=random.choice([128, 700, 1500, 3500]),
            replicas=0,
            kind=kind,
            selector=random.choice([None] * 6 + [{ZONE: "us-east-1a"}, {EBS_ZONE: "us-east-1b"}]),
            one_per_node=random.random() < 0.15,
            apart=random.choice(["", "", "", HOSTNAME, ZONE]),
            max_unavailable=random.choice([None, None, None, 0, 1, 1, 3]),
            seconds_to_start=random.choice([0, 0, 20, 200]),
            seconds_to_stop=random.choice([0, 0, 10, 200, 3600]),
            seconds_to_finish=random.choice([300, 3000]) * (kind == "job"),
        )
    world.add_agent(100, admitted_cpu=random.choice([100, 100, 600]))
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
    if random.random() < 0.1:
        world.defects = {group.name: random.choice(sorted(DEFECTS))} if random.random() < 0.6 else {}
        world.full_zones = set(random.sample(group.zones, random.choice([0, 0, 1])))
    if group.instances and random.random() < 0.03:
        world.end_instance(group, random.choice(group.instances), decrement=False)
    if world.snapshot.nodes and random.random() < 0.02:
        world.break_down(random.choice(world.snapshot.nodes).name)


def live_through_trouble(world, referee, random):
    for _ in range(60):
        disturb(world, random)
        world.wait(random.choice([10, 60, 300]))
        writes = random.randint(0, 8) if random.random() < 0.15 else None
        made = referee.make_pass(writes=writes, failed_read=random.random() < 0.04)
        if (
            made
            and made["summary"]["nodes_bought"]
            and {node["action"] for node in made["nodes"]} <= {"keep", "reopen"}
        ):
            # A dry run cannot find out that a launch into a zone would fail.
            is_refused = world.full_zones or world.failing or not referee.may_name_zones
            again = (referee.make_pass() if is_refused else referee.dry_run())["summary"]
            # It may serve a pod that the first could not, since that pod's zone has now become the next.
            serves_more = again["pods_unplaceable"] < made["summary"]["pods_unplaceable"]
            assert serves_more or not again["nodes_bought"], "A second pass bought for the same pods"


def stay_steady(world, referee, hours):
    """The load stands still, and whatever is wrong with the groups stays wrong. Returns the launches and evictions."""
    launches, evictions = world.launches, referee.counts["evicted"]
    for _ in range(6 * hours):
        world.wait(600)
        referee.make_pass()
    return world.launches - launches, referee.counts["evicted"] - evictions


def come_to_rest(world, referee):
    world.failing, world.full_zones, world.defects, quiet = set(), set(), {}, 0
    world.wait(24 * 3600)  # every rest and back-off
    for _ in range(150):
        world.wait(300)
        made = referee.make_pass()
        quiet = 0 if made["changed"] else quiet + 1
        if quiet == QUIET_PASSES:
            return made
    pytest.fail("A steady workload reached no steady size")


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_rules_hold_and_a_steady_workload_reaches_a_steady_size(seed):
    random = Random(seed)
    world, options = build(random)
    referee = Referee(world, options)
    referee.may_name_zones = random.random() < 0.8

    live_through_trouble(world, referee, random)
    world.failing, world.seconds_to_join = set(), 60
    stay_steady(world, referee, hours=8)
    launches, evictions = stay_steady(world, referee, hours=16)
    is_waiting = bool(world.on(""))
    last = come_to_rest(world, referee)

    print("Counts:", launches, evictions, dict(referee.counts))
    # While pods wait, a defect costs its group a trial node in every other pass. Otherwise it costs a few in all.
    tries = sum(len(each.zones) * (48 if is_waiting else 3) + each.min_size for each in world.snapshot.groups)
    assert launches <= tries
    assert evictions <= 20 * launches
    assert not referee.tainted()
    assert last["summary"]["pods_unplaceable"] == len(world.on(""))
    idle = {node["code"] for node in last["nodes"] if not world.on(node["name"])}
    assert idle <= {"minimum_size", "zone_balance", "headroom"}


@pytest.mark.parametrize("kind", ["deployment", "stateful"])
def test_a_pod_that_comes_straight_back_is_evicted_once(kind):
    world = Simulation(Random(0))
    [node] = world.group("workers", nodes=1)
    world.group("base", nodes=1, min=1)
    world.workloads["web"] = Workload("web", 100, 128, 1, kind, seconds_to_stop=200, node_name=node)
    referee = Referee(world, load(ScaleOptions, {}))
    assert stay_steady(world, referee, hours=6) == (0, 1)
    assert {each["name"]: each["code"] for each in referee.dry_run()["nodes"]}[node] == "pinned"
