"""What a run that watches may ask of the servers, and that what it remembers never misleads it."""

from collections import Counter

import pytest

from tests.benchmarks.calls import Hour, services
from tests.unit.safety.scenes import (
    ALL_AT_ONCE,
    AT_ONCE,
    EVICT,
    READ_GROUPS,
    SAVE,
    SET,
    TAINT,
    TERMINATE,
    busy_group,
    fate,
    grow,
    is_open,
    recorded,
)


def counted(world):
    calls = Counter()
    world.network.hooks.append(lambda call: calls.update([call.name]))
    return calls


def watching(world, **options):
    """The run has made its first pass."""
    run = world.start(watch="55s", **options)
    world.wait(2)
    return run


@pytest.mark.parametrize("watch", [55, 65])
def test_five_busy_minutes_stay_within_their_share_of_an_hours_calls(watch):
    busy = Hour(services, seed=0, seconds=300, watch=f"{watch}s")
    assert busy.calls[READ_GROUPS] <= 2700 / 4 / 12
    assert busy.calls["ec2:DescribeInstances"] <= 2000 / 4 / 12
    # Nominations and Events go by the number of pods, and the rest by the time that is watched.
    assert busy.kubernetes - busy.calls["PATCH pods/status"] - busy.calls["POST events"] <= 6000 / 12 * watch / 55
    assert busy.calls["POST events"] <= len(busy.waits)
    assert max(busy.reactions) < 6


def test_runs_that_overlap_leave_no_gap(world):
    group, web = busy_group(world)
    world.schedule(60, watch="65s")
    world.wait(57)
    grow(world, web, 3)
    world.wait(2)
    assert group.desired == 3
    world.wait(2)
    grow(world, web, 4)  # both runs see this pod
    world.wait(120)
    assert group.desired == 4 == len(group.instances)


def test_a_later_purchase_reads_only_what_the_gate_needs(world):
    _, web = busy_group(world)
    world.cluster.deploy("db", kind="StatefulSet", cpu=100, has_claims=True, max_unavailable=1)
    world.wait(20)
    watching(world)
    calls = counted(world)
    grow(world, web, 3)
    world.wait(2)
    # The ConfigMap that is read is the pause.
    gate = {READ_GROUPS: 1, "GET configmaps": 1, SAVE: 2, "PATCH leases": 1, SET: 1}
    assert calls == Counter(gate) + Counter([SAVE, "PUT leases", "PATCH leases", "PATCH configmaps", "POST events"])


def test_a_pod_that_fits_on_a_coming_node_costs_no_call_until_the_next_scan(world):
    group, web = busy_group(world)
    grow(world, web, 3)
    world.cluster.deploy("filler", [each.node for each in group.instances], cpu=400)
    watching(world)
    calls = counted(world)
    world.cluster.deploy("small", cpu=300)
    world.wait(5)
    assert not calls
    world.wait(5)
    assert (calls[SAVE], calls[SET]) == (1, 0)


@pytest.mark.parametrize("watch", ["0s", "55s"])
def test_empty_nodes_that_wait_for_a_load_balancer_are_not_read_again_and_again(world, watch):
    world.api_server.has_load_balancer = True
    world.aws.add_group("base", 1, min=1)
    world.aws.add_group("workers", 3)
    lists, ended = recorded(world, "GET pods"), recorded(world, TERMINATE)
    world.schedule(60, watch=watch, **ALL_AT_ONCE)
    world.wait(59)
    # One for the plan, and one that finds the nodes empty.
    assert (len(lists), ended) == (2, [])
    world.wait(10)
    # The same again, one of the unbound pods, and the last look at each node.
    assert (len(lists), len(ended)) == (8, 3)


def test_a_pod_that_comes_during_the_wait_for_a_load_balancer_keeps_its_node(world):
    world.api_server.has_load_balancer = True
    world.aws.add_group("base", 1, min=1)
    [node] = world.aws.add_group("workers", 1)
    world.loop.after(10, lambda: world.cluster.deploy("late", [node], protection="annotation"))
    world.make_pass(drain_wait="2m", **AT_ONCE)
    assert is_open(node)


def test_a_role_that_may_watch_only_nodes_and_pods_reads_the_rest_in_each_plan(world):
    _, web = busy_group(world)
    denied = []

    def deny(call):
        if call.name.startswith("WATCH") and call.name not in ("WATCH pods", "WATCH nodes"):
            call.status = 403
            denied.append(call)

    world.network.hooks.append(deny)
    watching(world)
    at_first, calls = len(denied), counted(world)
    grow(world, web, 3)
    world.wait(2)
    assert (calls[SET], calls["GET daemonsets"], len(denied)) == (1, 1, at_first)
    assert not any(result["warnings"] for result in world.results)


def test_a_claim_that_is_newer_than_the_run_is_known_to_its_plans(world):
    group, _ = busy_group(world)
    world.cluster.deploy("db", kind="StatefulSet", cpu=100, has_claims=True)
    world.wait(20)
    watching(world)
    world.cluster.deploy("late", kind="StatefulSet", cpu=1500, has_claims=True)
    world.wait(3)
    assert group.desired == 3


def test_a_run_notices_that_a_pause_has_ended(world):
    group, web = busy_group(world)
    grow(world, web, 3)
    world.api_server.pause()
    watching(world)
    world.api_server.pause(False)
    world.wait(12)
    assert group.desired == 3


@pytest.mark.parametrize("trouble", ["minimum", "failure"])
def test_no_removal_begins_on_an_earlier_reading_of_the_groups(world, trouble):
    world.aws.add_group("base", 1, min=1)
    web = world.cluster.deploy("web", world.aws.add_group("workers", 1) * 2, cpu=1000)
    watching(world, **AT_ONCE)
    acts = recorded(world, TAINT, EVICT)
    if trouble == "minimum":
        world.aws.resize(world.aws.groups["workers"], least=1)
    else:
        world.network.before(READ_GROUPS, fate(status=403), times=1000)
    world.cluster.scale(web, 1)
    world.wait(13)
    assert len(world.results) > 1 and not acts


def test_a_size_that_the_gate_found_lowered_is_not_taken_from_an_earlier_reading(world):
    group, web = busy_group(world)
    world.aws.quota = 2
    world.aws.resize(group, 6)
    watching(world)
    world.aws.resize(group, 2)
    grow(world, web, 7)
    world.wait(1)
    assert group.desired == 3
    grow(world, web, 6)
    world.wait(10)
    assert group.desired == 6


def test_an_instance_whose_node_has_gone_is_not_taken_for_one_that_boots(world):
    group, _ = busy_group(world)
    watching(world)
    calls = counted(world)
    world.cluster._delete_node(group.instances[0].node)
    world.wait(3)
    assert calls["ec2:DescribeInstances"] == 1


def test_a_run_reads_the_state_again_after_another_has_had_the_lock(world):
    group, web = busy_group(world)
    watching(world)
    assert "locked_by" not in world.make_pass()
    grow(world, web, 3)
    world.wait(2)
    assert group.desired == 3 and not any(result.get("failed") for result in world.results)


def test_two_runs_that_see_the_same_pod_buy_one_node(world):
    group, web = busy_group(world)
    world.aws_api.lag, purchases = lambda: 30, recorded(world, SET)
    watching(world)
    world.api_server.watch_lag = lambda: 2
    watching(world)
    grow(world, web, 3)
    world.wait(20)
    assert (group.desired, len(purchases)) == (3, 1) and not any(result.get("failed") for result in world.results)


@pytest.mark.parametrize("deleted", [("leases", "nodefit"), ("configmaps", "nodefit-state")])
def test_a_run_goes_on_when_what_it_remembers_was_deleted(world, deleted):
    group, web = busy_group(world)
    watching(world)
    del world.api_server.stored[deleted]
    grow(world, web, 3)
    world.wait(5)
    assert group.desired == 3


def test_a_group_that_was_edited_after_its_reading_is_planned_again(world):
    group, web = busy_group(world, is_mixed=True)
    watching(world, max_cores_total=10)
    group.zones = ("us-east-1b",)
    world.aws.changed(group)
    world.cluster.deploy("zonal", cpu=web.cpu, zone="us-east-1a")
    world.wait(50)
    assert group.desired == 2


def test_a_node_of_a_version_that_is_newer_than_the_reading_is_not_outdated(world):
    group, web = busy_group(world, 1, follows_latest=True)
    world.cluster.boot_time = (5, 5)
    world.cluster.keep(group.live[0].node)
    watching(world, replace_outdated_nodes=True)
    world.aws.release(group)
    grow(world, web, 2)
    world.wait(50)
    assert len(web.ready) == 2 and len(group.instances) == 2
