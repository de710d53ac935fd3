"""Keeps one replica of each workload ready, whether or not it has a disruption budget."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

from ..._model.pods import Pod, PodClass
from ..reasons import NodeDecision, ReasonCode


class ReadyReplicas:
    def __init__(self, pods: Iterable[Pod], expendable_below: int, replicated: Iterable[str] = ()) -> None:
        """`replicated` workloads are known to have several replicas, even if one is being replaced just now."""
        by_class: dict[PodClass, list[Pod]] = defaultdict(list)
        for pod in pods:
            by_class[pod.pod_class].append(pod)
        counts: Counter[str] = Counter()
        self._ready: dict[str, set[str]] = defaultdict(set)
        for pod_class, alike in by_class.items():
            is_service = pod_class.owner_kind and not (pod_class.daemon or pod_class.runs_to_completion)
            # No room is kept for the replacement of an expendable pod, so a drain could wait for it for ever.
            if is_service and pod_class.priority >= expendable_below:
                live = [pod for pod in alike if not pod.deleted]
                counts[alike[0].workload] += len(alike if pod_class.is_replaced_once_gone else live)
                self._ready[alike[0].workload].update(pod.uid for pod in live if pod.ready and pod.state == "bound")
        self.replicated = {workload for workload, count in counts.items() if count > 1}.union(replicated)
        self._last = {uid for workload in self.replicated if len(ready := self._ready[workload]) == 1 for uid in ready}

    def blocker(self, pod: Pod) -> NodeDecision | None:
        if pod.uid not in self._last:
            return None
        reason = f"the pod {pod} is the only ready replica of {pod.workload}"
        remedy = "Wait for another replica to become ready, or find out why none does."
        return NodeDecision(ReasonCode.LAST_READY_REPLICA, reason, remedy)

    def note_eviction(self, pod: Pod) -> None:
        ready = self._ready[pod.workload]
        ready.discard(pod.uid)
        if len(ready) == 1 and pod.workload in self.replicated:
            self._last |= ready
