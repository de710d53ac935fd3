"""Drains on the real control plane, while the cluster changes under them."""

import threading

import pytest
from msgspec.structs import replace

from tests.integration.faulting import (
    EVICT,
    PROTECTED,
    TERMINATE,
    assert_unharmed,
    attempt,
    called,
    edit_state,
    end_timers,
    no_waiting,  # noqa: F401
    one_to_drain,
    outwait_doubt,
)
from tests.integration.scaling import AT_ONCE, codes, make_pass, our_taints, shrink
from tests.sandbox import faults

KEPT, REMOVED = {"base": 1, "workers": 1}, {"base": 1, "workers": 0}
ALL_AT_ONCE = AT_ONCE | {"scale_down_step_percentage": 1}


def entry(result, node):
    return next(each for each in result["nodes"] if each["name"] == node)


def outcome(result, node):
    return entry(result, node)["action"], entry(result, node)["code"]


def edit_node(box, node, change):
    box.kube.patch(f"/api/v1/nodes/{node}", change)


def is_a_look(call):
    return "spec.nodeName" in call.params.get("fieldSelector", "")


@pytest.mark.parametrize(
    ("match", "nth", "annotations"),
    [
        ("patch nodes", 1, PROTECTED),
        (is_a_look, 1, {"karpenter.sh/do-not-disrupt": "true"}),
        (EVICT, 1, PROTECTED),
        ("autoscaling:DescribeAutoScalingGroups", 2, PROTECTED),
        ("get nodes", 2, PROTECTED),
        ("update configmaps", 1, PROTECTED),
        ("update configmaps", 1, {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}),
    ],
    ids=["closing", "looking", "evicting", "group check", "node check", "recording", "recording, unprotected"],
)
def test_a_pod_that_lands_during_a_drain_reopens_the_node(box, match, nth, annotations):
    node = one_to_drain(box)
    box.fault(faults.before(lambda call: box.add_pod("late", nodeName=node, annotations=annotations)), match, nth=nth)

    found = entry(shrink(box), node)

    assert (found["action"], "default/late" in found["reason"]) == ("reopen", True)
    assert ["deletionTimestamp" in pod["metadata"] for pod in box.pods("late")] == [False]
    assert_unharmed(box, KEPT)


def test_a_pod_that_lands_while_another_node_is_terminated_is_seen(box):
    box.add_group("workers", "m5.large", desired=2)
    box.settle()
    box.audit_kube()

    def land(call):
        [other] = [each for each in box.instances() if each.id != call.params["InstanceId"]]
        box.add_pod("late", nodeName=other.hostname, annotations=PROTECTED)

    box.fault(faults.before(land), TERMINATE)
    assert codes(make_pass(box, **ALL_AT_ONCE)) == ["protected", "unneeded"]
    assert_unharmed(box, {"workers": 1})


def protect_instance(box, node):
    ids = [each.id for each in box.instances("workers")]
    box.aws("autoscaling").set_instance_protection(
        AutoScalingGroupName="workers", InstanceIds=ids, ProtectedFromScaleIn=True
    )


def raise_minimum(box, node):
    box.aws("autoscaling").update_auto_scaling_group(AutoScalingGroupName="workers", MinSize=1)


def annotate_node(box, node):
    edit_node(
        box, node, {"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}}}
    )


def lift_our_taint(box, node):
    edit_node(box, node, {"spec": {"taints": None}})


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (protect_instance, "scale_in_protection"),
        (raise_minimum, "minimum_size"),
        (annotate_node, "annotated"),
        (lift_our_taint, "changed"),
    ],
)
def test_an_owner_can_stop_a_drain_at_the_last_moment(box, change, code):
    node = one_to_drain(box, lambda: None)
    box.fault(faults.before(lambda call: change(box, node)), is_a_look)

    assert outcome(shrink(box), node) == ("reopen", code)
    assert_unharmed(box, KEPT)


def test_the_cordon_and_taints_of_others_survive_closing_and_reopening(box):
    node = one_to_drain(box)
    # The node lifecycle controller would add it to a cordoned node, at a moment of its own.
    cordon = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}

    def add_taint(call):
        taint = {"key": f"theirs-{len(called(box, 'patch nodes'))}", "effect": "NoSchedule"}
        taints = box.kube.get(f"/api/v1/nodes/{node}")["spec"].get("taints", [cordon])
        edit_node(box, node, {"spec": {"unschedulable": True, "taints": [*taints, taint]}})

    for nth in (1, 3):
        box.fault(faults.before(add_taint), "patch nodes", nth=nth)
    box.fault(faults.before(lambda call: annotate_node(box, node)), EVICT)

    assert outcome(shrink(box), node) == ("reopen", "annotated")
    shrink(box)

    spec = box.kube.get(f"/api/v1/nodes/{node}")["spec"]
    assert spec["unschedulable"]
    assert [taint["key"] for taint in spec["taints"]] == [cordon["key"], "theirs-1", "theirs-3"]


def test_a_budget_of_one_lets_a_drain_go_pod_by_pod(box):
    node = one_to_drain(box, lambda: (box.add_deployment("web", replicas=4), box.add_pdb("web", maxUnavailable=1)))
    running = []

    def count(call):
        running.append(sum("deletionTimestamp" not in pod["metadata"] for pod in box.pods("web", phase="Running")))

    box.fault(faults.after(count), EVICT, times=None)
    found = entry(shrink(box), node)

    assert (found["action"], len(found["evictions"])) == ("remove", 4)
    assert min(running) >= 3
    assert_unharmed(box, REMOVED)


def test_a_budget_that_refuses_until_the_deadline_reopens_the_node_and_is_named(box):
    node = one_to_drain(box, lambda: (box.add_deployment("web", replicas=2), box.add_pdb("web", maxUnavailable=1)))
    old = {pod["metadata"]["name"] for pod in box.pods("web")}
    box.fail_pods(lambda pod: pod["metadata"]["name"] not in old)

    result = shrink(box, max_pod_eviction_time="1s")

    [stuck] = box.pods("web", node=node)
    reason = f"the budget default/web refuses to let the pod default/{stuck['metadata']['name']} go"
    assert (outcome(result, node), entry(result, node)["reason"]) == (("reopen", "budget"), reason)
    assert result["warnings"] == [f"The node {node} was reopened: {reason}."]
    assert len(called(box, EVICT)) > 3
    assert outcome(shrink(box), node) == ("keep", "drain_failed")
    assert_unharmed(box, KEPT)


def test_a_slow_drain_spans_passes_outlasts_the_deadline_and_holds_up_no_purchase(box):
    node = one_to_drain(box, lambda: (box.add_statefulset("web", replicas=2), box.add_pdb("web", maxUnavailable=1)))
    box.add_group("large", "m5.2xlarge")
    hurried = {"drain_wait": "0s", "max_pod_eviction_time": "0s"}

    with box.slow_pods():
        assert outcome(shrink(box, **hurried), node) == ("drain", "draining")
        box.add_deployment("big", cpu="6")
        box.wait(lambda: any(pod["status"].get("conditions") for pod in box.pods("big")))
        second = make_pass(box, **hurried)
        assert (second["summary"]["nodes_bought"], outcome(second, node)) == (1, ("drain", "draining"))
    box.settle()

    assert outcome(make_pass(box), node) == ("remove", "unneeded")
    assert_unharmed(box, REMOVED | {"large": 1})


def test_a_failed_eviction_long_into_a_drain_is_tried_again(box):
    node = one_to_drain(box)
    box.fault(faults.fail(500), EVICT, times=2)
    assert outcome(shrink(box, drain_wait="0s"), node) == ("drain", "draining")
    edit_state(lambda state, now: {"removals": {node: replace(state.removals[node], since=now - 600)}})
    box.fault(faults.throttle(), EVICT, times=2)

    assert outcome(make_pass(box), node) == ("remove", "unneeded")


def test_daemons_that_ask_for_it_and_critical_pods_are_evicted_last(box):
    def workloads():
        box.add_daemonset("logs", annotations={"cluster-autoscaler.kubernetes.io/enable-ds-eviction": "true"})
        box.add_daemonset("agent")
        box.add_deployment("dns", cpu="500m", priorityClassName="system-cluster-critical")
        box.add_deployment("web")

    one_to_drain(box, workloads)
    shrink(box)

    evicted = [call.body["metadata"]["name"].partition("-")[0] for call in called(box, EVICT)]
    assert (evicted[0], sorted(evicted[1:])) == ("web", ["dns", "logs"])
    assert_unharmed(box, REMOVED)


@pytest.mark.parametrize(
    ("call", "code"), [(EVICT, "eviction_failed"), (TERMINATE, "terminate_refused"), ("patch nodes", "not_closed")]
)
def test_a_missing_right_fails_the_pass_and_leaves_the_node_open(box, call, code):
    node = one_to_drain(box)
    box.fault(faults.fail(403), call, times=None)

    result = attempt(box, **AT_ONCE)

    assert (result["failed"], node in result["msg"], entry(result, node)["code"]) == (True, True, code)
    assert outcome(shrink(box), node) == ("keep", "drain_failed")
    assert_unharmed(box, KEPT)


def test_a_node_whose_termination_keeps_failing_is_reopened(box):
    node = one_to_drain(box, lambda: None)
    box.fault(faults.fail(500), TERMINATE, times=None)

    for _ in range(4):
        assert attempt(box, **AT_ONCE)["failed"]
        assert outcome(shrink(box), node) == ("keep", "leaving")
        outwait_doubt()
    assert outcome(shrink(box), node) == ("reopen", "drain_failed")
    assert len(called(box, TERMINATE)) == 4
    assert_unharmed(box, KEPT)


def test_rebalancing_finds_nothing_to_kill_after_any_termination(box):
    box.add_group("workers", "m5.large", desired=7, zones="abc")
    box.add_deployment("web", replicas=7, cpu="600m")
    box.settle()
    box.fault(faults.after(lambda call: box.rebalance()), TERMINATE, times=None)
    before = {each.id for each in box.instances()}

    for _ in range(3):
        make_pass(box, **ALL_AT_ONCE)
        box.settle()

    assert {each.id for each in box.instances()} < before
    assert_unharmed(box, {"workers": 3})


def test_a_refused_termination_holds_back_the_one_that_would_leave_zones_uneven(box):
    box.add_group("workers", "m5.large", desired=3, zones="ab")
    box.add_pod("anchor", nodeName=box.instances()[0].hostname)
    box.settle()
    end_timers(box)
    box.fault(faults.fail(400), TERMINATE)

    result = attempt(box, scale_down_step_percentage=1)
    box.rebalance()

    assert codes(result) == ["no_controller", "terminate_refused", "zone_balance"]
    assert_unharmed(box, {"workers": 3})
    assert not our_taints(box)


def test_terminations_overlap_and_a_failed_one_leaves_the_others_in_the_result(box):
    box.add_group("workers", "m5.large", desired=3)
    box.settle()
    together = threading.Barrier(2)
    box.fault(faults.before(lambda call: together.wait(30), then=faults.throttle()), TERMINATE, nth=2)
    box.fault(faults.before(lambda call: together.wait(30)), TERMINATE, nth=3)

    result = attempt(box, **ALL_AT_ONCE)

    assert result["failed"] and result["summary"]["nodes_removed"] == 2 and not together.broken
    assert len(called(box, TERMINATE)) == 3 and box.sizes() == {"workers": 1}


def test_annotations_decide_which_pods_keep_a_node(box):
    prefix = "cluster-autoscaler.kubernetes.io/"
    volumes = [{"name": "a", "emptyDir": {}}, {"name": "b", "hostPath": {"path": "/b"}}]
    cases = [
        ("protected", {prefix + "safe-to-evict": "False"}, []),
        ("protected", {prefix + "safe-to-evict": "on-completion"}, []),
        ("protected", {"karpenter.sh/do-not-disrupt": "true"}, []),
        ("timer", {"karpenter.sh/do-not-disrupt": "false"}, [{"name": "a", "emptyDir": {"medium": "Memory"}}]),
        ("timer", {prefix + "safe-to-evict": "true"}, volumes),
        ("timer", {prefix + "safe-to-evict-local-volumes": "a, b"}, volumes),
        ("local_storage", {prefix + "safe-to-evict-local-volumes": "a"}, volumes),
    ]
    box.add_group("workers", "m5.large", desired=len(cases))
    for number, (_, annotations, its_volumes) in enumerate(cases):
        box.add_deployment(f"app-{number}", cpu="1", annotations=annotations, volumes=its_volumes)
    box.settle()
    nodes = [box.pods(f"app-{number}")[0]["spec"]["nodeName"] for number in range(len(cases))]
    box.add_group("base", "m5.2xlarge", min=1)
    box.settle()

    result = make_pass(box, check=True)

    assert [entry(result, node)["code"] for node in nodes] == [case[0] for case in cases]
