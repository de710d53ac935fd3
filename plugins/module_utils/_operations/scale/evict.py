"""One round of evictions, on all draining nodes side by side."""

from __future__ import annotations

from ..._model.pods import Pod
from ..._model.well_known import CRITICAL_PRIORITY
from ..._planner.plan import Drain, Eviction
from ..._planner.reasons import NodeDecision, ReasonCode
from ..._planner.scale_down.eviction_rules import RELAX_BUDGET
from ..._ports import EvictionRefusal, RefusalKind
from .drains import Drains

_Due = list[tuple[Drain, Eviction]]


def evict_round(drains: Drains, remaining: dict[Drain, list[Pod]]) -> None:
    context = drains.context
    due = [(drain, eviction) for drain, pods in remaining.items() for eviction in _due(drain, pods)]
    steered = [eviction for drain, eviction in due if eviction.is_steered]
    due, held = _sparing_last_replicas(drains, sorted(due, key=lambda pair: (not pair[1].is_steered, -pair[1].size)))
    answers = drains.steerer.evict(eviction for drain, eviction in due if eviction.is_steered)
    # The other pods wait, or they could take the room of those that are steered.
    is_clear = not drains.steerer.has_stopped and all(answers.get(each.pod, True) is None for each in steered)
    if is_clear:
        drains.steerer.finish()
    others = ((drain, eviction) for drain, eviction in due if not eviction.is_steered)
    answers |= _evict(drains, [each.pod for drain, each in others if is_clear or _is_urgent(drain)])
    refused: dict[Drain, tuple[Pod, EvictionRefusal]] = {}
    moving = {drain for drain, pods in remaining.items() if any(pod.deleted for pod in pods)}
    for drain, eviction in due:
        if refusal := answers.get(eviction.pod):
            refused.setdefault(drain, (eviction.pod, refusal))
        elif eviction.pod in answers:
            context.outcome.evictions[drain.node] += [eviction] * (
                eviction not in context.outcome.evictions[drain.node]
            )
            moving.add(drain)
    for drain, pods in remaining.items():
        # A budget may be waiting for a pod that is terminating, so max_pod_eviction_time runs only while none is.
        if drain in moving:
            drains.note(drain, refused=0)
        if drain in refused:
            _handle_refusal(drains, drain, *refused[drain], is_stuck=drain not in moving)
        elif drain in held:
            _wait_for_replica(drains, drain, *held[drain], is_stuck=drain not in moving)
        elif waiting := [each.pod for owner, each in due if owner is drain and each.pod not in answers]:
            drains.wait(drain, f"the pod {waiting[0]} waits for its turn to be moved")
        else:
            drains.wait(drain, f"the pod {pods[0]} is terminating")


def _is_urgent(drain: Drain) -> bool:
    return drain.is_forced or drain.decision.code is ReasonCode.INTERRUPTED


def _evict(drains: Drains, pods: list[Pod]) -> dict[Pod, EvictionRefusal | None]:
    if pods:
        drains.context.store.require_lock()
    return {**dict.fromkeys(pods), **drains.context.cluster.evict(pods)}


def _due(drain: Drain, pods: list[Pod]) -> list[Eviction]:
    """The evictions that come next. Critical pods and daemons go last, since the others may need them to shut down."""
    first = {pod.uid for pod in pods if not pod.pod_class.daemon and pod.pod_class.priority < CRITICAL_PRIORITY}
    running = {pod.uid for pod in pods if not pod.deleted and (pod.uid in first or not first)}
    return [eviction for eviction in drain.evictions if eviction.pod.uid in running]


def _sparing_last_replicas(drains: Drains, due: _Due) -> tuple[_Due, dict[Drain, tuple[Pod, NodeDecision]]]:
    """Returns the evictions that leave each workload a ready replica, and the pod that holds up each other drain."""
    allowed, held = [], {}
    for drain, eviction in due:
        if not drain.is_forced and (blocker := drains.replicas.blocker(eviction.pod)):
            held[drain] = eviction.pod, blocker
        else:
            drains.replicas.note_eviction(eviction.pod)
            allowed.append((drain, eviction))
    return allowed, held


def _wait_for_replica(drains: Drains, drain: Drain, pod: Pod, blocker: NodeDecision, *, is_stuck: bool) -> None:
    """If a budget would refuse the eviction too, the budget is reported. That is the reason that its owner expects."""
    if drains.rules.budgets_of(pod.pod_class) and (refusals := drains.context.cluster.evict([pod], dry_run=True)):
        _handle_refusal(drains, drain, pod, refusals[pod], is_stuck=is_stuck)
    else:
        _wait_or_give_up(drains, drain, blocker, is_stuck=is_stuck)


def _handle_refusal(drains: Drains, drain: Drain, pod: Pod, refusal: EvictionRefusal, *, is_stuck: bool) -> None:
    if refusal.kind is RefusalKind.BUDGET:
        budgets = drains.rules.budgets_of(pod.pod_class)
        budget = f"the budget {budgets[0].name}" if budgets else f"a new budget ({refusal.message})"
        decision = NodeDecision(ReasonCode.BUDGET, f"{budget} refuses to let the pod {pod} go", RELAX_BUDGET)
    else:
        reason = f"the pod {pod} could not be evicted: {refusal.message}"
        decision = NodeDecision(ReasonCode.EVICTION_FAILED, reason, "Fix what refuses the eviction.")
    if refusal.kind is RefusalKind.FORBIDDEN:
        drains.fail(drain, decision, is_error=True)
    else:
        _wait_or_give_up(drains, drain, decision, is_stuck=is_stuck)


def _wait_or_give_up(drains: Drains, drain: Drain, decision: NodeDecision, *, is_stuck: bool) -> None:
    now = drains.context.clock.now()
    if is_stuck:
        since = drains.note(drain, refused=drains.removal(drain).refused or now).refused
        if max(0, now - since) >= drains.context.options.max_pod_eviction_time:
            drains.fail(drain, decision, is_error=False)
            return
    drains.wait(drain, decision.reason)
