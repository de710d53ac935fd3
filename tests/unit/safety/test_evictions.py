"""No timing makes an eviction cost work."""

import re
from itertools import pairwise

import pytest

from tests.simulation.objects import REMOVING, ZONE
from tests.simulation.troubles import ZONES

from .scenes import (
    ALL_AT_ONCE,
    AT_ONCE,
    EVICT,
    SAVE,
    TAINT,
    after_taint,
    decision,
    fate,
    is_open,
    one_to_drain,
    recorded,
    told,
)


def spare_nodes(world):
    return [each.node for each in world.aws.groups["base"].instances]


@pytest.mark.parametrize("victim", [{"kind": "Job"}, {"protection": "annotation"}])
def test_an_expendable_pod_that_may_not_be_evicted_holds_its_room(world, victim):
    node, _ = one_to_drain(world, 1, cpu=1500)
    world.cluster.deploy("batch", spare_nodes(world), cpu=1500, priority=-100, **victim)
    assert decision(world.make_pass(), node) == ("keep", "needed")


def test_a_placeholder_makes_way_only_if_the_scheduler_would_not_pick_a_job_first(world):
    node, _ = one_to_drain(world, 1, spare=2, cpu=1500)
    one, other = spare_nodes(world)
    world.cluster.deploy("placeholder", [one], cpu=1500, priority=-20)
    job = world.cluster.deploy("batch", [other], cpu=1500, priority=-100, kind="Job", seconds_to_finish=30)
    assert decision(world.make_pass(), node) == ("keep", "needed")
    world.wait(31)
    world.cluster.deploy("other", [other], cpu=1500)
    assert not job.pods and decision(world.make_pass(), node) == ("remove", "unneeded")


def test_room_is_checked_before_each_eviction(world):
    node, web = one_to_drain(world, 2, cpu=800, priority=1000, max_unavailable=1, seconds_to_start=10)
    world.network.before(
        EVICT, lambda call: world.loop.after(3, lambda: world.cluster.deploy("batch", kind="Job", cpu=800))
    )
    result = world.make_pass()
    assert result["summary"]["pods_evicted"] == 1 and len(world.cluster.workloads["batch"].ready) == 1
    assert decision(world.make_pass(), node) == ("reopen", "needed") and len(web.ready) == 2


@pytest.mark.parametrize("first", [{"seconds_to_stop": 100}, {"is_denied": True}])
def test_a_replacement_that_has_yet_to_be_made_keeps_its_room(world, first):
    """One pod's replacement is slow to come. Meanwhile half of the room goes, so the other pod has to stay."""
    node, second = one_to_drain(world, 1, cpu=800, kind="StatefulSet", is_held=True)
    world.cluster.deploy("db", [node], kind="StatefulSet", cpu=800, **first)
    evicted = world.make_pass(drain_wait="0s")["summary"]["pods_evicted"] if "seconds_to_stop" in first else 0
    world.loop.after(5, lambda: world.cluster.deploy("batch", spare_nodes(world), kind="Job", cpu=800))
    world.loop.after(6, setattr, second, "is_held", False)
    assert evicted + world.make_pass()["summary"]["pods_evicted"] == 1 and second.pods[0].node is node


def test_a_pending_pod_keeps_its_room(world):
    node, web = one_to_drain(world, 1, cpu=1000)
    after_taint(world, lambda: world.cluster.deploy("waiting", cpu=1000, is_refused=True))
    assert not world.make_pass()["summary"]["pods_evicted"] and web.pods[0].node is node


def test_pods_that_could_preempt_land_one_at_a_time_where_room_is_short(world):
    node, _ = one_to_drain(world, 1, cpu=700, priority=1000)
    world.cluster.deploy("api", [node], cpu=300, priority=1000)
    world.cluster.deploy("batch", spare_nodes(world), kind="Job", cpu=100)
    evictions = recorded(world, EVICT)
    assert decision(world.make_pass(), node) == ("remove", "unneeded")
    assert evictions[1].sent - evictions[0].sent > 0.1


def test_room_that_a_budget_holds_is_not_free_where_a_job_could_be_preempted(world):
    node, _ = one_to_drain(world, 1, spare=2, cpu=1500, priority=1000)
    one, other = spare_nodes(world)
    world.cluster.deploy("placeholder", [one], cpu=1500, priority=-20, max_unavailable=0)
    world.cluster.deploy("batch", [other], cpu=1500, kind="Job")
    assert decision(world.make_pass(), node) == ("keep", "needed")


@pytest.mark.parametrize("is_after_the_plan", [False, True])
def test_a_pod_that_would_repel_its_replacement_stays_if_that_could_preempt(world, is_after_the_plan):
    node, _ = one_to_drain(world, 1, cpu=1500, priority=1000, apart=ZONE)
    other = world.aws.add_group("jobs", 1, min=1, zones=ZONES[1:2])
    start = lambda: world.cluster.deploy("batch", other, cpu=1500, kind="Job")  # noqa: E731
    after_taint(world, start) if is_after_the_plan else start()
    result = world.make_pass()
    assert not result["summary"]["pods_evicted"] and decision(result, node)[0] == (
        "drain" if is_after_the_plan else "keep"
    )


def test_a_move_is_planned_with_the_requests_of_the_replacement(world):
    nodes = world.aws.add_group("workers", 3)
    world.cluster.resize_in_place(world.cluster.deploy("web", nodes, cpu=1500), 300)
    world.cluster.deploy("other", nodes, cpu=300)
    assert not world.make_pass(**AT_ONCE)["changed"]


@pytest.mark.parametrize("on", [(0, 0, 0), (0, 1, 2)])
def test_members_of_a_stateful_set_move_one_at_a_time(world, on):
    nodes = world.aws.add_group("workers", 3)
    world.aws.add_group("base", 1, min=1)
    db = world.cluster.deploy("db", [nodes[at] for at in on], kind="StatefulSet", cpu=300, seconds_to_start=20)
    world.options |= ALL_AT_ONCE
    world.schedule(watch="55s")
    for _ in range(400):
        world.wait(1)
        assert len(db.ready) >= 2
    assert world.aws.groups["workers"].desired == 0 and not any(result["warnings"] for result in world.results)


def test_one_drain_at_a_time_begins_for_a_stateful_set(world):
    nodes = world.aws.add_group("workers", 3)
    world.aws.add_group("base", 1, min=1)
    world.cluster.deploy("db", nodes, kind="StatefulSet", cpu=300, seconds_to_start=200)
    assert sorted(each["code"] for each in world.make_pass(**ALL_AT_ONCE)["nodes"]).count("budget_in_use") == 2
    assert {decision(world.make_pass(**ALL_AT_ONCE), node) for node in nodes[1:]} == {("keep", "stateful_set")}


def test_members_of_low_priority_move_one_at_a_time_too(world):
    one_to_drain(world, 3, kind="StatefulSet", priority=-100, seconds_to_stop=100)
    assert world.make_pass()["summary"]["pods_evicted"] == 1


def test_members_that_are_not_ready_end_one_at_a_time_too(world):
    _, db = one_to_drain(world, 3, kind="StatefulSet", seconds_to_stop=100, seconds_to_start=1000)
    for pod in db.pods:
        pod.is_ready = False
        world.cluster.changed(pod)
    assert world.make_pass()["summary"]["pods_evicted"] == 1


@pytest.mark.parametrize(("kind", "pods"), [("StatefulSet", 2), ("Deployment", 1)])
def test_a_replica_that_was_never_made_counts_as_not_ready(world, kind, pods):
    node, web = one_to_drain(world, pods, kind=kind, is_denied=True)
    world.cluster.scale(web, pods + 1)
    assert decision(world.make_pass(), node) == ("keep", "stateful_set" if pods > 1 else "last_ready_replica")


def test_the_last_ready_replica_waits_for_the_next(world):
    node, web = one_to_drain(world, 2, seconds_to_start=15)
    evictions = recorded(world, EVICT)
    assert decision(world.make_pass(), node) == ("remove", "unneeded") and len(web.ready) == 1
    assert evictions[1].sent - evictions[0].sent > 15


def half_empty(world, nodes):
    on = world.aws.add_group("workers", nodes)
    for number, node in enumerate(on):
        world.cluster.deploy(f"app-{number}", [node], cpu=100)
    world.options |= AT_ONCE
    return world.aws.groups["workers"]


@pytest.mark.parametrize(("every", "watch"), [(60, "55s"), (5, "0s")])
def test_the_step_limit_holds_while_another_group_buys(world, every, watch):
    group = half_empty(world, 40)
    world.aws.add_group("other", zones=ZONES[1:2])
    other = world.cluster.deploy("other", replicas=0, cpu=1500, zone=ZONES[1])
    for step in range(10):
        world.loop.after(4 * step, world.cluster.scale, other, step + 1)
    world.schedule(every, watch=watch)
    world.wait(45)
    assert group.desired == 36 and len(world.aws.groups["other"].live) > 5
    assert not [
        node for node in world.cluster.nodes.values() if REMOVING in node.taints and node.instance in group.live
    ]
    world.wait(30)
    assert group.desired in (32, 33)


def test_a_pass_a_minute_takes_a_step_each_time(world):
    group = half_empty(world, 8)
    evictions = recorded(world, EVICT)
    world.network.before(TAINT, fate(back=4))
    world.schedule(60)
    world.wait(200)
    assert group.desired == 4
    assert all(later.sent - earlier.sent >= 59.9 for earlier, later in pairwise(evictions))


def test_a_step_that_a_killed_pass_never_used_counts_when_it_is_used(world):
    half_empty(world, 8)
    world.network.before(EVICT, lambda call: (fate(there=None)(call), world.loop.after(0, world.kill, call.run)))
    ending = world.cluster.deploy("ending", list(world.cluster.nodes.values()), cpu=10)
    world.make_pass()
    world.cluster.scale(ending, 0)
    world.wait(70)
    evictions = recorded(world, EVICT)
    world.schedule(5)
    world.wait(50)
    assert len(evictions) == 1


def test_a_step_is_stored_before_its_eviction(world):
    half_empty(world, 8)
    evictions = recorded(world, EVICT)
    world.network.before(EVICT, lambda call: world.loop.after(0, world.kill, call.run))
    world.make_pass()
    world.api_server.delete_lease()
    world.schedule(5)
    world.wait(50)
    assert len(evictions) == 1


def test_no_pod_is_evicted_while_a_node_that_is_to_go_stays_open(world):
    half_empty(world, 8)
    world.network.before(TAINT, fate(status=403))
    result = world.make_pass(**ALL_AT_ONCE)
    assert result["failed"] and not result["summary"]["pods_evicted"]


def test_a_taint_that_someone_adds_meanwhile_stays(world):
    node, _ = one_to_drain(world)
    world.network.before(TAINT, lambda call: world.cluster.taint(node, "example.test/theirs"))
    assert decision(world.make_pass(), node)[0] == "remove" and "example.test/theirs" in node.taints


def test_nothing_is_sent_two_seconds_into_a_pause(world):
    node, web = one_to_drain(world, 8, cpu=100, max_unavailable=1, seconds_to_start=2)
    world.network.before(EVICT, lambda call: world.loop.after(1, world.api_server.pause))
    result = world.make_pass()
    assert result["summary"]["pods_evicted"] == 1 and result["paused"] and not result.get("failed")
    assert decision(result, node) == ("reopen", "paused") and is_open(node) and len(web.pods) == 8


@pytest.mark.parametrize("event", ["pause", "delete_lease"])
def test_a_long_round_of_evictions_is_checked_as_it_goes(world, event):
    node, _ = one_to_drain(world, 25, cpu=10, memory=10)
    world.network.before(EVICT, lambda call: getattr(world.api_server, event)())
    world.network.before(EVICT, fate(back=1.2), times=100)
    assert world.make_pass()["summary"]["pods_evicted"] == 10 and node.instance.state == "InService"


def test_evictions_stop_when_their_reading_is_old(world):
    node, _ = one_to_drain(world, 25, cpu=10, memory=10)
    world.network.before(EVICT, lambda call: world.cluster.keep(node))
    world.network.before(EVICT, fate(back=3), times=100)
    result = world.make_pass()
    assert result["summary"]["pods_evicted"] == 10 and decision(result, node) == ("reopen", "annotated")


def test_a_reading_that_took_very_long_is_not_acted_on(world):
    node, _ = one_to_drain(world)

    def stop_in_the_reading():
        world.network.before("GET pods", lambda call: call.run.stop(35))
        world.loop.after(5, lambda: world.cluster.deploy("late", [node], kind="Job"))

    after_taint(world, stop_in_the_reading)
    assert not world.make_pass()["summary"]["pods_evicted"]


def test_a_run_that_is_stopped_between_two_evictions_sends_no_more(world):
    one_to_drain(world, 5)
    evictions = recorded(world, EVICT)
    world.network.before(EVICT, lambda call: call.run.stop(100))
    world.make_pass(drain_wait="0s")
    assert len(evictions) == 1


def test_an_eviction_whose_answer_was_lost_is_reported(world):
    one_to_drain(world, 1)
    world.network.before(EVICT, fate(back=None))
    assert world.make_pass()["summary"]["pods_evicted"] == 1


def test_no_other_replica_goes_while_an_eviction_may_still_arrive(world):
    _, web = one_to_drain(world, 3, seconds_to_start=100)
    evictions = recorded(world, EVICT)
    world.network.before(EVICT, fate(there=20), times=2)
    world.network.hooks.append(lambda call: call.name == EVICT and call.there < 1 and fate(status=429)(call))
    world.make_pass(drain_wait="17s")
    assert len({call.subject for call in evictions[2:4]}) == 1 and len(evictions) > 3
    world.wait(10)
    assert len(web.ready) == 1


def test_a_step_counts_from_its_eviction_however_slow_the_checks_were(world):
    half_empty(world, 8)
    evictions, slow = recorded(world, EVICT), iter([0, 14])
    world.network.hooks.append(lambda call: call.name == SAVE and call.run.stop(next(slow, 0)))
    world.make_pass(scale_down_enabled=False)
    world.schedule(5)
    world.wait(100)
    assert evictions[0].sent > 14 and evictions[1].sent - evictions[0].sent > 59


def test_an_eviction_that_got_no_answer_is_not_sent_again_unchecked(world):
    node, web = one_to_drain(world, 1)
    world.network.before(EVICT, lambda call: (fate(there=None)(call), world.cluster.keep(node)))
    assert decision(world.make_pass(), node) == ("reopen", "annotated") and web.pods[0].node is node


@pytest.mark.parametrize(
    ("event", "code"),
    [
        (lambda cluster, node: cluster.keep(node), "annotated"),
        (lambda cluster, node: cluster.taint(node, REMOVING, ""), "changed"),
        (lambda cluster, node: cluster.cut_off(node, 0), "changed"),
        (lambda cluster, node: cluster.deploy("late", [node]), "changed"),
        (lambda cluster, node: cluster.deploy("late", [node], kind="Job"), "unfinished_job"),
        (lambda cluster, node: cluster.shift(node.zone), "zonal_shift"),
    ],
)
def test_a_change_after_the_plan_ends_the_drain_before_any_eviction(world, event, code):
    node, _ = one_to_drain(world)
    after_taint(world, lambda: event(world.cluster, node))
    result = world.make_pass()
    assert decision(result, node) == ("reopen", code) and not result["summary"]["pods_evicted"]


def test_a_steered_eviction_has_a_reading_of_its_own(world):
    [node] = world.aws.add_group("workers", 1)
    roomy, narrow = world.aws.add_group("base", 2, min=2)
    for name, on, cpu in (
        ("large", [node], 700),
        ("small", [node] * 2, 500),
        ("a", [roomy], 900),
        ("b", [narrow], 1200),
    ):
        world.cluster.deploy(name, on, cpu=cpu)
    world.network.before(EVICT, lambda call: world.cluster.deploy("late", [node], kind="Job", cpu=10))
    result = world.make_pass(**AT_ONCE)
    assert decision(result, node) == ("reopen", "unfinished_job") and result["summary"]["pods_evicted"] == 1


def test_an_applications_own_data_is_no_scratch(world):
    node, _ = one_to_drain(world, protection="tmp")
    assert decision(world.make_pass(), node) == ("keep", "local_storage")


def test_a_run_that_has_lost_its_lock_changes_no_taint_and_no_state(world):
    node, _ = one_to_drain(world)
    world.make_pass(scale_down_enabled=False)
    writes = recorded(world, TAINT, SAVE)
    world.network.before(SAVE, lambda call: call.run.stop(60))
    world.loop.after(50, lambda: world.start(scale_down_enabled=False))
    world.make_pass()
    assert "lost its lock" in world.results[-1]["msg"] and [call.name for call in writes] == [SAVE, SAVE]
    writes.clear()
    world.network.before("GET pods", lambda call: (call.run.stop(5), world.api_server.delete_lease()))
    assert "lost its lock" in world.make_pass()["msg"] and not writes and is_open(node)


def test_a_second_run_waits_for_the_lock(world):
    one_to_drain(world, seconds_to_stop=100)
    world.start(drain_wait="2m")
    world.wait(90)
    assert "holds the lock" in world.make_pass()["msg"]


def test_nothing_is_removed_after_a_failed_read(world):
    node, _ = one_to_drain(world)
    world.network.before("autoscaling:DescribeInstanceRefreshes", fate(status=403))
    assert decision(world.make_pass(), node) == ("keep", "failed_read")


def test_another_schedule_leaves_the_room_of_a_member_that_is_moving(world):
    [source] = world.aws.add_group("one", 1)
    _, busy = world.aws.add_group("two", 2)
    world.cluster.deploy("db", [source], kind="StatefulSet", cpu=1500, priority=1000, seconds_to_stop=50)
    world.cluster.deploy("batch", [busy], kind="Job", cpu=1500, seconds_to_finish=7200)
    world.schedule(groups=["one"])
    world.loop.after(45, lambda: world.schedule(groups=["two"]))
    world.wait(900)
    assert not told(world, "preempts")


def test_a_job_that_starts_in_a_members_grace_period_is_not_preempted(world):
    one_to_drain(world, 1, kind="StatefulSet", cpu=1500, priority=1000, seconds_to_stop=25)
    world.loop.after(10, lambda: world.cluster.deploy("batch", kind="Job", cpu=1500))
    world.schedule(watch="55s")
    world.wait(300)
    assert not told(world, "preempts")


def test_a_pod_that_the_scheduler_refuses_blocks_no_drain_for_ever(world):
    [node] = world.aws.add_group("workers", 1)
    [base] = world.aws.add_group("base", 1, min=1, type="c5.2xlarge")
    world.cluster.deploy("web", [node], cpu=100, priority=1000)
    world.cluster.deploy("cache", [base], cpu=100, protection="hostPath")
    world.cluster.deploy("stuck", cpu=100, is_refused=True)
    world.schedule()
    world.wait(2 * 3600)
    assert node.instance.is_ended_by_us


def test_a_drain_that_a_missing_member_blocks_is_not_repeated_for_ever(world):
    [node] = world.aws.add_group("workers", 1)
    world.aws.add_group("base", 1, min=1, type="c5.2xlarge")
    db = world.cluster.deploy("db", [node] * 2, kind="StatefulSet", cpu=100, is_denied=True)
    world.cluster.scale(db, 3)
    world.cluster.deploy("web", [node], cpu=100)
    world.schedule()
    world.wait(2 * 3600)
    assert not told(world, "taints") + told(world, "evicts")


def test_two_schedules_share_the_step_limit(world):
    for name in ("one", "two"):
        for number, node in enumerate(world.aws.add_group(name, 3)):
            world.cluster.deploy(f"{name}-{number}", [node], cpu=100)
    world.make_pass(groups=["one"])
    world.make_pass(groups=["two"])
    world.make_pass(groups=["one"], **AT_ONCE)
    assert not world.make_pass(groups=["two"], **AT_ONCE)["changed"] and len(told(world, "evicts")) == 1


def test_a_pause_reopens_a_drain_that_is_waiting(world):
    node, _ = one_to_drain(world, 2, kind="StatefulSet", seconds_to_start=100)
    world.loop.after(5, world.api_server.pause)
    result = world.make_pass()
    assert result["paused"] and is_open(node)


def test_a_pause_of_removals_stops_a_drain_and_lets_the_cluster_grow(world):
    node, _ = one_to_drain(world, 8, cpu=100, max_unavailable=1, seconds_to_start=2)
    world.network.before(EVICT, lambda call: world.loop.after(1, world.api_server.pause, True, True))
    result = world.make_pass()
    assert result["summary"]["pods_evicted"] == 1 and decision(result, node) == ("reopen", "paused") and is_open(node)
    assert not world.make_pass()["changed"]
    world.cluster.deploy("large", replicas=4, cpu=1500)
    world.wait(2)
    assert re.fullmatch(r"\d nodes added, while removals are paused by .*", world.make_pass()["msg"])


def test_a_member_that_blinks_while_another_starts_is_not_evicted(world):
    _, db = one_to_drain(world, 3, kind="StatefulSet", seconds_to_start=60)
    second = db.pods[1]

    def set_ready(is_ready):
        second.is_ready = is_ready
        world.cluster.changed(second)

    world.loop.after(8, set_ready, False)  # as in a leader election
    world.loop.after(13, set_ready, True)
    assert world.make_pass()["summary"]["pods_evicted"] == 1
