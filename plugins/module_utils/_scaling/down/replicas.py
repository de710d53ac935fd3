"""Keeps one replica of each workload ready, whether or not it has a disruption budget."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

from ..model.pods import Pod, Shape
from .verdicts import Verdict


class Replicas:
    """Pods below `cutoff` are expendable: no room is kept for their replacements, so none is waited for."""

    def __init__(self, pods: Iterable[Pod], cutoff: int, known: Iterable[str] = ()) -> None:
        """`known` workloads have several replicas, even if one is just now between its end and its replacement."""
        by_shape: dict[Shape, list[Pod]] = defaultdict(list)
        for pod in pods:
            by_shape[pod.shape].append(pod)
        counts: Counter[str] = Counter()
        self._ready: dict[str, set[str]] = defaultdict(set)
        for shape, alike in by_shape.items():
            if shape.owner_kind and not (shape.daemon or shape.runs_to_completion) and shape.priority >= cutoff:
                live = [pod for pod in alike if not pod.deleted]
                counts[alike[0].workload] += len(alike if shape.replaced_once_gone else live)
                self._ready[alike[0].workload].update(pod.uid for pod in live if pod.ready and pod.state == "bound")
        self.several = {workload for workload, count in counts.items() if count > 1}.union(known)
        self._last = {uid for workload in self.several if len(ready := self._ready[workload]) == 1 for uid in ready}

    def objection(self, pod: Pod) -> Verdict | None:
        if pod.uid not in self._last:
            return None
        reason = f"the pod {pod} is the only ready replica of {pod.workload}"
        return Verdict(
            "last_ready_replica", reason, "Wait for another replica to become ready, or find out why none does."
        )

    def evict(self, pod: Pod) -> None:
        """Counts the pod as gone."""
        ready = self._ready[pod.workload]
        ready.discard(pod.uid)
        if len(ready) == 1 and pod.workload in self.several:
            self._last |= ready
