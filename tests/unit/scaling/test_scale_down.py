"""Which nodes go, and when."""

from collections import Counter

import pytest
from msgspec.structs import replace

from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.labels import Taint, Toleration
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.nodes import Marks
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.pods import PodAffinityTerm
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.state import KnownGroup, Retry
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.well_known import HOSTNAME, REMOVAL_TAINT
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.scale.marks import changed_marks
from tests.unit.scaling.world import AT_ONCE, OPTION_PREFIX, World, app

ALL_AT_ONCE = AT_ONCE | {"scale_down_step_percentage": 1}
MINUTE = 60


@pytest.fixture
def world():
    return World()


def going(world, **options):
    return [drain.node for drain in world.plan(**options).drains]


def tally(world, **options):
    return Counter(world.codes(**options).values())


def test_four_nodes_three_fifths_full_become_three_and_each_pod_has_a_destination(world):
    nodes = world.group("workers", nodes=4)
    world.pods("web", 3, cpu="380m", on=nodes)

    result = world.result(**ALL_AT_ONCE)

    [gone] = [node for node in result["nodes"] if node["action"] == "remove"]
    assert sorted(each["destination"] for each in gone["evictions"]) == sorted(set(nodes) - {gone["name"]})
    assert all("fits on no other node" in node["reason"] for node in result["nodes"] if node is not gone)


def test_room_is_given_away_only_once(world):
    world.pods("web", cpu="900m", on=world.group("workers", nodes=5))
    assert len(going(world, **ALL_AT_ONCE)) == 2


def test_anti_affinity_counts_the_pods_that_were_moved(world):
    nodes = world.group("workers", nodes=2)
    world.group("base", nodes=1, min=1)
    world.pods("web", on=nodes, anti_affinity=(PodAffinityTerm(app("web"), HOSTNAME),))
    assert len(going(world, **ALL_AT_ONCE)) == 1


def test_empty_nodes_go_first_and_then_the_most_saving_for_each_eviction(world):
    [small, crowded], [large], [empty] = (
        world.group("small", nodes=2),
        world.group("large", "m5.2xlarge", nodes=1),
        world.group("cheap", "c5.large", nodes=1),
    )
    world.group("base", "m5.4xlarge", nodes=1, min=1)
    world.pods("web", on=[small, *[crowded] * 5, large, large])
    assert going(world, **ALL_AT_ONCE) == [empty, large, small, crowded]


def test_an_expendable_pod_is_evicted_though_it_fits_nowhere(world):
    world.pods("batch", cpu="1500m", on=world.group("workers", nodes=1), priority=-11)
    [node] = world.result(**AT_ONCE)["nodes"]
    assert [each["destination"] for each in node["evictions"]] == [""]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({}, "unneeded"),
        ({"owner_kind": "StatefulSet"}, "tight_fit"),
        ({"tolerations": (Toleration(operator="Exists", effect="PreferNoSchedule"),)}, "tight_fit"),
    ],
)
def test_a_node_whose_pods_need_a_tight_packing_goes_only_if_they_can_be_steered(world, fields, code):
    [node], others = world.group("workers", nodes=1), world.group("base", nodes=2, min=2)
    world.pods("fixed", cpu="930m", on=others)
    world.pods("large", cpu="900m", on=[node], **fields)
    world.pods("small", 2, cpu="450m", on=[node], **fields)
    assert world.codes(**AT_ONCE)[node] == code


def test_drains_share_a_budget(world):
    world.pods("web", on=world.group("workers", nodes=5))
    world.budget("web", 2)
    assert tally(world, **ALL_AT_ONCE) == {"unneeded": 2, "budget_in_use": 2, "needed": 1}


@pytest.mark.parametrize(
    ("nodes", "options", "gone"),
    [(3, {}, 1), (29, {}, 2), (30, {}, 3), (9, {"scale_down_step_fixed": 4}, 4)],
)
def test_a_pass_removes_up_to_its_step(world, nodes, options, gone):
    world.pods("web", on=world.group("workers", nodes=nodes), cpu="10m")
    found = tally(world, **AT_ONCE, **options)
    assert found["unneeded"] == gone and found["step_limit"] >= nodes - gone - 2


def test_empty_nodes_go_together_and_leave_the_step_to_the_others(world):
    world.pods("web", on=world.group("workers", nodes=12)[:3])
    assert tally(world, **AT_ONCE) == {"unneeded": 10, "step_limit": 1, "needed": 1}


def test_terminating_instances_never_make_a_removal_raise_the_size(world):
    world.group("workers", nodes=2, min=1)
    for _ in range(20):
        world.instance("workers", state="leaving")
    world.edit_group("workers", desired=2)
    assert world.result(**AT_ONCE)["diff"]["after"] == {"workers": 1}


def test_instances_that_never_join_are_terminated_and_cost_no_working_node(world):
    world.pods("web", cpu="1500m", on=world.group("workers", nodes=2))
    for _ in range(5):
        world.instance("workers")
    world.wait(60 * MINUTE)
    result = world.result(**ALL_AT_ONCE)
    assert (len(result["failed_launches"]), result["diff"]["after"]) == (5, {"workers": 2})
    assert {node["action"] for node in result["nodes"]} == {"keep"}


@pytest.mark.parametrize(
    ("ready", "tags", "minutes"), [(True, {}, 10), (False, {}, 20), (False, {"scaledownunreadytime": "5m"}, 5)]
)
def test_a_timer_runs_across_passes(world, ready, tags, minutes):
    world.group("base", nodes=2, min=2)
    [node] = world.group("workers", nodes=1, tags={OPTION_PREFIX + key: value for key, value in tags.items()})
    world.edit_node(node, ready=ready, ready_changed=world.snapshot.now)
    for _ in range(minutes):
        assert world.codes()[node] == "timer"
        world.wait(MINUTE)
    assert going(world) == [node]


def test_a_timer_starts_again_once_the_node_was_needed(world):
    nodes = world.group("workers", nodes=1)
    world.plan()
    world.wait(9 * MINUTE)
    world.pods("web", on=nodes)
    world.plan()
    world.snapshot.pods.clear()
    world.wait(2 * MINUTE)
    assert tally(world) == {"timer": 1}


@pytest.mark.parametrize(("gaps", "is_removed"), [([29], True), ([31], False), ([60, 60], True), ([-60, 10], True)])
def test_a_timer_is_not_trusted_across_an_unusual_gap(world, gaps, is_removed):
    world.group("workers", nodes=1)
    gone = going(world)
    for minutes in gaps:
        assert not gone
        world.wait(minutes * MINUTE)
        gone = going(world)
    assert bool(gone) == is_removed


@pytest.mark.parametrize("minutes", [9, 10])
def test_a_failed_read_removes_nothing_and_costs_no_time(world, minutes):
    nodes = world.group("workers", nodes=1)
    world.plan()
    world.wait(minutes * MINUTE)
    world.plan()
    world.snapshot.failed_reads = ["AWS refused."]
    assert not going(world)
    assert not world.snapshot.state.removals
    world.snapshot.failed_reads = []
    world.wait(MINUTE)
    assert going(world) == nodes


def test_nothing_goes_for_ten_minutes_after_a_purchase(world):
    nodes = world.group("workers", nodes=1)
    world.edit_state(known_groups={"workers": KnownGroup(scaled_up=world.snapshot.now)})
    world.wait(10 * MINUTE - 1)
    assert tally(world, scale_down_unneeded_time="0s") == {"recent_purchase": 1}
    world.wait(1)
    assert going(world, scale_down_unneeded_time="0s") == nodes


def test_a_pass_that_buys_stops_the_timers_of_nodes_that_it_fills(world):
    [small], [large] = world.group("small", nodes=1), world.group("large", "m5.xlarge", nodes=1)
    world.plan()
    world.pods("web", 2, cpu="3")
    assert world.codes() == {small: "timer", large: "recent_purchase"}
    assert list(world.snapshot.state.unneeded_since) == [small]


def test_an_unhealthy_cluster_reopens_its_nodes(world):
    nodes = world.group("workers", nodes=4, min=3)
    [marked] = going(world, **AT_ONCE)
    for node in [node for node in nodes if node != marked][:2]:
        world.edit_node(node, ready=False)
    made = world.plan(**AT_ONCE)
    assert (made.nodes[marked].decision.action, made.nodes[marked].decision.code) == ("reopen", "unhealthy")
    assert not (made.drains or made.state.removals)


@pytest.mark.parametrize(("most", "pods", "bought"), [(1, 1, {}), (1, 3, {}), (9, 1, {}), (9, 3, {"workers": 2})])
def test_a_marked_node_is_taken_back_before_one_is_bought_even_at_the_maximum(world, most, pods, bought):
    [node] = world.group("workers", nodes=1, max=most)
    world.plan(**AT_ONCE)
    world.edit_node(node, taints=(REMOVAL_TAINT,))
    world.pods("web", pods, cpu="1500m")

    made = world.plan(**AT_ONCE)

    assert (made.nodes[node].decision.action, made.new_nodes) == ("reopen", bought)
    assert changed_marks(made, made.state) == {node: Marks()}


def test_pods_on_a_marked_node_and_their_replacements_buy_nothing(world):
    world.pods("web", cpu="900m", on=world.group("workers", nodes=2))
    [marked] = going(world, **AT_ONCE)
    assert world.plan(**AT_ONCE).new_nodes == {}
    next(pod for pod in world.snapshot.pods if pod.node == marked).deleted = world.snapshot.now + 30
    world.pods("web", cpu="900m")

    made = world.plan(**AT_ONCE)

    assert (made.new_nodes, [drain.node for drain in made.drains]) == ({}, [marked])


def test_a_mark_without_a_record_is_lifted(world):
    [node] = world.group("workers", nodes=1, min=1)
    world.edit_node(node, taints=(REMOVAL_TAINT, Taint("theirs", "NoSchedule")))
    made = world.plan()
    assert (made.nodes[node].decision.action, changed_marks(made, made.state)) == ("reopen", {node: Marks()})


def test_an_evicted_daemons_successor_is_not_evicted_in_turn(world):
    nodes, daemon = world.group("workers", nodes=1), {"owner_kind": "DaemonSet", "daemon": True}
    world.pods("agent", on=nodes, **daemon)
    assert world.plan(**AT_ONCE).drains[0].evictions
    world.wait(MINUTE)
    world.snapshot.pods.clear()
    world.pods("agent", on=nodes, **daemon)
    assert not world.plan(**AT_ONCE).drains[0].evictions


def send_termination(world, node, **fields):
    removals = world.snapshot.state.removals
    world.edit_state(
        removals={
            **removals,
            node: replace(removals[node], entered=world.snapshot.now, **{"stage": "terminating"} | fields),
        }
    )


def test_a_node_that_outlives_its_instance_is_no_room_for_pods(world):
    [node] = world.group("workers", nodes=1)
    world.plan(**AT_ONCE)
    send_termination(world, node)
    world.edit_group("workers", instances=(), desired=0)
    world.pods("web")
    made = world.plan()
    assert (made.new_nodes, made.nodes[node].decision.code) == ({"workers": 1}, "leaving")


@pytest.mark.parametrize(("fields", "minutes"), [({"stage": "terminated"}, 10), ({"tries": 4}, 0)])
def test_a_node_whose_termination_never_takes_effect_is_reopened(world, fields, minutes):
    [node] = world.group("workers", nodes=1)
    world.plan(**AT_ONCE)
    send_termination(world, node, **fields)
    for _ in range(minutes):
        assert world.codes() == {node: "leaving"}
        world.wait(MINUTE)
    assert world.plan().nodes[node].decision.action == "reopen"


def test_a_node_rests_after_a_failed_drain(world):
    nodes = world.group("workers", nodes=1)
    world.edit_state(retries=[Retry("drain", "a budget refused", node=nodes[0], failed=world.snapshot.now)])
    assert tally(world, **AT_ONCE) == {"drain_failed": 1}
    world.wait(3 * MINUTE)
    assert going(world, **AT_ONCE) == nodes


@pytest.mark.parametrize(("suspended", "gone"), [((), 1), (("AZRebalance",), 2)])
def test_zones_stay_even_unless_rebalancing_is_suspended(world, suspended, gone):
    nodes = world.group("workers", nodes=4, zones="ab", suspended=suspended)
    world.pods("web", cpu="1500m", on=nodes[::2], owner_kind="")
    assert tally(world, **ALL_AT_ONCE) == Counter(unneeded=gone, zone_balance=2 - gone, no_controller=2)


def test_zones_take_turns_until_a_group_is_empty(world):
    world.group("workers", nodes=7, zones="abc")
    left = Counter(each.zone for each in world.find("workers").instances)
    for drain in world.plan(**ALL_AT_ONCE).drains:
        left[drain.termination.instance.zone] -= 1
        assert max(left.values()) - min(left.values()) <= 1
    assert left.total() == 0


def test_zones_stay_even_while_aws_still_lists_a_terminated_instance(world):
    nodes = world.group("workers", nodes=4, zones="ab")
    world.pods("web", on=nodes[::2], owner_kind="")
    [first] = going(world, **AT_ONCE)
    send_termination(world, first, stage="terminated")
    assert not going(world, **AT_ONCE)


def test_only_a_forced_maximum_drains_pods_that_fit_nowhere_and_protections_still_hold(world):
    nodes = world.group("workers", nodes=5)
    world.pods("web", cpu="1500m", on=nodes[1:])
    world.pods("vital", cpu="1500m", on=nodes[:1], protected_by="karpenter.sh/do-not-disrupt=true")
    limit = {"name": "workers", "max_size": 2}
    assert not going(world, group_options=[limit], **ALL_AT_ONCE)

    gone = going(world, group_options=[limit | {"force_max_size": True}], scale_down_step_percentage=1)

    assert len(gone) == 3
    assert nodes[0] not in gone


def test_pods_are_steered_past_the_nodes_that_go_next(world):
    world.pods("web", on=world.group("workers", nodes=4))
    made = world.plan(**AT_ONCE)
    effects = Counter(marks.taints[0].effect for marks in changed_marks(made, made.state).values())
    assert effects == {"NoSchedule": 1, "PreferNoSchedule": 2}


@pytest.mark.parametrize("history", [None, "other", "workers"])
def test_in_another_cluster_nothing_changes_whatever_its_own_state_says(world, history):
    if history:
        world.group(history, nodes=1, uid="theirs")
        world.pods("web", 2, cpu="1500m")
        assert world.bought()
        world.snapshot.groups.clear()
    world.group("workers", uid="ours")
    world.instance("workers")
    world.pods("web", 9, cpu="1500m")

    made = world.plan(**AT_ONCE)

    assert made.is_foreign
    assert not (made.new_nodes or made.drains)
    assert "kubeconfig" in made.warnings[0]


def test_headroom_that_could_only_land_in_another_zone_is_not_bought_to_be_removed(world):
    world.pods("web", cpu="1500m", on=world.group("workers", nodes=1, max=2, zones="ab", suspended=("AZRebalance",)))
    made = world.plan(buffer_spare_nodes=1)
    assert not made.new_nodes
    assert "lacks headroom in us-east-1a" in made.warnings[0]


@pytest.mark.parametrize("headroom", [{"buffer_cpu_percentage": 20}, {"buffer_room_for": [{"count": 1, "cpu": "1"}]}])
def test_headroom_is_not_bought_again_while_a_purchase_is_on_its_way(world, headroom):
    world.pods("web", cpu="1900m", on=world.group("workers", nodes=1))
    world.pods("new", cpu="1900m")
    assert world.bought() == {"workers": 1}
    instance = world.instance("workers")
    assert not world.bought(**headroom)
    world.node("workers", instance)
    assert world.bought(**headroom) == {"workers": 1}
