"""Holds the step limit in any minute, whichever passes that minute has."""

from __future__ import annotations

from collections.abc import Iterable

from ...._planner.plan import Drain
from ...._planner.reasons import NodeDecision
from ..context import PassContext
from .drains import waiting


class Steps:
    """A drain takes a step with its first eviction, or else with its termination."""

    def __init__(self, context: PassContext) -> None:
        self._context = context

    def blocker(self, drain: Drain) -> NodeDecision | None:
        context = self._context
        if not self._needs_one(drain):
            return None
        now, steps = context.clock.now(), {**context.plan.state.steps, **context.outcome.steps}
        is_full = (
            sum(abs(now - at) < context.options.timings.step for name, at in steps.items() if name != drain.node)
            >= context.plan.step
        )
        return waiting("it waits for its turn under the step limit") if is_full else None

    def take(self, drain: Drain) -> bool:
        """Returns whether the drain needed one."""
        if is_needed := self._needs_one(drain):
            self._context.outcome.steps[drain.node] = self._context.clock.now()
        return is_needed

    def give_back(self, drains: Iterable[Drain]) -> None:
        """For drains that have not begun after all."""
        for drain in drains:
            del self._context.outcome.steps[drain.node]

    def _needs_one(self, drain: Drain) -> bool:
        return drain.takes_a_step and not self._context.outcome.evictions[drain.node]
