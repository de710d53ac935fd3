"""What really happened in a history, and how a shadow's decisions compare with that."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from ..._planner.reasons import NEEDS_A_PERSON, Action
from .format import Record
from .tally import Tally

_GOING = (Action.DRAIN.value, Action.REMOVE.value)
_BLOCKED = {code.value for code in NEEDS_A_PERSON}
_EXAMPLES = 3


@dataclass
class _Removal:
    node: str
    # When a shadow pass first would have removed it, and when it was first seen to be gone.
    would_go: float | None = None
    went: float | None = None
    # Why the last pass that saw it would have kept it, if it would have.
    why_kept: str = ""


class Recorded:
    def __init__(self) -> None:
        self.tally, self.passes, self.shadow_passes = Tally(), 0, 0
        self._last: Record | None = None
        self._removals: dict[str, _Removal] = {}
        self._would_add, self._added = Counter[str](), Counter[str]()
        # The node-seconds for each reason and remedy, by code.
        self._blocked: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)

    def follow(self, record: Record) -> None:
        last, self._last = self._last or record, record
        nodes = {name: node for name, node in record.nodes.items() if node.group}
        waiting = sum(len(each.pods) for each in record.waiting.values())
        seconds = self.tally.sample(record.at, record.cost, len(nodes), waiting)
        self.tally.launches += len(nodes.keys() - last.nodes.keys())
        self.passes += 1
        for node in nodes.values():
            self.tally.evictions += 0 if record.shadow else len(node.evicted)
            if node.code in _BLOCKED:
                self._blocked[node.code][node.reason, node.remedy] += round(seconds)
        if record.shadow:
            self.shadow_passes += 1
            self._compare_removals(last, record)
            self._compare_additions(last, record)

    def blockers(self) -> list[dict[str, Any]]:
        """What kept nodes until someone would change something, the longest first."""
        return [
            {
                "code": code,
                "node_hours": round(seconds.total() / 3600, 1),
                "reasons": [reason for (reason, remedy), __ in seconds.most_common(_EXAMPLES)],
                "remedy": seconds.most_common(1)[0][0][1],
            }
            for code, seconds in sorted(self._blocked.items(), key=lambda pair: -pair[1].total())
        ]

    def comparison(self) -> dict[str, Any]:
        groups = sorted(self._would_add + self._added)
        return {
            "removals": [asdict(each) for each in self._removals.values()],
            "additions": [
                {"group": name, "would_add": self._would_add[name], "added": self._added[name]} for name in groups
            ],
        }

    def _compare_removals(self, last: Record, record: Record) -> None:
        for name, node in record.nodes.items():
            if node.action in _GOING:
                self._removals.setdefault(name, _Removal(name, record.at))
            if name in self._removals:
                self._removals[name].why_kept = "" if node.action in _GOING else node.reason
        for name in sorted(last.nodes.keys() - record.nodes.keys()) if last.shadow else ():
            if last.nodes[name].group:
                self._removals.setdefault(name, _Removal(name, why_kept=last.nodes[name].reason)).went = record.at

    def _compare_additions(self, last: Record, record: Record) -> None:
        """A shadow asks for the same nodes until someone adds them, so only a rise in what it asks for counts."""
        for name, group in record.groups.items():
            earlier = last.groups.get(name, group)
            asked = max(0, earlier.after - earlier.before) if last is not record else 0
            added = max(0, group.before - earlier.before)
            self._added[name] += added
            self._would_add[name] += max(0, group.after - group.before - max(0, asked - added))
