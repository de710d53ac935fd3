"""A failure is blamed on the right thing, and a healthy cluster raises no alarm."""

from random import Random

import pytest

from tests.simulation.objects import HOSTNAME, ZONE
from tests.simulation.troubles import ZONES

from .scenes import busy_group, grow
from .stories import MINUTE, complaints, is_served, launched, most_at_once, plans, until


@pytest.mark.parametrize(("kind", "apart"), [("Pod", ""), ("Deployment", HOSTNAME)])
def test_unrelated_pods_that_take_new_nodes_do_not_stop_the_buying(world, kind, apart):
    world.aws.add_group("workers", 2, max=200)
    random = Random(2)
    world.schedule()
    for number in range(40):
        needs = {"cpu": random.choice([900, 1100, 1300, 1500, 1700]), "priority": random.choice([0, 0, 100])}
        world.cluster.deploy(f"app-{number}", kind=kind, apart=apart, **needs)
        world.wait(random.expovariate(1 / 50))
    assert until(world, is_served(*world.cluster.workloads.values()), 8 * MINUTE)


def test_an_operators_pod_that_comes_late_stops_the_buying(world, watch):
    world.aws.add_group("workers")
    world.cluster.deploy("base", world.aws.add_group("base", 1, min=1, max=1), cpu=1500, priority=2000)
    operator = world.cluster.deploy("operator", kind="Operator", cpu=600, priority=1000, selects_host=True)
    operator.is_denied, web = True, world.cluster.deploy("web", cpu=1500)
    world.schedule(watch=watch)
    assert until(world, is_served(web), 5 * MINUTE)
    world.wait(7 * MINUTE)
    operator.is_denied = False
    world.cluster.sync(operator)
    world.wait(20 * MINUTE)
    assert len(launched(world)) == 1 and "took the room" in complaints(world)


def test_a_pod_that_can_run_nowhere_is_not_taken_for_one_that_the_scheduler_refuses(world, watch):
    world.cluster.deploy("quorum", world.aws.add_group("workers", 3, zones=ZONES), replicas=5, cpu=1500, apart=ZONE)
    web = world.cluster.deploy("web", cpu=1500)
    world.schedule(watch=watch)
    assert until(world, lambda: launched(world), 2 * MINUTE)
    grow(world, web, 0)
    world.wait(12 * MINUTE)
    grow(world, web, 5)
    assert until(world, is_served(web), 5 * MINUTE) and not any(result["retries"] for result in plans(world))


def test_a_dearer_group_serves_while_no_zone_of_a_cheap_one_works(world, watch):
    _, web = busy_group(world, 3, zones=ZONES)
    world.aws.add_group("large", type="m5.xlarge", zones=ZONES)
    world.cluster.defects["workers"] = "never joins"
    grow(world, web, 4)
    world.schedule(watch=watch)
    assert until(world, is_served(web), 20 * MINUTE)


def test_the_next_group_avoids_the_zone_that_has_failed(world, watch):
    group, web = busy_group(world, 2, zones=ZONES[1:])
    world.aws.add_group("large", type="m5.xlarge", zones=ZONES)
    group.zones, world.cluster.defects[ZONES[0]] = ZONES, "never joins"
    grow(world, web, 3)
    world.schedule(watch=watch)
    assert until(world, is_served(web), 20 * MINUTE) and len(launched(world)) == 2


@pytest.mark.parametrize("seed", range(3))  # the bad node may go before the good one has its pod, or after
@pytest.mark.parametrize("defect", ["tainted", "small"])
def test_a_zone_whose_nodes_do_not_suit_leaves_the_others_open(world, watch, defect, seed):
    world.random.seed(seed)
    group, web = busy_group(world, 2, zones=ZONES[1:])
    group.zones, world.cluster.defects[ZONES[0]] = ZONES, defect
    grow(world, web, 3)
    world.schedule(watch=watch)
    assert until(world, is_served(web), 20 * MINUTE)
    world.wait(2 * MINUTE)
    grow(world, web, 7)
    assert until(world, is_served(web), 4 * MINUTE) and sum(bool(each.defect) for each in launched(world)) == 1


def test_a_tainted_group_gets_one_node_at_a_time_while_another_serves(world, watch):
    _, web = busy_group(world, 3)
    world.aws.add_group("large", type="m5.xlarge")
    world.cluster.defects["workers"] = "tainted"
    world.schedule(watch=watch, prices={"m5.large": 0.1, "m5.xlarge": 0.4})
    for replicas in (6, 15, 24):
        grow(world, web, replicas)
        assert until(world, is_served(web), 20 * MINUTE)
        world.wait(10 * MINUTE)
    assert most_at_once([each for each in launched(world)[3:] if each.defect]) == 1


def test_a_zone_that_has_failed_may_be_taken_out_of_its_group(world, watch):
    group, _ = busy_group(world, 1, zones=ZONES[:1])
    group.zones, world.cluster.defects[ZONES[1]] = ZONES[:2], "never joins"
    world.cluster.deploy("zonal", zone=ZONES[1])
    world.schedule(watch=watch)
    assert until(world, lambda: "did not join" in complaints(world), 20 * MINUTE)
    group.zones = ZONES[:1]
    world.aws.changed(group)
    web = world.cluster.deploy("new", cpu=1500)
    assert until(world, is_served(web), 20 * MINUTE)
