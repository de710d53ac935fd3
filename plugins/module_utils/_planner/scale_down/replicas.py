"""Keeps one replica of each workload ready, and all but one member of a StatefulSet, with or without a budget."""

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
        # By workload: how many pods it should have, the UIDs of the ready ones, and how many are terminating.
        self._wanted, self._ending = Counter[str](), Counter[str]()
        self._ready: dict[str, set[str]] = defaultdict(set)
        self._workloads: dict[PodClass, str] = {}
        for pod_class, alike in by_class.items():
            is_service = pod_class.owner_kind and not (pod_class.daemon or pod_class.runs_to_completion)
            # No room is kept for the replacement of an expendable pod, so a drain could wait for it for ever.
            if is_service and pod_class.priority >= expendable_below:
                self._workloads[pod_class] = workload = alike[0].workload
                live = [pod for pod in alike if not pod.deleted]
                self._wanted[workload] += len(alike if pod_class.is_replaced_once_gone else live)
                self._ending[workload] += len(alike) - len(live)
                self._ready[workload].update(pod.uid for pod in live if pod.ready and pod.state == "bound")
        self.replicated = {workload for workload, count in self._wanted.items() if count > 1}.union(replicated)

    def is_member(self, pod: Pod) -> bool:
        """Of a StatefulSet."""
        return pod.pod_class.owner_kind == "StatefulSet" and pod.pod_class in self._workloads

    def depends_on_controller(self, pod: Pod) -> bool:
        """Whether it matters that a replica may be missing altogether, as when a webhook or a quota refuses it."""
        return self.is_member(pod) or (pod.pod_class in self._workloads and pod.workload not in self.replicated)

    def expect(self, workload: str, replicas: int) -> None:
        self._wanted[workload] = max(self._wanted[workload], replicas)
        if replicas > 1:
            self.replicated.add(workload)

    def blocker(self, pod: Pod) -> NodeDecision | None:
        workload = self._workloads.get(pod.pod_class, "")
        if workload not in self.replicated or pod.deleted:
            return None
        ready = self._ready[workload]
        if len(ready) == 1 and pod.uid in ready:
            reason = f"the pod {pod} is the only ready replica of {workload}"
            remedy = "Wait for another replica to become ready, or find out why none does."
            return NodeDecision(ReasonCode.LAST_READY_REPLICA, reason, remedy)
        # A member that is not ready serves nobody. It need not wait for others that may never be ready either.
        if self.is_member(pod) and (
            len(ready) < self._wanted[workload] if pod.uid in ready else self._ending[workload]
        ):
            reason = f"the pod {pod} waits for another member of {workload} to be ready"
            return NodeDecision(
                ReasonCode.STATEFUL_SET, reason, "Wait for that member, or find out why it is not ready."
            )
        return None

    def note_eviction(self, pod: Pod) -> None:
        self._ready[pod.workload].discard(pod.uid)
        self._ending[pod.workload] += 1
