"""Terminates the instances that never joined the cluster."""

from __future__ import annotations

from ..._errors import ApiError
from ..._planner.reasons import NodeDecision
from .context import PassContext
from .gate.gate import Gate
from .gate.terminations import TerminationCheck

# The next pass sees to the rest.
_MOST = 20


def terminate_unjoined(context: PassContext, gate: Gate) -> None:
    outcome, check = context.outcome, TerminationCheck(context, context.plan.failed_launches)
    for termination in context.plan.failed_launches[:_MOST]:
        instance_id = termination.instance.id
        if check.why_stale() or isinstance(answer := gate.terminate(check, termination, None), NodeDecision):
            continue
        try:
            gate.await_termination(check, termination, answer)
        except ApiError as error:
            what = "was not" if error.is_refusal else "may not be"
            outcome.errors.append(f"The instance {instance_id} never joined, and {what} terminated. {error}")
            if not error.is_final:  # the purchases need not wait for that
                break
        else:
            outcome.failed_launches.append(termination)
            outcome.ended[instance_id] = context.clock.now()
    context.save()
