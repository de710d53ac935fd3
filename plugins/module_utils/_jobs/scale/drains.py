"""The drains that a pass has under way: what is left on each node, and how each drain ends."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from ..._kube.draining import set_marks
from ..._kube.pods import PodReader
from ..._scaling.down.blockers import is_gone
from ..._scaling.down.removals import came_back
from ..._scaling.down.replicas import Replicas
from ..._scaling.down.taints import Marks
from ..._scaling.down.verdicts import Drain, Verdict
from ..._scaling.model.pods import Pod
from ..._scaling.model.state import Removal
from .writer import Writer

# Listing one node's pods can cost the server nearly as much as listing all.
_FEW_NODES = 2


class Drains:
    """Corrects the plan as it goes, so that at any moment it says what has really happened."""

    def __init__(self, writer: Writer) -> None:
        self.writer, self._plan, self._kube = writer, writer.plan, writer.kube
        self.active = list(writer.plan.drains)
        self.planned = {drain: drain.evictions for drain in self.active}
        # As of the last look at all pods.
        self.replicas = Replicas((), 0)
        for drain in self.active:
            drain.evictions = {}
            self.wait(drain, "it is closed to new pods")

    def removal(self, drain: Drain) -> Removal:
        return self._plan.state.removals[drain.node]

    def look(self, drains: list[Drain]) -> dict[Drain, list[Pod]]:
        """What has yet to leave each node. A node is reopened if it has a pod that the plan did not reckon with."""
        reader, on_node, remaining = PodReader(self._kube), defaultdict(list), {}
        due = {pod.workload for drain in drains for pod in self.planned[drain] if pod not in drain.evictions}
        several = due and due & self._plan.blockers.replicas.several
        nodes = [""] if several or len(drains) > _FEW_NODES else [drain.node for drain in drains]
        found = [pod for node in nodes for pod in reader.read(node)]
        if several:
            self.replicas = Replicas(found, self._plan.fleet.policy.expendable_pods_priority_cutoff, several)
        for pod in found:
            on_node[pod.node].append(pod)
        for drain in list(drains):
            pods = [pod for pod in on_node[drain.node] if pod.state == "bound" and not is_gone(pod, self._kube.now())]
            planned = {pod.uid for pod in self.planned[drain]}
            newcomers = [pod for pod in pods if not (pod.uid in planned or pod.deleted or pod.shape.daemon)]
            removal = self.removal(drain)
            self._plan.state.pinned += came_back(removal, newcomers)
            removal.pods = removal.pods or {pod.uid: pod.workload for pod in pods if not pod.shape.daemon}
            if objection := self._plan.blockers.immovable(pods):
                self.reopen(drain, objection)
            elif newcomers:
                reason = f"the pod {newcomers[0]} arrived as it was closed"
                self.reopen(drain, Verdict("changed", reason, "Wait for the next pass."))
            else:
                remaining[drain] = [pod for pod in pods if pod.uid in planned or (pod.deleted and pod.shape.evicted)]
        return remaining

    def wait(self, drain: Drain, reason: str) -> None:
        self._plan.verdicts[drain.node] = Verdict("draining", reason, "Wait for the next pass.", "drain")

    def end(self, drain: Drain, verdict: Verdict) -> None:
        self.active.remove(drain)
        self._plan.verdicts[drain.node] = verdict

    def fail(self, drain: Drain, verdict: Verdict, *, is_error: bool) -> None:
        """The node then rests for `scale_down_delay_after_failure`."""
        self._plan.state.failed_drains[drain.node] = (self._kube.now(), verdict.reason)
        told = self.writer.errors if is_error else self._plan.warnings
        told.append(f"The node {drain.node} was reopened: {verdict.reason}.")
        self.reopen(drain, verdict)

    def reopen(self, drain: Drain, verdict: Verdict) -> None:
        del self._plan.state.removals[drain.node]
        self.writer.commit()
        set_marks(self._kube, drain.node, Marks())
        self.end(drain, replace(verdict, action="reopen"))
