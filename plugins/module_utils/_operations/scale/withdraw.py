"""Withdraws unwanted orders, and later lifts the scale-in protection that this took."""

from __future__ import annotations

from ..._errors import ApiError
from ..._model.state import Protection, Retry
from ..._planner.sizes import unanswered_terminations
from .context import PassContext
from .gate.gate import Gate


def withdraw_orders(context: PassContext, gate: Gate) -> None:
    """A failure is only a warning, since the order does no harm until the cloud can fill it."""
    for name, size in context.plan.withdrawals.items():
        try:
            if gate.withdraw(name, size):
                context.outcome.withdrawals[name] = size
        except ApiError as error:
            context.note_failure(Retry("withdrawal", str(error), name))
            context.outcome.warnings.append(f"The unfilled order of the group {name} is not withdrawn. {error}")
        context.save()


def lift_protections(context: PassContext, gate: Gate) -> None:
    """By then no request is under way. The record stays as long again, until no reading shows the protection."""
    plan, outcome, now = context.plan, context.outcome, context.clock.now()
    # Only an instance in service can lose its protection, and a termination may have been lost.
    may_stay = unanswered_terminations(context.state())
    for name, known in plan.state.known_groups.items():
        protection = known.protection
        if not protection or plan.paused or now - protection.at < context.options.timings.shows_within:
            continue
        if protection.is_lifted or not protection.instances:
            outcome.protections[name] = None
        elif name in plan.groups and may_stay.isdisjoint(protection.instances):
            in_service = {each.id for each in plan.groups[name].observed.in_service}
            try:
                gate.lift_protection(name, [each for each in protection.instances if each in in_service])
            except ApiError as error:
                outcome.warnings.append(f"The instances of {name} are still protected from scale-in. {error}")
            else:
                outcome.protections[name] = Protection(context.clock.now(), protection.instances, is_lifted=True)
