"""One round of evictions, on all draining nodes side by side."""

from __future__ import annotations

from ..._kube.client import KubeError
from ..._kube.draining import evict
from ..._scaling.down.blockers import RELAX_BUDGET
from ..._scaling.down.verdicts import Drain, Verdict
from ..._scaling.model.pods import Pod
from ..._threads import concurrently
from .drains import Drains

_CRITICAL_PRIORITY = 2_000_000_000


def evict_round(drains: Drains, remaining: dict[Drain, list[Pod]]) -> None:
    writer = drains.writer
    due = [(drain, pod) for drain, pods in remaining.items() for pod in _due(drains, drain, pods)]
    due.sort(key=lambda pair: -writer.plan.fleet.cluster.size(pair[1].shape))
    due, held = _sparing_last_replicas(drains, due)
    moving = {drain for drain, pods in remaining.items() if any(pod.deleted for pod in pods)}
    refusals: dict[Drain, tuple[Pod, KubeError]] = {}
    if due:
        writer.lease.confirm()
    for (drain, pod), refusal in zip(due, concurrently(lambda pair: evict(writer.kube, pair[1]), due), strict=True):
        if refusal:
            refusals.setdefault(drain, (pod, refusal))
        else:
            drain.evictions[pod] = drains.planned[drain][pod]
            moving.add(drain)
    for drain, pods in remaining.items():
        # A budget may be waiting for a pod that is on its way out, so the deadline runs only while none is.
        if drain in moving:
            drains.removal(drain).refused = 0
        if drain in refusals:
            _refused(drains, drain, *refusals[drain], is_stuck=drain not in moving)
        elif drain in held:
            pod, objection = held[drain]
            # If a budget would refuse too, that is the reason that its owner expects.
            if writer.plan.blockers.budgets_of(pod.shape) and (refusal := evict(writer.kube, pod, dry_run=True)):
                _refused(drains, drain, pod, refusal, is_stuck=drain not in moving)
            else:
                _held_up(drains, drain, objection, is_stuck=drain not in moving)
        else:
            drains.wait(drain, f"the pod {pods[0]} is terminating")


def _due(drains: Drains, drain: Drain, pods: list[Pod]) -> list[Pod]:
    """Critical pods and daemons go last, since the others may need them to shut down."""
    first = {pod.uid for pod in pods if not pod.shape.daemon and pod.shape.priority < _CRITICAL_PRIORITY}
    running = {pod.uid for pod in pods if not pod.deleted and (pod.uid in first or not first)}
    return [pod for pod in drains.planned[drain] if pod.uid in running]


def _sparing_last_replicas(
    drains: Drains, due: list[tuple[Drain, Pod]]
) -> tuple[list[tuple[Drain, Pod]], dict[Drain, tuple[Pod, Verdict]]]:
    """The evictions that leave each workload a ready replica, and what each of the other drains waits for."""
    allowed, held = [], {}
    for drain, pod in due:
        if not drain.is_forced and (objection := drains.replicas.objection(pod)):
            held[drain] = pod, objection
        else:
            drains.replicas.evict(pod)
            allowed.append((drain, pod))
    return allowed, held


def _refused(drains: Drains, drain: Drain, pod: Pod, refusal: KubeError, *, is_stuck: bool) -> None:
    if refusal.status == 429 and "disruption budget" in str(refusal):
        budgets = drains.writer.plan.blockers.budgets_of(pod.shape)
        causes = " ".join(cause.get("message", "") for cause in refusal.details.get("causes", ()))
        budget = f"the budget {budgets[0].name}" if budgets else f"a new budget ({causes})"
        verdict = Verdict("budget", f"{budget} refuses to let the pod {pod} go", RELAX_BUDGET)
    else:
        reason = f"the pod {pod} could not be evicted: {str(refusal).rstrip('.')}"
        verdict = Verdict("eviction_failed", reason, "Mend what refuses the eviction.")
    if refusal.status in (401, 403) and "being terminated" not in str(refusal):
        drains.fail(drain, verdict, is_error=True)
    else:
        _held_up(drains, drain, verdict, is_stuck=is_stuck)


def _held_up(drains: Drains, drain: Drain, verdict: Verdict, *, is_stuck: bool) -> None:
    removal, now = drains.removal(drain), drains.writer.kube.now()
    if is_stuck:
        removal.refused = removal.refused or now
    if is_stuck and now - removal.refused >= drains.writer.options.max_pod_eviction_time:
        drains.fail(drain, verdict, is_error=False)
    else:
        drains.wait(drain, verdict.reason)
