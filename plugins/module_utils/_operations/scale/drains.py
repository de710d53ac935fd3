"""Keeps track of the drains that a pass has under way: what is left on each node, and how each drain ends."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any

from ..._libraries import msgspec
from ..._model.nodes import Marks
from ..._model.pods import Pod
from ..._model.state import Removal
from ..._planner.plan import Drain
from ..._planner.reasons import Action, NodeDecision, ReasonCode
from ..._planner.scale_down.earlier_removals import came_back
from ..._planner.scale_down.eviction_rules import EvictionRules, is_gone
from ..._planner.scale_down.replicas import ReadyReplicas
from .context import PassContext
from .steer import Steerer

# Listing one node's pods can cost the API server nearly as much as listing all pods.
_FEW_NODES = 2


class Drains:
    def __init__(self, context: PassContext) -> None:
        self.context, self._plan, self._outcome = context, context.plan, context.outcome
        self.active = list(context.plan.drains)
        self.rules = EvictionRules(self._plan.snapshot, self._plan.policy, self._plan.state.pinned)
        self.steerer = Steerer(context, self.rules)
        # As of the last read of all pods.
        self.replicas = ReadyReplicas((), 0)
        for drain in self.active:
            self._outcome.evictions[drain.node] = []
            self.wait(drain, "it is tainted, so that it gets no new pods")

    def removal(self, drain: Drain) -> Removal:
        """How far the drain has come."""
        return self._outcome.removals.get(drain.node) or self._plan.state.removals[drain.node]

    def note(self, drain: Drain, **progress: Any) -> Removal:
        """Records progress. The keywords are fields of `Removal`."""
        self._outcome.removals[drain.node] = removal = msgspec.structs.replace(self.removal(drain), **progress)
        return removal

    def read_remaining(self, drains: list[Drain]) -> dict[Drain, list[Pod]]:
        """Reads the pods that have yet to leave each node. A node with an unexpected pod is reopened."""
        by_node, remaining = self._read_pods(drains), {}
        now = self.context.clock.now()
        for drain in list(drains):
            pods = [pod for pod in by_node[drain.node] if pod.state == "bound" and not is_gone(pod, now)]
            planned = {each.pod.uid for each in drain.evictions}
            new = [pod for pod in pods if not (pod.uid in planned or pod.deleted or pod.pod_class.daemon)]
            self._outcome.pinned += came_back(self.removal(drain), new)
            if not self.removal(drain).pods:
                self.note(drain, pods={pod.uid: pod.workload for pod in pods if not pod.pod_class.daemon})
            if blocker := self.rules.blocker(pods):
                self.reopen(drain, blocker)
            elif new:
                reason = f"the pod {new[0]} arrived as it was tainted"
                self.reopen(drain, NodeDecision(ReasonCode.CHANGED, reason, "Wait for the next pass."))
            else:
                remaining[drain] = [
                    pod for pod in pods if pod.uid in planned or (pod.deleted and pod.pod_class.evicted)
                ]
        return remaining

    def wait(self, drain: Drain, reason: str) -> None:
        """Notes what the drain waits for, in case the pass ends first."""
        self._outcome.decisions[drain.node] = NodeDecision(
            ReasonCode.DRAINING, reason, "Wait for the next pass.", Action.DRAIN
        )

    def end(self, drain: Drain, decision: NodeDecision) -> None:
        self.active.remove(drain)
        self._outcome.decisions[drain.node] = decision

    def fail(self, drain: Drain, decision: NodeDecision, *, is_error: bool) -> None:
        """Reopens the node, and keeps it from another drain for `scale_down_delay_after_failure`."""
        self._outcome.failed_drains[drain.node] = (self.context.clock.now(), decision.reason)
        messages = self._outcome.errors if is_error else self._outcome.warnings
        messages.append(f"The node {drain.node} was reopened: {decision.reason}.")
        self.reopen(drain, decision)

    def reopen(self, drain: Drain, decision: NodeDecision) -> None:
        self._outcome.removals[drain.node] = None
        self.set_marks(drain, Marks())
        self.end(drain, replace(decision, action=Action.REOPEN))

    def set_marks(self, drain: Drain, marks: Marks) -> None:
        self.context.save()
        for error in self.context.cluster.set_marks({drain.node: marks}).values():
            raise error

    def _read_pods(self, drains: list[Drain]) -> dict[str, list[Pod]]:
        """Reads the nodes' pods. If a replica is due for eviction it reads all pods, to count the ready replicas."""
        due = {
            each.pod.workload
            for drain in drains
            for each in set(drain.evictions).difference(self._outcome.evictions[drain.node])
        }
        replicated = due and due & self.rules.replicas.replicated
        nodes = [""] if replicated or len(drains) > _FEW_NODES else [drain.node for drain in drains]
        pods, by_node = [pod for node in nodes for pod in self.context.cluster.read_pods(node)], defaultdict(list)
        if replicated:
            self.replicas = ReadyReplicas(pods, self._plan.policy.expendable_pods_priority_cutoff, replicated)
        for pod in pods:
            by_node[pod.node].append(pod)
        return by_node
