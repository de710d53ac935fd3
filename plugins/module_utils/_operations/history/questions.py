"""Answers from a history: what passes said about a node or a pod, and what they changed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial

from ..._planner.reasons import Action, ReasonCode
from ..._text import counted, some
from .files import read_history
from .format import Record

# Each thing that a pass says is about a subject. It is given the pass before, and the pass.
Question = Callable[[Record, Record], Iterator[tuple[str, str]]]

_VERBS = {
    Action.KEEP.value: ("stays", "would stay"),
    Action.DRAIN.value: ("is draining", "would be drained"),
    Action.REMOVE.value: ("was removed", "would be removed"),
    Action.REOPEN.value: ("was reopened", "would be reopened"),
}
# A pause in the passes is reported if it is this long, and three times as long as the one before.
_GAP = 5 * 60


@dataclass
class Entry:
    """What consecutive passes have said about a subject."""

    start: float
    end: float
    subject: str
    text: str


def ask(folder: str, question: Question, warnings: list[str]) -> list[Entry]:
    entries: list[Entry] = []
    current: dict[tuple[str, str], Entry] = {}
    last, interval = None, math.inf
    for __, record in read_history(folder, warnings):
        if last and record.at - last.at > max(_GAP, 3 * interval):
            entries.append(Entry(last.at, record.at, "", "no pass was recorded"))
        earlier, current = current, {}
        for said in question(last or record, record):
            if said not in earlier:
                entries.append(Entry(record.at, record.at, *said))
            current[said] = earlier.get(said) or entries[-1]
            current[said].end = record.at
        last, interval = record, record.at - last.at if last else interval
    return entries


def about_node(pattern: str) -> Question:
    return partial(_about_node, pattern)


def about_pod(pattern: str) -> Question:
    """The pattern may name a workload. It need not name the namespace."""
    return partial(_about_pod, pattern if "/" in pattern else f"*/{pattern}")


def changes(last: Record, record: Record) -> Iterator[tuple[str, str]]:
    if record.error:
        yield "", f"the pass failed: {record.error}"
    removing = {node.group for node in record.nodes.values() if node.action == Action.REMOVE}
    for name, group in record.groups.items():
        if group.after > group.before:
            verb = "would grow" if record.shadow else "grew"
            waiting = f", while pods of {some(record.waiting)} waited" * bool(record.waiting)
            yield name, f"{verb} from {group.before} to {group.after}{waiting}"
        elif group.after < group.before and name not in removing:
            verb = "would shrink" if record.shadow else "shrank"
            yield name, f"{verb} from {group.before} to {group.after}, by instances that never came or never joined"
    yield from ((name, _decision(record, name)) for name, node in record.nodes.items() if node.action != Action.KEEP)
    yield from _gone(last, record)


def _about_node(pattern: str, last: Record, record: Record) -> Iterator[tuple[str, str]]:
    yield from ((name, _decision(record, name)) for name in record.nodes if fnmatchcase(name, pattern))
    yield from (said for said in _gone(last, record) if fnmatchcase(said[0], pattern))


def _about_pod(pattern: str, last: Record, record: Record) -> Iterator[tuple[str, str]]:
    for workload, waiting in record.waiting.items():
        text = f"waits: {'; '.join(waiting.reasons)}"
        if fnmatchcase(workload, pattern):
            yield workload, text
        else:
            yield from ((pod, text) for pod in waiting.pods if fnmatchcase(pod, pattern))
    verb = "would be evicted" if record.shadow else "was evicted"
    for name, node in record.nodes.items():
        yield from ((pod, f"{verb} from {name}") for pod in node.evicted if fnmatchcase(pod, pattern))


def _decision(record: Record, name: str) -> str:
    node = record.nodes[name]
    evicted = f"; {counted(len(node.evicted), 'eviction')}: {some(node.evicted)}" * bool(node.evicted)
    return f"{_VERBS[node.action][record.shadow]} ({node.code}): {node.reason}{evicted}"


def _gone(last: Record, record: Record) -> Iterator[tuple[str, str]]:
    for name in sorted(last.nodes.keys() - record.nodes.keys()):
        was_ours = last.nodes[name].code == ReasonCode.LEAVING or (
            last.nodes[name].action == Action.REMOVE and not last.shadow
        )
        if not was_ours:
            yield name, "is gone, and no recorded pass removed it"
