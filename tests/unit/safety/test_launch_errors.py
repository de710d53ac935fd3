"""What AWS answers to a launch, where it puts instances, and orders that it cannot fill."""

import pytest

from tests.simulation.troubles import ZONES

from .scenes import (
    AT_ONCE,
    FAILS_AFTERWARDS,
    LAUNCH,
    READ_GROUPS,
    SET,
    TERMINATE,
    busy_group,
    fate,
    grow,
    recorded,
    told,
)
from .stories import MINUTE, PROTECT, complaints, is_served, largest_size, launched, live, plans, until


def crowded_zone(world):
    """A pod needs the group's fullest zone. A raise that names no zone would need 21 nodes to reach it."""
    group, _ = busy_group(world, 10, zones=ZONES[1:2])
    group.zones = ZONES
    return group, world.cluster.deploy("zonal", cpu=1500, zone=ZONES[1])


@pytest.mark.parametrize("seconds", [20, 100])
def test_a_throttled_launch_is_repeated_with_its_token(world, watch, seconds):
    group, zonal = crowded_zone(world)
    calls = recorded(world, LAUNCH)
    world.network.hooks.append(
        lambda call: call.name == LAUNCH and call.sent < calls[0].sent + seconds and fate(status=429)(call)
    )
    world.schedule(watch=watch)
    assert until(world, is_served(zonal), 8 * MINUTE)
    assert largest_size(group) == 11 and len({call.token for call in calls}) == 1


@pytest.mark.parametrize("lag", [0, 60])
@pytest.mark.parametrize("seconds", [20, 150])
def test_a_launch_in_progress_is_repeated_with_its_token(world, watch, seconds, lag):
    group, zonal = crowded_zone(world)
    calls = recorded(world, LAUNCH)
    world.aws_api.fleet_time, world.aws_api.lag = lambda: seconds, lambda: lag
    world.schedule(watch=watch)
    world.wait(8 * MINUTE)
    assert is_served(zonal)() and largest_size(group) == 11 and len({call.token for call in calls}) == 1


def test_the_token_outlives_its_run(world):
    group, zonal = crowded_zone(world)
    calls = recorded(world, LAUNCH)
    world.aws_api.fleet_time, world.aws_api.lag = lambda: 150, lambda: 60
    world.network.before(LAUNCH, lambda call: world.loop.after(1, world.kill, call.run))
    world.schedule(every=45)
    world.wait(8 * MINUTE)
    assert is_served(zonal)() and largest_size(group) == 11 and len({call.token for call in calls}) == 1


def zonal_pod(world, **settings):
    group, _ = busy_group(world, 3, zones=ZONES, **settings)
    return group, world.cluster.deploy("zonal", cpu=1500, zone=ZONES[1])


def test_a_denied_right_among_the_errors_is_no_full_zone(world, watch):
    _, zonal = zonal_pod(world)
    world.aws_api.is_fleet_denied = True
    world.schedule(watch=watch)
    assert until(world, is_served(zonal), 8 * MINUTE)
    assert any("ec2:CreateFleet" in line for result in plans(world) for line in (*result["warnings"], result["msg"]))


def test_a_quota_among_the_errors_is_named_and_orders_nothing(world, watch):
    group, zonal = zonal_pod(world)
    world.aws.quota = 3
    world.schedule(watch=watch)
    world.wait(10 * MINUTE)
    assert "vCPU" in complaints(world) and "no capacity" not in complaints(world) and group.desired <= 4
    world.aws.quota = 100
    assert until(world, is_served(zonal), 20 * MINUTE) and len(launched(world)) == 1


def test_a_capacity_error_leads_to_another_type_in_that_zone(world, watch):
    group, zonal = zonal_pod(world)
    world.aws.add_group("large", type="m5.xlarge", zones=ZONES)
    world.aws.sold_out.add((group.type, ZONES[1]))
    world.schedule(watch=watch)
    assert until(world, is_served(zonal), 4 * MINUTE) and len(launched(world)) == 1


def test_launches_into_several_zones_never_leave_azrebalance_work(world, watch):
    group, zonal = zonal_pod(world, rebalances=True)
    world.aws.rebalances_at_once, zonal.replicas = True, 4
    world.schedule(watch=watch)
    world.wait(6 * MINUTE)
    assert not told(world, "AZRebalance") and is_served(zonal)() and len(launched(world)) == group.desired - 3 == 10


@pytest.mark.parametrize("is_mixed", [False, True], ids=["zones can be named", "zones cannot be named"])
def test_a_reservation_elsewhere_is_no_full_zone(world, watch, is_mixed):
    settings = {"strategy": "reservations-then-balanced", "reservations": {ZONES[2]: 5}, "is_mixed": is_mixed}
    _, web = busy_group(world, 3, zones=ZONES, **settings)
    grow(world, web, 5)
    world.schedule(watch=watch)
    assert until(world, is_served(web), 4 * MINUTE)
    assert until(world, is_served(world.cluster.deploy("zonal", cpu=1500, zone=ZONES[0])), 15 * MINUTE)
    assert "capacity" not in complaints(world)


def test_a_group_that_insists_on_balance_grows_past_a_full_zone(world, watch):
    _, web = busy_group(world, 3, zones=ZONES, strategy="balanced-only")
    world.aws.sold_out.add(ZONES[0])
    grow(world, web, 8)
    world.schedule(watch=watch)
    assert until(world, is_served(web), 20 * MINUTE)


def mistake(world, watch="0s", nodes=3, quota=6):
    """Far more replicas than the quota allows are asked for, and taken back. Every running node stays busy."""
    group, web = busy_group(world, nodes, max=nodes + 33)
    world.aws.quota = quota
    grow(world, web, nodes + 57)
    world.schedule(watch=watch)
    world.loop.after(4 * MINUTE, world.cluster.scale, web, quota)
    return group, web


def is_withdrawn(group, size=6):
    return lambda: group.desired == len(group.live) == size and not any(each.is_protected for each in group.live)


def test_an_order_that_nobody_wants_is_withdrawn(world, watch):
    group, web = mistake(world, watch)
    world.wait(4 * MINUTE)
    assert until(world, is_withdrawn(group), 20 * MINUTE)
    world.cluster.scale(web, 3)
    world.wait(15 * MINUTE)
    world.aws.quota = 100
    world.wait(3 * MINUTE)
    assert is_withdrawn(group, 3)() and len(launched(world)) == 3


def test_a_withdrawal_protects_more_instances_than_one_call_may_name(world):
    group, _ = mistake(world, nodes=53, quota=55)
    world.wait(4 * MINUTE)
    assert until(world, is_withdrawn(group, 55), 20 * MINUTE)


def test_a_withdrawal_leaves_someone_elses_protection(world):
    group, _ = mistake(world)
    world.aws.protect(theirs := group.live[0])
    world.wait(25 * MINUTE)
    assert group.desired == 6 and [each for each in group.live if each.is_protected] == [theirs]


def test_an_instance_whose_termination_was_lost_does_not_keep_our_protection(world):
    group, web = mistake(world)
    assert until(world, lambda: group.desired == 6 and group.live[0].is_protected, 20 * MINUTE)
    world.network.before(TERMINATE, fate(there=None, back=None))
    world.options |= AT_ONCE
    grow(world, web, 5)
    assert until(world, lambda: "TerminateInstance" in complaints(world), 2 * MINUTE)
    grow(world, web, 6)
    world.network.before(TERMINATE, fate(status=403), times=10**6)
    world.wait(10 * MINUTE)
    assert len(group.live) == 6 and not any(each.is_protected for each in group.live)


def at_step(world, group, step, action):
    """Strikes once: at the protection, at the cut, or at the lifting of the protection."""
    done = []

    def hook(call):
        is_protected = any(each.is_protected for each in group.live)
        steps = {(PROTECT, False): "protection", (SET, True): "cut", (PROTECT, True): "lifting"}
        if steps.get((call.name, is_protected)) == step and not done:
            done.append(call)
            action(call)

    world.network.hooks.append(hook)
    return done


@pytest.mark.parametrize("step", ["protection", "cut", "lifting"])
@pytest.mark.parametrize("mishap", ["killed", "killed first", "late", "throttled", "failed afterwards", "stopped"])
def test_a_withdrawal_survives_a_mishap(world, step, mishap):
    def kill(call):
        world.loop.after(0, world.kill, call.run)

    mishaps = {
        "killed": kill,
        "killed first": lambda call: (fate(there=None)(call), kill(call)),
        "late": fate(there=24),
        "throttled": fate(status=429),
        "failed afterwards": fate(**FAILS_AFTERWARDS),
        "stopped": lambda call: call.run.stop(280),
    }
    group, web = mistake(world)
    world.aws_api.lag = lambda: 30
    struck = at_step(world, group, step, mishaps[mishap])
    assert until(world, lambda: struck, 25 * MINUTE)
    world.wait(15 * MINUTE)
    assert is_withdrawn(group)() and is_served(web)() and not told(world, "AWS ends")


@pytest.mark.parametrize("lag", [0, 60])
@pytest.mark.parametrize("step", ["protection", "cut"])
def test_an_order_that_is_filled_during_its_withdrawal_costs_no_node(world, step, lag):
    group, web = mistake(world)
    world.aws_api.lag = lambda: lag

    def fill(call):
        world.aws.quota = 9
        for _ in range(3):
            world.aws.launch(group, ZONES[0])

    struck = at_step(world, group, step, fill)
    assert until(world, lambda: struck, 25 * MINUTE)
    world.wait(30 * MINUTE)
    assert is_withdrawn(group)() and is_served(web)()


def test_an_instance_that_comes_after_the_plan_holds_a_withdrawal_back(world):
    group, _ = mistake(world)
    world.wait(4 * MINUTE)
    readings, writes = recorded(world, READ_GROUPS), recorded(world, PROTECT, SET)

    def launch_before_the_gate_reads(call):
        if call.name == READ_GROUPS and sum(each.run is call.run for each in readings) == 2 and len(group.live) == 6:
            world.aws.quota = 7
            world.aws.launch(group, ZONES[0])

    world.network.hooks.append(launch_before_the_gate_reads)
    assert until(world, lambda: len(group.live) == 7, 25 * MINUTE)
    world.wait(20)
    assert not writes and group.desired > 7


def test_a_node_that_no_reading_of_its_group_shows_holds_a_withdrawal_back(world):
    group, _ = mistake(world)
    cuts = []

    def join(call):
        world.aws_api.lag = lambda: 60
        world.aws.add_node(group, ZONES[0], age=0)
        group.desired -= 1  # it fills a part of the order
        world.network.hooks.append(lambda call: call.name == SET and cuts.append(call))

    struck = at_step(world, group, "protection", join)
    assert until(world, lambda: struck, 25 * MINUTE)
    world.wait(20)
    assert not cuts and len(group.live) == 7


def test_an_order_whose_withdrawal_was_lost_counts_towards_the_total(world):
    group, _ = mistake(world)
    struck = at_step(world, group, "cut", fate(there=None, back=None))
    assert until(world, lambda: struck, 25 * MINUTE)
    world.aws.add_group("other", zones=ZONES[2:])
    world.options |= {"max_nodes_total": group.desired}
    world.cluster.deploy("more", cpu=1500, zone=ZONES[2])
    world.wait(90)
    assert group.desired > 6 and not world.aws.groups["other"].desired


def test_without_the_right_to_protect_no_node_is_risked(world):
    group, web = mistake(world)
    world.network.before(PROTECT, fate(status=403), times=10**6)
    world.wait(25 * MINUTE)
    assert len(group.live) == 6 and is_served(web)() and "SetInstanceProtection" in complaints(world)


def test_unfilled_orders_never_overrun_the_total(world, watch):
    _, web = busy_group(world, 3)
    world.aws.add_group("large", type="m5.xlarge")
    world.aws.add_group("other", type="c5.xlarge")
    world.options["max_nodes_total"], world.aws.quota = 12, 6
    grow(world, web, 60)
    world.schedule(watch=watch)
    world.wait(20 * MINUTE)
    world.aws.quota = 100
    world.wait(2 * MINUTE)
    assert len(live(world)) <= 12
    assert until(world, lambda: len(live(world)) == 12, 18 * MINUTE)


def test_a_repeat_is_reported_without_an_answer_too(world):
    crowded_zone(world)
    world.wait(5)
    world.network.before(LAUNCH, lambda call: world.kill(call.run))
    assert world.make_pass() is None
    world.wait(45)
    world.network.hooks.append(lambda call: call.name == LAUNCH and fate(status=500)(call))
    assert "repeat the last purchase in workers: an earlier pass got no answer to it" in world.make_pass()["changes"]
