"""Groups over several zones."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.unit.scaling.running import Running
from tests.unit.scaling.simulation import ZONE

SUSPENDED = {"suspended": ("AZRebalance",)}


def full_group(sizes, seed=0, **fields):
    """A group with that many nodes in each zone, all of them full."""
    world = Running(seed)
    world.group("wide", zones="abc", **{"launches_in_zone": True} | fields)
    zones = [f"us-east-1{letter}" for letter, size in zip("abc", sizes, strict=True) for _ in range(size)]
    if nodes := [world.node("wide", world.instance("wide", zone=zone)) for zone in zones]:
        world.deploy("fixed", cpu=1500, on=nodes, kind="protected")
    return world


def needs_zone(world, letter, replicas=1):
    world.deploy(f"db-{letter}", replicas, cpu=1500, selector={ZONE: f"us-east-1{letter}"})


@pytest.mark.parametrize(
    ("before", "fields", "after"),
    [
        ([0, 0, 0], {}, [0, 1, 0]),
        ([1, 1, 1], {}, [1, 2, 1]),
        ([1, 2, 1], SUSPENDED, [1, 3, 1]),
        # With one node more in b alone, AZRebalance would terminate one.
        ([1, 2, 1], {}, [2, 3, 2]),
    ],
)
def test_a_pod_gets_a_node_in_its_zone_in_one_pass(before, fields, after):
    world = full_group(before, **fields)
    needs_zone(world, "b")
    result = world.run(2)
    assert result["summary"]["nodes_bought"] == sum(after) - sum(before)
    assert any("2 nodes only to keep" in each for each in result["warnings"]) == (after == [2, 3, 2])
    assert world.zones("wide") == after
    world.run(60, world.require_none_pending)
    assert world.zones("wide") == after


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("is_possible", "is_allowed"), [(False, True), (True, False)])
def test_without_that_call_every_zone_gets_a_node_and_the_surplus_goes(seed, is_possible, is_allowed):
    world = full_group([1, 1, 1], seed, launches_in_zone=is_possible)
    world.referee.may_name_zones = is_allowed
    needs_zone(world, "b")
    assert any("LaunchInstances" in each for each in world.run(2)["warnings"]) == is_possible
    world.run(30, world.require_none_pending)
    assert (world.zones("wide"), world.launches) == ([1, 2, 1], 3)


def test_a_pod_that_runs_anywhere_needs_no_new_right():
    world = full_group([1, 1, 1])
    world.deploy("web", 2, cpu=1500)
    assert world.run(2)["summary"]["nodes_bought"] == 2
    assert not world.referee.counts["asked for a zone"]


def test_a_full_zone_costs_no_launch_and_is_used_as_soon_as_it_has_room():
    world = full_group([2, 1, 2])
    world.full_zones = {"us-east-1b"}
    needs_zone(world, "b")
    [pending] = world.run(20)["pending"]
    assert "cannot launch in us-east-1b: There is no capacity" in pending["reason"]
    assert not (world.launches or world.snapshot.state.last_purchase)
    world.full_zones = set()
    world.run(2, world.require_none_pending)


def test_a_full_zone_that_is_ahead_costs_the_nodes_that_even_the_others_out():
    world = full_group([1, 2, 1])
    world.full_zones = {"us-east-1b"}
    needs_zone(world, "b")
    result = world.run(60, lambda: max(world.zones("wide")) == 2 or pytest.fail("A zone got ahead"))
    assert [(each["cause"], each["zone"]) for each in result["retries"]] == [("capacity", "us-east-1b")]

    world.full_zones = set()
    world.run(8)
    world.require_none_pending()


def test_many_nodes_for_one_zone_take_few_calls():
    world = full_group([1, 1, 1])
    needs_zone(world, "b", 12)
    world.run(4)
    assert world.zones("wide") == [13, 13, 13] and not (world.on("") or world.referee.counts["asked for a zone"])


def test_one_pass_falls_back_to_another_group():
    world = full_group([1, 1, 1])
    world.group("larger", "m5.xlarge", zones="b")
    world.failing = {"wide"}
    needs_zone(world, "b")
    assert world.run(2, world.require_none_pending)["diff"]["after"] == {"wide": 3, "larger": 1}


def test_what_was_launched_before_a_failure_is_not_launched_again():
    world = full_group([1, 1, 1])
    world.full_zones = {"us-east-1c"}
    for letter in "abc":
        needs_zone(world, letter)
    result = world.run(2)
    assert (world.zones("wide"), result["diff"]["after"]) == ([2, 2, 1], {"wide": 5})
    assert [each["workload"] for each in result["pending"]] == ["default/ReplicaSet/db-c"]


def test_a_limit_on_the_way_is_named_and_nothing_is_launched():
    world = full_group([1, 1, 1], launches_in_zone=False, max=5)
    needs_zone(world, "b")
    [pending] = world.run(2)["pending"]
    assert "3 nodes" in pending["reason"] and "maximum size of 5" in pending["reason"]
    assert not world.launches


def test_a_group_in_that_zone_is_preferred_to_a_detour():
    world = full_group([1, 1, 1], launches_in_zone=False)
    world.group("narrow", "m5.xlarge", zones="b")
    needs_zone(world, "b")
    assert world.run(2)["diff"]["after"] == {"wide": 3, "narrow": 1}


def test_empty_nodes_of_one_zone_take_the_pods_of_the_others():
    world = Running()
    nodes = world.group("wide", zones="abc", nodes=9)
    world.deploy("web", cpu=1500, on=[name for name in nodes if world.named(name).labels[ZONE] != "us-east-1a"])
    world.run(60)
    assert world.zones("wide") == [2, 2, 2]


@settings(max_examples=15)
@given(st.lists(st.integers(0, 4), min_size=3, max_size=3), st.integers(0, 6), st.booleans(), st.integers(0, 99))
def test_every_pod_runs_and_the_zones_stay_even(in_zones, anywhere, launches_in_zone, seed):
    world = full_group([0, 0, 0], seed, launches_in_zone=launches_in_zone)
    for letter, replicas in zip("abc", in_zones, strict=True):
        needs_zone(world, letter, replicas)
    world.deploy("web", anywhere, cpu=1500)

    def check():
        assert world.skew("wide") <= 1

    # The scheduler may give a node to another pod than the plan did, so it can take a few passes.
    world.run(14, check)
    world.require_none_pending()
    world.run(70, check)
    world.require_none_pending()
    # Each pod fills a node, and no zone may have two nodes fewer than another.
    fewest = max(sum(in_zones) + anywhere, sum(max(each, max(in_zones) - 1) for each in in_zones))
    assert len(world.names()) == fewest


def test_a_zone_that_already_lags_is_not_filled():
    world = full_group([5, 5, 0])
    world.full_zones = {"us-east-1c"}
    needs_zone(world, "a")
    world.run(10, world.require_none_pending)
    assert world.launches == 1


@pytest.mark.parametrize("writes", range(6))
def test_the_zones_become_even_after_a_killed_pass(writes):
    world = full_group([1, 2, 1])
    needs_zone(world, "b")
    world.referee.make_pass(writes=writes)
    world.run(2, world.require_none_pending)
    assert world.zones("wide") == [2, 3, 2]


def test_a_second_plan_counts_the_first_plans_launches_towards_the_limits():
    world = Running(max_nodes_total=2)
    world.group("wide", zones="abc", max=3, launches_in_zone=True)
    world.group("large", "c5.xlarge", zones="ab")
    world.full_zones = {"us-east-1b"}
    world.deploy("a", 2, cpu=1000, selector={ZONE: "us-east-1a"})
    world.deploy("b", cpu=700, selector={ZONE: "us-east-1b"})
    world.deploy("web", cpu=1000)
    assert world.run(2)["summary"]["nodes_bought"] == len(world.names()) == 2


def test_a_zone_that_was_full_is_tried_again_without_that_call():
    world = full_group([1, 1, 1], launches_in_zone=False)
    world.full_zones = {"us-east-1b"}
    needs_zone(world, "b")
    world.run(60, lambda: len(world.names()) <= 7 or pytest.fail("The tries pile up"))
    world.full_zones = set()
    world.run(18)
    world.require_none_pending()
