"""Checks terminations against a fresh reading of their groups and of the cluster, and a last look at each node."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from functools import cached_property

from ...._libraries import msgspec
from ...._model.nodes import Node
from ...._model.pods import Pod
from ...._planner.cluster_state.planned_group import PlannedGroup
from ...._planner.plan import Drain, Termination
from ...._planner.reasons import LEAVING, SIZE_RULES, NodeDecision, ReasonCode
from ...._planner.scale_down.eviction_rules import binding_blockers
from ...._planner.scale_down.failed_launches import node_of
from ..context import PassContext
from .drains import cluster_blocker, node_blocker, pod_blocker, pods_left, reopening, waiting
from .purchases import read_true_sizes


class TerminationCheck:
    def __init__(self, context: PassContext, terminations: Iterable[Termination]) -> None:
        self._context, self._began, plan = context, context.clock.now(), context.plan
        found = read_true_sizes(context, {each.group for each in terminations})
        self._doubts, state = {name: each.doubt for name, each in found.items()}, context.state()
        self._groups: dict[str, PlannedGroup] = {}
        for name, fresh in found.items():
            planned = plan.groups[name]
            working = {each.id for each in fresh.group.in_service} & planned.working - state.ended_instances
            self._groups[name] = group = PlannedGroup(fresh.group, plan.policy, state)
            group.set_working(each for each in planned.observed.instances if each.id in working)
        self._in_service = {
            (name, each.id): each for name, group in self._groups.items() for each in group.observed.in_service
        }
        # The requests that have been sent on its word, and may or may not take effect.
        self.unanswered: list[Termination] = []

    def group_blocker(self, termination: Termination) -> NodeDecision | None:
        """Why the group may not lose the instance, whichever of the unanswered terminations take effect."""
        if (termination.group, termination.instance.id) not in self._in_service:
            return LEAVING
        if doubt := self._doubts[termination.group]:
            return waiting(f"it waits for the group {termination.group}, since {doubt}")
        if not termination.is_replaced and self._awaits_a_zone(termination.group):
            return waiting("it waits for its group's replacement instance, whose zone is not known yet")
        others = (each for each in self.unanswered if each.group == termination.group and not each.is_replaced)
        if termination.is_replaced and self._groups[termination.group].observed.rebalancer and any(others):
            return waiting("it waits for another termination, which it must not overtake")
        instance = self._in_service[termination.group, termination.instance.id]
        group = copy(self._groups[termination.group])
        group.zone_counts = group.zone_counts.copy()
        for other in self.unanswered:
            # At worst each lowers the group's size, but the other zones stay as full as they are.
            if other.group == termination.group:
                _shrink(group, other, nodes=int(other.instance.zone == instance.zone))
        # Only the full reading knows every weight.
        blocker = group.termination_blocker(msgspec.structs.replace(instance, weight=termination.instance.weight))
        return None if blocker and termination.is_replaced and blocker.code in SIZE_RULES else blocker

    def node_blocker(self, termination: Termination, drain: Drain | None) -> NodeDecision | None:
        """Whether anything runs on the instance, or is about to."""
        context, instance_id = self._context, termination.instance.id
        if not drain:
            node = node_of(instance_id, context.plan.snapshot.addresses[instance_id], context.cluster.read_nodes())
            return NodeDecision(ReasonCode.CHANGED, f"it has joined as {node.name}") if node else None
        if drain.holdout:
            return reopening(drain.holdout)
        # In this order, a pod that is bound meanwhile shows in one reading or the other.
        if blocker := cluster_blocker(context, drain, self._nodes) or reopening(self._binding.get(drain.node)):
            return blocker
        if blocker := node_blocker(context, drain, context.cluster.read_node(drain.node)):
            return blocker
        pods = context.cluster.read_pods(drain.node)
        left = (waiting(f"the pod {pod} has yet to leave it") for pod in pods_left(context, drain, pods))
        return pod_blocker(context, drain, pods) or next(left, None)

    def why_stale(self) -> NodeDecision | None:
        is_stale = self._context.clock.now() - self._began > self._context.options.timings.check_lasts
        return waiting("it is about to be terminated") if is_stale else None

    def note_termination(self, termination: Termination) -> None:
        self.unanswered.remove(termination)
        _shrink(self._groups[termination.group], termination, nodes=1)

    def _awaits_a_zone(self, name: str) -> bool:
        """The cloud picks the zone of a replacement. Until a reading is sure to show it, the fullest is unknown."""
        group, changes = self._groups[name].observed, self._context.size(name).changes
        return (
            bool(group.rebalancer)
            and len(group.zones) > 1
            and any(each.terminated and not each.units for each in changes)
        )

    @cached_property
    def _nodes(self) -> list[Node]:
        return self._context.cluster.read_nodes()

    @cached_property
    def _binding(self) -> dict[str, NodeDecision]:
        """One reading serves all nodes, since the scheduler chooses none of them once it is tainted."""
        cluster = self._context.cluster
        pods: list[Pod] = cluster.read_unbound_pods()
        return binding_blockers(self._nodes, pods, cluster.read_volumes(pods))


def _shrink(group: PlannedGroup, termination: Termination, nodes: int) -> None:
    instance = termination.instance
    if not termination.is_replaced:
        group.resize(instance.zone, -nodes, -instance.weight, is_working=instance.id in group.working)
