"""Tells pods why they wait, and nodes what became of them, through Events."""

from __future__ import annotations

import zlib
from functools import partial
from itertools import chain, zip_longest

from ..._kube.client import KubeError
from ..._kube.events import record
from ..._scaling.model.pods import Pod
from ..._threads import concurrently
from .writer import Writer

# The API server drops an Event after an hour.
_REPEAT_AFTER = 50 * 60
_MOST_IN_A_PASS, _MOST_REMEMBERED = 200, 10_000
_NODE_REASONS = {"remove": "ScaleDown", "drain": "ScaleDownStarted", "reopen": "ScaleDownCancelled"}


def announce(writer: Writer) -> None:
    """Events are a courtesy, so a failure to write them is only a warning. They come last of all."""
    plan, kube, told = writer.plan, writer.kube, writer.plan.state.explained
    events = [
        partial(record, kube, {"kind": "Node", "name": name, "uid": name}, _NODE_REASONS[each.action], each.reason)
        for name, each in plan.verdicts.items()
        if each.action != "keep"
    ]
    for pod, reason in _newly_explained(writer):
        subject = {"kind": "Pod", "namespace": pod.shape.namespace, "name": pod.name, "uid": pod.uid}
        events.append(partial(record, kube, subject, "NotTriggerScaleUp", f"No node is added for it: {reason}"))
    if plan.state.explained != told:
        writer.commit()
    try:
        concurrently(lambda event: event(), events)
    except KubeError as error:
        plan.warnings.append(f"Events were not recorded. {error}")


def _newly_explained(writer: Writer) -> list[tuple[Pod, str]]:
    """Each pod hears each reason once. Workloads take turns, so that a large one cannot crowd the others out."""
    state, now = writer.plan.state, writer.plan.snapshot.now
    turns = zip_longest(*([(pod, each.reason) for pod in each.pods if pod.uid] for each in writer.plan.waiting))
    current = {
        f"{zlib.crc32((pod.uid + reason).encode()):x}": (pod, reason) for pod, reason in filter(None, chain(*turns))
    }
    state.explained = {key: at for key, at in state.explained.items() if key in current and now - at < _REPEAT_AFTER}
    room = min(_MOST_IN_A_PASS, _MOST_REMEMBERED - len(state.explained))
    new = [key for key in current if key not in state.explained][:room]
    state.explained |= dict.fromkeys(new, now)
    return [current[key] for key in new]
