"""What keeps a pod where it is, however much room there is elsewhere."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from ..._options.scale import Policy
from ..model.audiences import AudienceIndex
from ..model.labels import tolerates
from ..model.pods import Budget, Pod, Shape
from ..model.snapshot import Snapshot
from .replicas import Replicas
from .taints import CLOSED
from .verdicts import UNFINISHED, Verdict

_BUILT_IN_CONTROLLERS = ("ReplicaSet", "ReplicationController", "StatefulSet", "Job")
_ALLOW = "annotate it cluster-autoscaler.kubernetes.io/safe-to-evict=true"
RELAX_BUDGET = "Add replicas, mend the unhealthy ones, or relax the budget."
# A pod that outlasts its grace period by this much is held by a finalizer or a dead kubelet, and is not running.
_OVERDUE = 30
_PINNED = "pinned", "has its node's name in its template, so it would come straight back", "Remove nodeName there."
_UNFINISHED = UNFINISHED, "would lose its work if it were evicted", f"Wait for it to finish, or {_ALLOW}."


class Blockers:
    def __init__(self, snapshot: Snapshot, policy: Policy, came_back: Iterable[str] = ()) -> None:
        """`came_back` are the UIDs of pods that took an evicted one's place on a closed node."""
        self._snapshot, self._policy, self._came_back = snapshot, policy, set(came_back)
        rules = ((budget.audience, budget) for budget in snapshot.budgets)
        self.budgets_of = AudienceIndex(rules, snapshot.namespace_labels).concerning
        self._found: dict[Shape, tuple[str, str, str] | None] = {}

    def immovable(self, pods: Iterable[Pod]) -> Verdict | None:
        """Names the first such pod, and some others. One that will finish by itself comes last."""
        found = [(pod, why) for pod in pods if not pod.deleted and pod.state == "bound" and (why := self._why(pod))]
        if not found:
            return None
        found.sort(key=lambda pair: pair[1] is _UNFINISHED)
        pod, (code, reason, remedy) = found[0]
        others = ", ".join(str(other) for other, why in found[1:6]) + (", ..." if len(found) > 6 else "")
        return Verdict(code, f"the pod {pod} {reason}" + (f" (also in the way: {others})" if others else ""), remedy)

    def last_ready_replica(self, pods: Iterable[Pod]) -> Verdict | None:
        return next(filter(None, map(self.replicas.objection, pods)), None)

    def over_budget(self, pods: Iterable[Pod], spent: Counter[Budget]) -> Verdict | None:
        """One disruption is enough to begin with, since the drain retries as replacements become ready."""
        for pod in pods:
            for budget in self.budgets_of(pod.shape) if pod.shape.evicted and not pod.deleted else ():
                if budget.allowed < 1:
                    reason = f"the budget {budget.name} allows no disruption of the pod {pod}"
                    return Verdict("budget", reason, RELAX_BUDGET)
                if spent[budget] >= budget.allowed:
                    reason = f"other drains are using up the budget {budget.name}"
                    return Verdict("budget_in_use", reason, "Wait for them, or relax the budget.")
        return None

    def is_only_replica(self, pod: Pod) -> bool:
        return self._bound[pod.workload] == 1

    def _why(self, pod: Pod) -> tuple[str, str, str] | None:
        shape = pod.shape
        if shape not in self._found:
            self._found[shape] = self._firm_rule(shape) or self._default_rule(shape) or self._job_rule(shape)
        if (pod.pinned or pod.uid in self._came_back) and not shape.daemon and not self._found[shape]:
            return _PINNED
        if self._policy.skip_nodes_with_single_replicas and self.is_only_replica(pod):
            return self._found[shape] or ("single_replica", "is its workload's only pod", "Add a replica.")
        return self._found[shape]

    def _firm_rule(self, shape: Shape) -> tuple[str, str, str] | None:
        if shape.protected_by:
            return (
                "protected",
                f"is annotated {shape.protected_by}",
                "Remove the annotation, or wait for the pod's end.",
            )
        if shape.evicted and len(budgets := self.budgets_of(shape)) > 1:
            names = " and ".join(budget.name for budget in budgets)
            return "overlapping_budgets", f"is under {names}, so the API refuses to evict it", "Keep one budget for it."
        if shape.daemon:
            return None
        if shape.unmodelled or shape.custom_scheduler:
            what = shape.unmodelled or f"the scheduler {shape.custom_scheduler}"
            return "unmodelled", f"uses {what}, which nodefit does not model", "Drain the node yourself."
        if tolerates(shape.tolerations, CLOSED):
            reason = "tolerates every taint, so its replacement would land on the node again"
            return "tolerates_all", reason, "Give its tolerations keys."
        return None

    def _default_rule(self, shape: Shape) -> tuple[str, str, str] | None:
        policy = self._policy
        if shape.daemon or shape.safe_to_evict or shape.priority < policy.expendable_pods_priority_cutoff:
            return None
        if not shape.owner_kind:
            return "no_controller", "has no controller to replace it", f"Give it one, or {_ALLOW}."
        if policy.skip_nodes_with_custom_controller_pods and shape.owner_kind not in _BUILT_IN_CONTROLLERS:
            reason = f"belongs to a {shape.owner_kind}, which may not replace it"
            return "custom_controller", reason, f"If it does, {_ALLOW}."
        if policy.skip_nodes_with_system_pods and shape.namespace == "kube-system" and not self.budgets_of(shape):
            return "system_pod", "is in kube-system and has no budget", f"Give it a PodDisruptionBudget, or {_ALLOW}."
        if policy.skip_nodes_with_local_storage and shape.local_volumes:
            names = ",".join(shape.local_volumes)
            remedy = (
                f"If it may be lost, annotate it cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes={names}."
            )
            return "local_storage", f"keeps data on the node, in the volume {names}", remedy
        return None

    def _job_rule(self, shape: Shape) -> tuple[str, str, str] | None:
        finishes = (shape.runs_to_completion or shape.owner_kind == "Job") and not (shape.daemon or shape.safe_to_evict)
        return _UNFINISHED if finishes and self._policy.skip_nodes_with_jobs else None

    @cached_property
    def replicas(self) -> Replicas:
        return Replicas(self._snapshot.pods, self._policy.expendable_pods_priority_cutoff)

    @cached_property
    def _bound(self) -> Counter[str]:
        pods = self._snapshot.pods
        return Counter(pod.workload for pod in pods if pod.state == "bound" and not (pod.deleted or pod.shape.daemon))


def is_gone(pod: Pod, now: float) -> bool:
    return bool(pod.deleted) and now > pod.deleted + _OVERDUE
