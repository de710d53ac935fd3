"""Adds up cost and waiting over time, in the same way for what happened and for each replay."""

from __future__ import annotations

import math
from statistics import fmean
from typing import Any, NamedTuple

# No schedule has a longer interval. Of a longer gap nothing is known, so only this much counts.
_LONGEST_GAP = 3600
# About as many as a chart has room for.
_MOST_POINTS = 400


class _Sample(NamedTuple):
    at: float
    # Since the sample before.
    seconds: float
    cost: float
    nodes: int
    waiting: int


class Tally:
    def __init__(self) -> None:
        self.launches = self.evictions = 0
        self._samples: list[_Sample] = []

    def sample(self, at: float, cost: float, nodes: int, waiting: int) -> float:
        """Notes how things stand just before a pass. Returns the seconds that this stands for."""
        seconds = min(max(0, at - self._samples[-1].at), _LONGEST_GAP) if self._samples else 0
        self._samples.append(_Sample(at, seconds, cost, nodes, waiting))
        return seconds

    def result(self) -> dict[str, Any]:
        samples, size = self._samples, math.ceil(len(self._samples) / _MOST_POINTS)
        hours = sum(each.seconds for each in samples) / 3600
        dollars = sum(each.cost * each.seconds for each in samples) / 3600
        parts = [samples[start : start + size] for start in range(0, len(samples), size)]
        return {
            "hours": hours,
            "cost": round(dollars, 4),
            "cost_an_hour": round(dollars / hours if hours else samples[0].cost, 4),
            "waiting_pod_minutes": round(sum(each.waiting * each.seconds for each in samples) / 60, 1),
            "evictions": self.evictions,
            "launches": self.launches,
            "series": {
                "at": [part[-1].at for part in parts],
                "cost": [round(fmean(each.cost for each in part), 4) for part in parts],
                "nodes": [round(fmean(each.nodes for each in part), 1) for part in parts],
                "waiting": [max(each.waiting for each in part) for part in parts],
            },
        }
