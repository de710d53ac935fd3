"""Keeps track of the drains that a pass has under way: what is left on each node, and how each drain ends."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..._libraries import msgspec
from ..._model.nodes import Marks
from ..._model.pods import Pod
from ..._model.state import Removal, Retry
from ..._planner.life_cycles.removals import came_back
from ..._planner.plan import Drain
from ..._planner.reasons import Action, NodeDecision
from ..._planner.scale_down.eviction_rules import is_gone
from .context import PassContext
from .gate.drains import newcomers, pod_blocker, pods_left, waiting
from .gate.evictions import EvictionCheck
from .gate.gate import Gate
from .steer import Steerer

# Listing one node's pods can cost the API server nearly as much as listing all pods.
_FEW_NODES = 2


class Drains:
    def __init__(self, context: PassContext, gate: Gate) -> None:
        self.context, self.gate, self._plan, self._outcome = context, gate, context.plan, context.outcome
        self.active, self.steerer = list(context.plan.drains), Steerer(context, gate)
        # The reading of this round, if it has one that can serve for evictions.
        self.check: EvictionCheck | None = None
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
        for drain in drains:
            pods = by_node[drain.node]
            self._note_late_evictions(drain, pods)
            self._outcome.pinned += came_back(self.removal(drain), newcomers(drain, pods))
            if not self.removal(drain).pods:
                present = (
                    pod for pod in pods if pod.state == "bound" and not is_gone(pod, now, self._plan.policy.timings)
                )
                self.note(drain, pods={pod.uid: pod.workload for pod in present if not pod.pod_class.daemon})
            if blocker := pod_blocker(self.context, drain, pods) or (self.check and self.check.stranded(drain)):
                self.reopen(drain, blocker)
            elif drain.holdout and all(pod.deleted for pod in pods_left(self.context, drain, pods)):
                self.reopen(drain, drain.holdout)
            else:
                remaining[drain] = pods_left(self.context, drain, pods)
        return remaining

    def wait(self, drain: Drain, reason: str) -> None:
        """Notes what the drain waits for, in case the pass ends first."""
        self._outcome.decisions[drain.node] = waiting(reason)

    def wait_emptied(self, drain: Drain, rest: str) -> None:
        self.wait(drain, f"{'it is drained' if self.removal(drain).pods else 'it is empty'}, and {rest}")

    def end(self, drain: Drain, decision: NodeDecision) -> None:
        self.active.remove(drain)
        self._outcome.decisions[drain.node] = decision

    def fail(self, drain: Drain, decision: NodeDecision, *, is_error: bool) -> None:
        """Reopens the node, and keeps it from another drain for `scale_down_delay_after_failure`."""
        self.context.note_failure(Retry("drain", decision.reason, node=drain.node))
        messages = self._outcome.errors if is_error else self._outcome.warnings
        messages.append(f"The node {drain.node} was reopened: {decision.reason}.")
        self.reopen(drain, decision)

    def reopen(self, drain: Drain, decision: NodeDecision) -> None:
        self._outcome.removals[drain.node] = None
        self.set_marks(drain, Marks())
        self.end(drain, replace(decision, action=Action.REOPEN))

    def set_marks(self, drain: Drain, marks: Marks) -> None:
        self.context.save()
        for error in self.context.set_marks({drain.node: marks}).values():
            raise error

    def _note_late_evictions(self, drain: Drain, pods: list[Pod]) -> None:
        """Those that got no answer, and have taken effect."""
        running, evicted = {pod.uid for pod in pods if not pod.deleted}, self._outcome.evictions[drain.node]
        unanswered = (each for each in drain.evictions if each in self._outcome.unanswered and each not in evicted)
        evicted += [each for each in unanswered if each.pod.uid not in running]

    def _needs_room(self, drain: Drain) -> bool:
        """Whether a pod is yet to be evicted, or its replacement is yet to be made."""
        is_due = len(drain.evictions) > len(self._outcome.evictions[drain.node])
        return is_due or (drain.node in self._with_late_replacements and not self.removal(drain).entered)

    @cached_property
    def _with_late_replacements(self) -> set[str]:
        pods = (pod for pod in self._plan.snapshot.pods if pod.node in self._plan.state.removals)
        return {pod.node for pod in pods if pod.pod_class.is_replaced_once_gone}

    def _read_pods(self, drains: list[Drain]) -> dict[str, list[Pod]]:
        """Evictions and their room need a reading of the whole cluster, so then one serves for all."""
        context, by_node = self.context, defaultdict(list)
        self.check = EvictionCheck(context) if any(map(self._needs_room, drains)) else None
        if self.check:
            return self.check.pods_on
        nodes = [""] if len(drains) > _FEW_NODES else [drain.node for drain in drains]
        for pod in (pod for node in nodes for pod in context.cluster.read_pods(node)):
            by_node[pod.node].append(pod)
        return by_node
