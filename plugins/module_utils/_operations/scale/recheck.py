"""Checks terminations once more, against a fresh reading of their groups."""

from __future__ import annotations

from collections.abc import Iterable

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

    def blocker(self, termination: Termination) -> NodeDecision | None:
        """Why the instance may not be terminated after all."""
        group, planned = self._groups.get(termination.group), termination.instance
        for instance in group.observed.in_service if group else ():
            if group and instance.id == planned.id:
                # Only the full reading knows every weight.
                blocker = group.termination_blocker(msgspec.structs.replace(instance, weight=planned.weight))
                return None if blocker and termination.is_replaced and blocker.code in SIZE_RULES else blocker
        return LEAVING

    def note_termination(self, termination: Termination) -> None:
        group, instance = self._groups[termination.group], termination.instance
        if not termination.is_replaced:
            group.resize(instance.zone, -1, -instance.weight, is_working=instance.id in group.working)
