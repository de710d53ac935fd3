"""Drains whose pods have to be steered, through whole passes on a simulated cluster."""

from collections import Counter
from random import Random

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.labels import Taint, equal_to
from tests.unit.scaling.running import Running
from tests.unit.scaling.world import AT_ONCE, World

# Millicores of an m5.large.
ROOM = 1930


def tight(seed=0, destinations=2, **fields):
    """One node's pods fill the gaps on the others exactly. Returns the world, and that node."""
    world, random = Running(seed, **AT_ONCE), Random(seed)
    [node] = world.group("workers", "m5.4xlarge", nodes=1)
    for other in world.group("base", nodes=destinations, min=destinations):
        sizes = [random.randrange(200, 600, 50) for _ in range(random.randint(1, 3))]
        world.deploy(f"on-{other}", cpu=ROOM - sum(sizes), on=[other], kind="bare")
        for number, cpu in enumerate(sizes):
            world.deploy(f"for-{other}-{number}", cpu=cpu, on=[node], **fields)
    return world, node


def taints(world):
    return [taint for node in world.snapshot.nodes for taint in node.taints]


@pytest.mark.parametrize("seed", range(8))
def test_pods_that_fill_every_gap_land_as_planned_and_move_once(seed):
    world, node = tight(seed, destinations=2 + seed)
    [drained] = (each for each in world.referee.make_pass()["nodes"] if each["name"] == node)
    assert drained["action"] == "remove"
    for each in drained["evictions"]:
        assert world.nodes_of(each["pod"].removeprefix("default/").rpartition("-")[0]) == [each["destination"]]
    assert set(world.referee.evictions.values()) == {1}
    assert not taints(world)


def test_a_pass_may_die_at_any_write():
    for writes in range(100):
        world, node = tight(3, destinations=4)
        is_done = world.referee.make_pass(writes=writes)
        world.wait(60)
        world.require_none_pending()
        world.run(4, check=world.require_none_pending)
        assert node not in world.names() and not taints(world) and not world.launches
        assert set(world.referee.evictions.values()) == {1}
        if is_done:
            break
    assert 20 < writes < 99


@pytest.mark.parametrize("seed", range(8))
def test_no_pod_is_left_pending_if_the_scheduler_ignores_the_taints(seed):
    world, _ = tight(seed, destinations=5, heeds_soft_taints=False)
    world.run(30, check=world.require_none_pending)
    assert not taints(world) and not world.launches
    assert set(world.referee.evictions.values()) == {1}


def test_a_budget_lets_steered_pods_go_one_at_a_time():
    world = Running(**AT_ONCE)
    [node], (roomy, narrow) = world.group("workers", "m5.xlarge", nodes=1), world.group("base", nodes=2, min=2)
    world.deploy("leaves-1200m", cpu=ROOM - 1200, on=[roomy], kind="bare")
    world.deploy("leaves-700m", cpu=ROOM - 700, on=[narrow], kind="bare")
    world.deploy("web", cpu=400, on=[node] * 3, max_unavailable=1, seconds_to_start=50)
    world.deploy("db", cpu=700, on=[node], kind="stateful", seconds_to_stop=20)
    world.run(10, check=world.require_none_pending)
    assert (world.nodes_of("web"), world.nodes_of("db")) == ([roomy] * 3, [narrow])
    assert node not in world.names() and not taints(world)


@pytest.mark.parametrize("seed", range(8))
def test_a_tight_cluster_shrinks_with_no_pod_pending_though_passes_die(seed):
    """All its pods can be steered. For others, the plan can only try some of the orders that they may come in."""
    random = Random(seed)
    world = Running(seed, scale_down_step_percentage=random.choice([0.1, 0.5, 1]), **AT_ONCE)
    world.group("workers", "m5.xlarge", nodes=14)
    for number in range(10):
        world.deploy(
            f"app-{number}",
            random.randint(2, 5),
            random.randrange(300, 1500, 100),
            one_per_node=random.random() < 0.2,
            max_unavailable=random.choice([None, None, 1]),
            seconds_to_start=random.choice([0, 20]),
        )
    for _ in range(25):
        world.referee.make_pass(writes=random.choice([None, random.randint(1, 30)]))
        world.wait(60)
        world.require_none_pending()
    world.run(4)
    requested = sum(each.cpu * each.replicas for each in world.workloads.values())
    assert len(world.names()) <= requested / 3920 + 2.5
    assert not taints(world) and not world.launches


def gaps(count, **fields):
    """The pods of one node fit into the gaps on two others, and a tiny one also fits on `count` more."""
    world = World()
    [node], (roomy, narrow) = world.group("workers", nodes=1), world.group("base", nodes=2, min=2)
    world.edit_node(roomy, **fields)
    world.pods("fixed", cpu="900m", on=[roomy])
    world.pods("fixed", cpu="1200m", on=[narrow])
    world.pods("fixed", cpu="1900m", on=world.group("full", nodes=count, min=count, max=count))
    for name, replicas, cpu in (("large", 1, "700m"), ("small", 2, "500m"), ("tiny", 1, "10m")):
        world.pods(name, replicas, cpu, on=[node])
    return world, node


def test_a_pod_that_fits_on_many_nodes_is_left_to_the_scheduler():
    [drain] = gaps(200)[0].plan(**AT_ONCE).drains
    assert Counter(each.pod.pod_class.owner_name for each in drain.evictions if each.is_steered) == {
        "large": 1,
        "small": 2,
    }
    assert len(drain.alternatives) == 2


def test_all_drains_together_taint_a_bounded_number_of_nodes():
    world = World()
    for pool in "abc":
        own = {"launch": {"labels": {"pool": pool}}}
        [node], base = world.group(pool, nodes=1, **own), world.group(f"base-{pool}", nodes=42, min=42, **own)
        for cpu, nodes in (("900m", base[:1]), ("1200m", base[1:2]), ("1900m", base[2:])):
            world.pods("fixed", cpu=cpu, on=nodes)
        for name, replicas, cpu in (("large", 1, "700m"), ("small", 2, "500m"), ("tiny", 1, "10m")):
            world.pods(f"{name}-{pool}", replicas, cpu, on=[node], node_terms=(equal_to({"pool": pool}),))
    for _ in ("begun", "resumed"):
        drains = world.plan(**AT_ONCE).drains
        assert len(drains) == 3
        assert 80 < len({node for drain in drains for node in drain.alternatives}) <= 100


def test_no_pod_is_steered_to_a_node_with_a_soft_taint_of_its_own():
    world, node = gaps(1, taints=(Taint("example.test/last-resort", "PreferNoSchedule"),))
    assert world.codes(**AT_ONCE)[node] == "tight_fit"


def test_steering_does_not_gather_replicas_that_were_apart():
    world, node = gaps(1)
    small = next(pod for pod in world.snapshot.pods if pod.name.startswith("small"))
    [third] = world.pods("small", on=[world.snapshot.nodes[1].name])
    third.pod_class = small.pod_class
    world.edit_node(third.node, allocatable=world.snapshot.nodes[1].allocatable | {"cpu": ROOM + 500})
    assert not world.plan(**AT_ONCE).drains
    world.edit_node(world.snapshot.nodes[-1].name, allocatable={"cpu": 2400, "memory": 2**33, "pods": 9})
    assert [drain.node for drain in world.plan(**AT_ONCE).drains] == [node]


def test_nothing_is_steered_where_the_scheduler_will_find_room():
    world = World()
    world.pods("web", 3, on=world.group("workers", nodes=1))
    world.group("base", nodes=3, min=3)
    [drain] = world.plan(**AT_ONCE).drains
    assert not drain.alternatives and not any(each.is_steered for each in drain.evictions)
