"""No timing makes a purchase lower a group, or happen twice."""

import pytest

from tests.simulation.loop import EPOCH
from tests.simulation.troubles import ZONES

from .scenes import (
    ALL_AT_ONCE,
    AT_ONCE,
    FAILS_AFTERWARDS,
    LAUNCH,
    READ_GROUPS,
    SAVE,
    SET,
    TERMINATE,
    busy_group,
    fate,
    grow,
    recorded,
)


def lag(world, seconds, *, only_sizes=False):
    lags = iter([seconds, 0] * 1000)
    world.aws_api.lag, world.aws_api.lags_apart = (lambda: next(lags)) if only_sizes else (lambda: seconds), only_sizes


def test_two_runs_that_overlap_buy_once_while_reads_lag(world):
    group, web = busy_group(world)
    lag(world, 3)
    writes = recorded(world, SET)
    world.schedule(watch="55s")
    world.schedule(watch="55s")
    for replicas in (6, 7, 9):
        world.wait(1.5)
        grow(world, web, replicas)
    world.wait(200)
    assert group.desired == len(web.ready) == 9 and len(writes) <= 3


@pytest.mark.parametrize("seconds", [9, 60])
def test_the_next_run_builds_on_a_size_that_it_cannot_read_yet(world, seconds):
    group, web = busy_group(world)
    lag(world, seconds)
    grow(world, web, 7)
    assert world.make_pass()["summary"]["nodes_bought"] == 5
    assert not world.make_pass()["changed"]
    grow(world, web, 3)
    assert not world.make_pass()["changed"]
    grow(world, web, 8)
    assert world.make_pass()["summary"]["nodes_bought"] == 1 and group.desired == 8


def test_a_state_of_an_earlier_release_tells_of_its_last_purchase(world):
    group, web = busy_group(world)
    lag(world, 9)
    grow(world, web, 7)
    world.make_pass()
    purchase = {"at": EPOCH + world.loop.now - 1, "sizes": {"workers": 7}, "demands": {}}
    world.api_server.store_state({"groups": ["workers"], "purchase": purchase}, version=1)
    grow(world, web, 3)
    assert not world.make_pass()["changed"] and group.desired == 7


@pytest.mark.parametrize("only_sizes", [False, True])
def test_ten_nodes_go_and_one_pod_comes(world, only_sizes):
    nodes = world.aws.add_group("workers", 12)
    web = world.cluster.deploy("web", nodes[:2], cpu=1500)
    world.make_pass()
    lag(world, 9, only_sizes=only_sizes)
    assert world.make_pass(**ALL_AT_ONCE)["summary"]["nodes_removed"] == 10
    grow(world, web, 3)
    result = world.make_pass(**ALL_AT_ONCE)
    assert result["changes"] == ["buy 1 node in workers: size 2 to 3"] and world.aws.groups["workers"].desired == 3


@pytest.mark.parametrize("status", [429, 500])
def test_a_run_that_was_stopped_in_a_failed_write_sends_nothing_more(world, status):
    group, web = busy_group(world)
    grow(world, web, 3)
    writes = recorded(world, SET)
    world.network.before(SET, lambda call: (fate(status=status)(call), call.run.stop(200)))
    stopped = world.start()
    world.wait(50)
    grow(world, web, 7)
    world.make_pass()
    world.wait(200)
    assert group.desired == 7 and [call.run for call in writes].count(stopped) == 1
    assert "lost its lock" in world.results[-1]["msg"]


@pytest.mark.parametrize("call", [SET, LAUNCH])
@pytest.mark.parametrize("mishap", [{"status": 429}, FAILS_AFTERWARDS, {"there": None}, {"back": None}, {"there": 20}])
def test_a_failed_purchase_is_tried_again_and_buys_once(world, call, mishap):
    group, web = busy_group(world, 3, zones=ZONES)
    lag(world, 30)
    web.zone = ZONES[1] if call == LAUNCH else ""
    grow(world, web, 5)
    world.network.before(call, fate(**mishap))
    result = world.make_pass()
    world.wait(60)
    assert (result.get("failed"), result["summary"]["nodes_bought"], group.desired) == (None, 2, 5)


def test_a_purchase_that_is_always_throttled_is_not_counted_on(world):
    group, web = busy_group(world)
    grow(world, web, 4)
    world.network.before(SET, fate(status=429), times=4)
    failed = world.make_pass()
    assert failed["failed"] and not failed["changed"] and "was not enlarged" in failed["msg"]
    assert world.make_pass()["summary"]["nodes_bought"] == 2 and group.desired == 4


def test_a_larger_size_waits_for_a_request_that_may_still_arrive(world):
    group, web = busy_group(world)
    grow(world, web, 3)
    world.network.before(SET, fate(there=24))
    world.make_pass()
    grow(world, web, 6)
    assert world.make_pass()["summary"]["nodes_bought"] == 3
    world.wait(60)
    assert group.desired == 6


@pytest.mark.parametrize("call", [SET, LAUNCH])
@pytest.mark.parametrize("there", [None, 0.01])
def test_the_next_pass_finishes_the_purchase_of_a_killed_one(world, call, there):
    group, web = busy_group(world, 3, zones=ZONES)
    lag(world, 60)
    web.zone = ZONES[1] if call == LAUNCH else ""
    grow(world, web, 5)
    world.network.before(call, lambda call: (fate(there=there)(call), world.loop.after(0, world.kill, call.run)))
    assert world.make_pass() is None
    world.wait(41)
    assert world.make_pass()["changes"] == ["repeat the last purchase in workers: an earlier pass got no answer to it"]
    assert not world.make_pass()["changed"]
    world.wait(120)
    assert group.desired == len(web.ready) == 5


def test_a_purchase_that_a_reading_shows_needs_no_repeat(world):
    group, web = busy_group(world)
    grow(world, web, 3)
    writes = recorded(world, SET)
    world.network.before(SET, lambda call: world.loop.after(0, world.kill, call.run))
    world.make_pass()
    world.api_server.delete_lease()
    grow(world, web, 4)
    world.make_pass()
    assert group.desired == 4 and len(writes) == 2 and world.loop.now < 10


def test_launches_into_zones_count_before_a_reading_shows_them(world):
    group, web = busy_group(world, 3, zones=ZONES, rebalances=True)
    lag(world, 20)
    web.zone = ZONES[0]
    grow(world, web, 5)
    bought = world.make_pass()["summary"]["nodes_bought"]
    assert not world.make_pass()["changed"]
    assert group.desired == 3 + bought and list(group.counts().values()) == [3, 2, 2]


def test_a_launch_that_no_reading_shows_is_not_taken_for_one_in_another_zone(world):
    group, web = busy_group(world, 3, zones=ZONES)
    lag(world, 20)
    web.zone = ZONES[0]
    grow(world, web, 5)
    world.make_pass()
    grow(world, world.cluster.deploy("db", cpu=1500, zone=ZONES[1]), 1)
    world.make_pass()
    assert list(group.counts().values()) == [3, 2, 1]


def test_a_maximum_that_was_just_lowered_holds(world):
    group, web = busy_group(world)
    grow(world, web, 9)
    world.network.before(READ_GROUPS, lambda call: world.loop.after(0.08, lambda: world.aws.resize(group, most=4)))
    assert not world.make_pass().get("failed") and group.desired == 4


def test_a_raise_by_someone_else_is_not_taken_for_a_reading_from_before_our_removals(world):
    nodes = world.aws.add_group("workers", 12)
    group, web = world.aws.groups["workers"], world.cluster.deploy("web", nodes[:2], cpu=1500)
    world.make_pass(**ALL_AT_ONCE)
    world.aws.quota = 0  # so that no instance shows it
    world.aws.resize(group, 6)
    grow(world, web, 3)
    assert "not yet clear" in world.make_pass(**ALL_AT_ONCE)["warnings"][0] and group.desired == 6


def test_a_cut_by_someone_else_is_not_undone_at_once(world):
    group, web = busy_group(world, 4)
    grow(world, web, 6)
    world.make_pass()
    world.aws.resize(group, 3)
    grow(world, web, 7)
    assert "not yet clear" in world.make_pass()["warnings"][0] and group.desired == 3


def test_a_state_that_arrives_late_overwrites_no_later_one(world):
    group, web = busy_group(world)
    world.make_pass()
    lag(world, 60)
    world.network.before(SAVE, lambda call: (fate(there=10)(call), world.api_server.delete_lease()))
    world.start()
    world.wait(1)
    grow(world, web, 7)
    world.make_pass()
    world.wait(20)
    grow(world, web, 3)
    assert not world.make_pass()["changed"] and group.desired == 7


def test_nothing_is_written_where_no_instance_has_a_node(world):
    group, _ = busy_group(world)
    world.cluster.nodes.clear()
    grow(world, world.cluster.deploy("new"), 1)
    assert not world.make_pass()["changed"] and group.desired == 2
    assert ("configmaps", "nodefit-state") not in world.api_server.stored


@pytest.mark.parametrize("when", [READ_GROUPS, SET])
def test_a_raise_by_someone_else_during_the_pass_stays(world, when):
    group, web = busy_group(world)
    grow(world, web, 3)
    world.network.before(SET, fate(status=429), times=int(when == SET))
    world.network.before(when, lambda call: world.loop.after(0.08, world.aws.resize, group, 9))
    assert not world.make_pass().get("failed") and group.desired == 9


def test_a_raise_by_someone_else_outlasts_a_reading_that_goes_backwards(world):
    group, web = busy_group(world)
    world.make_pass()
    world.aws.resize(group, 9)
    world.wait(1)
    world.make_pass()
    lag(world, 30)
    grow(world, web, 3)
    assert not world.make_pass()["changed"] and group.desired == 9


def test_a_cut_by_someone_else_is_believed_once_no_reading_can_lag_behind_us(world):
    group, web = busy_group(world, 4)
    grow(world, web, 6)
    world.make_pass()
    world.cluster.scale(web, 0)
    world.aws.resize(group, 1)
    world.wait(125)
    grow(world, web, 2)
    world.make_pass()
    assert group.desired == 2


@pytest.mark.parametrize("there", [None, 0.01])
def test_no_size_is_written_while_a_termination_is_in_doubt(world, there):
    nodes = world.aws.add_group("workers", 3)
    group, web = world.aws.groups["workers"], world.cluster.deploy("web", nodes[:2], cpu=1500)
    lag(world, 60)
    world.network.before(TERMINATE, fate(there=there, back=None))
    assert world.make_pass(**ALL_AT_ONCE)["failed"]
    grow(world, web, 4)
    waiting = world.make_pass(**ALL_AT_ONCE)
    assert not waiting["summary"]["nodes_bought"] and "got no answer" in waiting["warnings"][0]
    world.schedule(watch="55s")
    world.wait(240)
    assert group.desired == len(web.ready) == 4


@pytest.mark.parametrize("call", [SET, LAUNCH])
@pytest.mark.parametrize("event", ["pause", "delete_lease"])
def test_the_pause_and_the_lock_are_checked_after_the_state_is_stored(world, call, event):
    group, web = busy_group(world, 3, zones=ZONES)
    world.make_pass()
    web.zone = ZONES[1] if call == LAUNCH else ""
    grow(world, web, 4)
    reads = recorded(world, READ_GROUPS)

    def meddle(call):
        if call.name == SAVE and len(reads) == 2:
            call.back = 3
            getattr(world.api_server, event)()

    world.network.hooks.append(meddle)
    result = world.make_pass()
    assert group.desired == 3 and not result["changed"]
    assert "paused" in result["msg"] if event == "pause" else "lost its lock" in result["msg"]


def test_a_pause_is_read_again_if_its_answer_was_slow(world):
    group, web = busy_group(world)
    grow(world, web, 3)
    reads = recorded(world, READ_GROUPS)

    def meddle(call):
        if call.subject == "nodefit-pause" and len(reads) == 2 and world.rules.paused is None:
            call.back = 5
            world.loop.after(1, world.api_server.pause)

    world.network.hooks.append(meddle)
    assert world.make_pass()["paused"] and group.desired == 2


def test_a_pass_that_was_held_up_after_its_record_stops(world):
    group, web = busy_group(world)
    world.make_pass()
    grow(world, web, 3)
    reads = recorded(world, READ_GROUPS)
    world.network.hooks.append(lambda call: call.name == SAVE and len(reads) == 2 and call.run.stop(20))
    result = world.make_pass()
    assert "held up" in result["msg"] and not result["changed"] and group.desired == 2


def test_a_slow_api_server_holds_nothing_up_for_good(world):
    group, web = busy_group(world)
    world.network.hooks.append(lambda call: call.is_for_aws or fate(back=1.2)(call))
    grow(world, web, 4)
    world.options |= ALL_AT_ONCE
    world.schedule()
    world.wait(200)
    assert len(web.ready) == 4
    world.cluster.scale(web, 0)
    world.cluster.deploy("small", list(world.cluster.nodes.values()), cpu=100)
    world.wait(600)
    assert group.desired == 1


@pytest.mark.parametrize("call", [SET, LAUNCH])
def test_a_request_whose_credentials_took_long_is_checked_again(world, call):
    group, web = busy_group(world, 3, zones=ZONES)
    web.zone = ZONES[1] if call == LAUNCH else ""
    grow(world, web, 4)
    world.aws_api.signing_time = lambda operation: 20 * call.endswith(operation)
    world.loop.after(5, world.api_server.pause)
    assert world.make_pass()["paused"] and group.desired == 3


def test_a_raise_seen_soon_after_a_removal_outlasts_a_reading_that_goes_backwards(world):
    nodes = world.aws.add_group("workers", 12)
    group, web = world.aws.groups["workers"], world.cluster.deploy("web", nodes[:2], cpu=1500)
    assert world.make_pass(**ALL_AT_ONCE)["summary"]["nodes_removed"] == 10
    world.wait(40)
    world.aws.resize(group, 10)
    world.wait(10)
    world.make_pass()  # it reads 10
    lag(world, 20)
    grow(world, web, 3)
    world.make_pass()  # it reads 2
    world.wait(20)
    assert group.desired >= 10


def test_a_raise_that_only_the_gate_saw_outlasts_a_reading_that_goes_backwards(world):
    group, web = busy_group(world)
    grow(world, web, 3)
    world.network.before(READ_GROUPS, lambda call: world.loop.after(0.08, world.aws.resize, group, 9))
    world.make_pass()
    assert group.desired == 9
    world.wait(10)
    lag(world, 20)
    grow(world, web, 4)
    world.make_pass()
    world.wait(20)
    assert group.desired == 9


def test_a_raise_that_only_the_gate_saw_outlasts_a_kill_during_a_drain(world):
    group, web = busy_group(world)
    world.cluster.deploy("slow", world.aws.add_group("others", 1, zones=ZONES[1:2]), cpu=100, seconds_to_stop=200)
    assert "1 node draining" in world.make_pass(**AT_ONCE)["msg"]
    web.zone = ZONES[0]
    grow(world, web, 3)
    readings = recorded(world, READ_GROUPS)
    world.network.before(READ_GROUPS, lambda call: world.loop.after(0.08, world.aws.resize, group, 9))
    world.network.hooks.append(lambda call: len(readings) == 2 and call.name == "GET pods" and world.kill(call.run))
    assert world.make_pass(**AT_ONCE) is None
    world.network.hooks.clear()
    world.api_server.delete_lease()
    lag(world, 20)
    grow(world, web, 4)
    world.make_pass()
    world.wait(20)
    assert group.desired == 9


def test_a_launch_call_that_always_fails_does_not_block_its_group_for_ever(world):
    _, web = busy_group(world, 3, zones=ZONES)
    world.network.before(LAUNCH, fate(status=500), times=10**6)
    world.cluster.deploy("zonal", cpu=1500, zone=ZONES[1])
    world.schedule()
    world.wait(300)
    world.cluster.scale(world.cluster.workloads["zonal"], 0)
    grow(world, web, 6)
    world.wait(3600)
    assert len(web.ready) == 6, world.results[-1]["msg"]


def test_an_instance_counts_towards_the_total_until_its_termination_is_certain(world):
    group, web = busy_group(world)
    world.aws.add_group("others", type="m5.xlarge")
    world.options["max_nodes_total"], world.cluster.defects["workers"] = 3, "never joins"
    grow(world, web, 3)
    world.network.before(TERMINATE, fate(there=None, back=None))
    world.schedule(every=15)
    world.wait(20 * 60)
    assert (group.desired, world.aws.groups["others"].desired, len(web.ready)) == (2, 1, 3)
