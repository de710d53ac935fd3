"""Tells pods why they wait, and nodes what became of them, through Events."""

from __future__ import annotations

import zlib
from itertools import chain, zip_longest

from ..._errors import ApiError
from ..._planner.outcome import final_decisions
from ..._planner.plan import Plan
from ..._planner.reasons import Action
from ..._ports import Event
from .context import PassContext

# These bound a pass's calls, and the size of the state.
_MOST_IN_A_PASS, _MOST_REMEMBERED = 200, 10_000
_NODE_REASONS = {Action.REMOVE: "ScaleDown", Action.DRAIN: "ScaleDownStarted", Action.REOPEN: "ScaleDownCancelled"}


def record_events(context: PassContext) -> None:
    """Writes the Events. A failure is only a warning."""
    plan, outcome = context.plan, context.outcome
    decisions = final_decisions(plan, outcome).items()
    events = [
        Event(name, _NODE_REASONS[each.action], each.reason) for name, each in decisions if each.action in _NODE_REASONS
    ]
    pod_events, outcome.events_sent = _pod_events(plan)
    if outcome.events_sent != plan.state.events_sent:
        context.save()
    try:
        context.cluster.record_events(events + pod_events)
    except ApiError as error:
        outcome.warnings.append(f"Events were not recorded. {error}")


def _pod_events(plan: Plan) -> tuple[list[Event], dict[str, float]]:
    """Returns the Events that pending pods have not had yet, and what is to be remembered of all their Events."""
    now, repeat = plan.snapshot.now, plan.policy.timings.event_repeat
    # Workloads take turns, so that a large one cannot crowd the others out.
    turns = zip_longest(*([(pod, each.reason) for pod in each.pods if pod.uid] for each in plan.pending))
    current = {f"{zlib.crc32((pod.uid + why).encode()):x}": (pod, why) for pod, why in filter(None, chain(*turns))}
    sent = {key: at for key, at in plan.state.events_sent.items() if key in current and now - at < repeat}
    new = [key for key in current if key not in sent][: min(_MOST_IN_A_PASS, _MOST_REMEMBERED - len(sent))]
    events = [
        Event(pod, "NotTriggerScaleUp", f"No node is added for it: {why}") for pod, why in map(current.__getitem__, new)
    ]
    return events, sent | dict.fromkeys(new, now)
