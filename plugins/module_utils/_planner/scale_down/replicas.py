"""Keeps one replica of each workload ready, and all but one member of a StatefulSet, with or without a budget."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from ..._model.pods import Pod, PodClass
from ..reasons import NodeDecision, ReasonCode


class ReadyReplicas:
    def __init__(self, pods: Iterable[Pod], expendable_below: int, wanted: Mapping[str, int]) -> None:
        """A workload counts as having at least its `wanted` replicas, even if some do not exist just now."""
        by_class: dict[PodClass, list[Pod]] = defaultdict(list)
        for pod in pods:
            by_class[pod.pod_class].append(pod)
        # By workload: how many pods it should have, the UIDs of the ready ones, and how many are terminating.
        self.wanted, self._ending = Counter[str](), Counter[str]()
        self._ready: dict[str, set[str]] = defaultdict(set)
        self._workloads: dict[PodClass, str] = {}
        for pod_class, alike in by_class.items():
            is_service = pod_class.owner_kind and not (pod_class.daemon or pod_class.runs_to_completion)
            # No room is kept for an expendable pod's replacement, and a placeholder's may never run.
            if is_service and (pod_class.priority >= expendable_below or pod_class.owner_kind == "StatefulSet"):
                self._workloads[pod_class] = workload = alike[0].workload
                live = [pod for pod in alike if not pod.deleted]
                self.wanted[workload] += len(alike if pod_class.is_replaced_once_gone else live)
                self._ending[workload] += len(alike) - len(live)
                self._ready[workload].update(pod.uid for pod in live if pod.ready and pod.state == "bound")
        self.wanted |= Counter(wanted)
        self.replicated = {workload for workload, count in self.wanted.items() if count > 1}

    def is_member(self, pod: Pod) -> bool:
        """Of a StatefulSet."""
        return pod.pod_class.owner_kind == "StatefulSet" and pod.pod_class in self._workloads

    def blocker(self, pod: Pod) -> NodeDecision | None:
        workload = self._workloads.get(pod.pod_class, "")
        if workload not in self.replicated or pod.deleted:
            return None
        ready = self._ready[workload]
        if len(ready) == 1 and pod.uid in ready:
            reason = f"the pod {pod} is the only ready replica of {workload}"
            remedy = "Wait for another replica to become ready, or find out why none does."
            return NodeDecision(ReasonCode.LAST_READY_REPLICA, reason, remedy)
        # If no member is ready at all, none is waited for. It may never be.
        is_another_down = len(ready - {pod.uid}) < self.wanted[workload] - 1 if ready else self._ending[workload]
        if self.is_member(pod) and is_another_down:
            reason = f"the pod {pod} waits for another member of {workload} to be ready"
            return NodeDecision(
                ReasonCode.STATEFUL_SET, reason, "Wait for that member, or find out why it is not ready."
            )
        return None

    def note_eviction(self, pod: Pod) -> None:
        self._ready[pod.workload].discard(pod.uid)
        self._ending[pod.workload] += 1
