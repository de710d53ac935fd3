"""Checks terminations once more, against a fresh reading of their groups."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy

from ..._libraries import msgspec
from ..._planner.cluster_state.planned_group import PlannedGroup
from ..._planner.plan import Termination
from ..._planner.reasons import LEAVING, SIZE_RULES, NodeDecision
from .context import PassContext


class FreshGroups:
    def __init__(self, context: PassContext, terminations: Iterable[Termination]) -> None:
        plan, state = context.plan, context.state()
        self._groups: dict[str, PlannedGroup] = {}
        for fresh in context.cloud.reread_groups({each.group for each in terminations}):
            planned = plan.groups[fresh.name]
            working = {each.id for each in fresh.in_service} & planned.working - state.ended_instances
            self._groups[fresh.name] = group = PlannedGroup(fresh, plan.policy, state)
            group.set_working(each for each in planned.observed.instances if each.id in working)
        self._in_service = {
            (name, each.id): each for name, group in self._groups.items() for each in group.observed.in_service
        }

    def blocker(self, termination: Termination, unanswered: Iterable[Termination] = ()) -> NodeDecision | None:
        """Why the instance may not be terminated after all, whichever of the `unanswered` ones take effect."""
        if (termination.group, termination.instance.id) not in self._in_service:
            return LEAVING
        instance, group = (
            self._in_service[termination.group, termination.instance.id],
            copy(self._groups[termination.group]),
        )
        group.zone_counts = group.zone_counts.copy()
        for other in unanswered:
            # At worst each lowers the group's size, but the other zones stay as full as they are.
            if other.group == termination.group:
                _shrink(group, other, nodes=int(other.instance.zone == instance.zone))
        # Only the full reading knows every weight.
        blocker = group.termination_blocker(msgspec.structs.replace(instance, weight=termination.instance.weight))
        return None if blocker and termination.is_replaced and blocker.code in SIZE_RULES else blocker

    def note_termination(self, termination: Termination) -> None:
        _shrink(self._groups[termination.group], termination, nodes=1)


def _shrink(group: PlannedGroup, termination: Termination, nodes: int) -> None:
    instance = termination.instance
    if not termination.is_replaced:
        group.resize(instance.zone, -nodes, -instance.weight, is_working=instance.id in group.working)
