"""Tells pods what they wait for and why they were evicted, and nodes what became of them, through Events."""

from __future__ import annotations

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain, zip_longest

from ..._errors import ApiError
from ..._model.pods import Pod
from ..._planner.outcome import final_decisions
from ..._planner.plan import AwaitedNode, Drain, Plan
from ..._planner.reasons import Action
from ..._ports import Event
from ..._text import some
from .context import PassContext

# These bound a pass's calls, and the size of the state.
_MOST_IN_A_PASS, _MOST_REMEMBERED = 200, 10_000
_NODE_REASONS = {Action.REMOVE: "ScaleDown", Action.DRAIN: "ScaleDownStarted", Action.REOPEN: "ScaleDownCancelled"}


def expect_events(context: PassContext) -> None:
    """Has the pass's first save remember them, so that they mostly take no save of their own."""
    context.outcome.events_sent = _unsent(context.plan, _for_waiting_pods(context.plan, context.plan.new_nodes))[1]


def record_events(context: PassContext) -> None:
    plan, outcome = context.plan, context.outcome
    expected = context.state().events_sent
    decisions = final_decisions(plan, outcome).items()
    events = [
        Event(name, _NODE_REASONS[each.action], each.reason) for name, each in decisions if each.action in _NODE_REASONS
    ]
    pod_events, outcome.events_sent = _unsent(plan, _for_waiting_pods(plan, outcome.new_nodes))
    if outcome.events_sent != expected:
        context.save()
    _record(context, events + pod_events)


def record_evictions(context: PassContext, evicted: Iterable[tuple[Drain, Pod]]) -> None:
    """They are not left to the end of the pass, which may never come."""
    events = [
        Event(pod, "ScaleDown", f"Evicted, since nodefit drains the node {drain.node}: {drain.decision.reason}")
        for drain, pod in evicted
    ]
    if events:
        _record(context, events)


def _record(context: PassContext, events: list[Event]) -> None:
    """A failure is only a warning."""
    try:
        context.cluster.record_events(events)
    except ApiError as error:
        if (warning := f"Events were not recorded. {error}") not in context.outcome.warnings:
            context.outcome.warnings.append(warning)


def _for_waiting_pods(plan: Plan, bought: Mapping[str, int]) -> dict[str, Event]:
    """By the key under which each is remembered."""
    workloads: dict[str, list[tuple[str, Event]]] = defaultdict(list)
    for each in plan.pending:
        for pod in (pod for pod in each.pods if pod.uid):
            event = Event(pod, "NotTriggerScaleUp", f"It stays pending: {each.reason}")
            workloads[pod.workload].append((pod.uid + each.reason, event))
    not_bought = Counter(plan.new_nodes) - Counter(bought)
    for pod, node in plan.awaiting.items():
        if pod.uid and (node.name or node.group not in not_bought):
            # Plans move pods between the nodes of a group, which is no news.
            key = f"{pod.uid} {node.group} {bool(node.failure)}"
            workloads[pod.workload].append((key, Event(pod, "TriggeredScaleUp", _coming(node))))
    # Workloads take turns, so that a large one cannot crowd the others out.
    turns = filter(None, chain(*zip_longest(*workloads.values())))
    return {f"{zlib.crc32(key.encode()):x}": event for key, event in turns}


def _coming(node: AwaitedNode) -> str:
    details = ", ".join(filter(None, (some(node.instance_types), node.name)))
    failure = f". The last try failed: {node.failure}" * bool(node.failure)
    return f"A new node of the group {node.group} ({details}) is on its way for it{failure}"


def _unsent(plan: Plan, current: dict[str, Event]) -> tuple[list[Event], dict[str, float]]:
    """Returns the Events that pods have not had yet, and what is to be remembered of all their Events."""
    now, repeat = plan.snapshot.now, plan.policy.timings.event_repeat
    sent = {key: at for key, at in plan.state.events_sent.items() if key in current and now - at < repeat}
    new = [key for key in current if key not in sent][: min(_MOST_IN_A_PASS, _MOST_REMEMBERED - len(sent))]
    return [current[key] for key in new], sent | dict.fromkeys(new, now)
