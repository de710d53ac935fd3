"""The ways in which pods may reach the scheduler, and nodes the cluster."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...model.pods import Pod
from ...model.state import State
from ...scheduler.arrays import Array, np
from .market import Market
from .replay import Scenarios

# The first scenarios are no forecasts: they pack tightly, to show that a mix can hold the pods at all.
PACKINGS = 2
_BOLD, CAUTIOUS = 0.05, 10.0
_NUMBERS = 64
_WAVE = 8


@dataclass(frozen=True)
class Outlook:
    # What it costs if any pod is left for a later pass, as a share of the price of the mix.
    caution: float
    # For pods that are yet to be evicted: in which turn. Those of one turn come in any order, and all nodes are there.
    turns: Mapping[Pod, int] | None = None
    # The share of the usual work that may be spent.
    effort: float = 1

    def scenarios(self, market: Market, pods: Sequence[Pod], count: int, seed: int) -> Scenarios:
        """`pods` come largest first. A cautious outlook reckons with that order and with its reverse."""
        random = np.random.default_rng(seed)
        rows = np.array([market.row_of[pod.shape] for pod in pods])
        turns = np.array([self.turns[pod] if self.turns else -pod.shape.priority for pod in pods])
        queued = np.lexsort(([pod.created for pod in pods], [pod.queued for pod in pods])).argsort()
        queues, lateness = [rows] * PACKINGS, _packings(market)
        for number in range(count):
            if self.caution == CAUTIOUS and number in (2, 4):
                keys: Array = -rows if number == 2 else rows
            else:
                keys = random.random(len(rows)) if self.turns else _queue(rows, queued, number, random)
            queues.append(rows[np.lexsort((keys, turns))])
            waves = np.zeros(lateness[0].shape) if self.turns else _waves(market, number, random)
            lateness.append(waves * _WAVE + random.random(waves.shape) / 100)
        return Scenarios(np.array(queues), np.array(lateness, dtype=np.float32), np.arange(len(queues)) >= PACKINGS)


def for_pending(state: State, pods: Sequence[Pod]) -> Outlook:
    """Pods that were already waiting at the last purchase must not be stranded again."""
    last = state.purchase
    is_retry = last and any(pod.created <= last.at for pod in pods if pod.state != "spare")
    return Outlook(CAUTIOUS if is_retry else _BOLD)


def _packings(market: Market) -> list[Array]:
    """Evenly over all nodes, and first fit from the cheapest up."""
    in_turn = np.arange(len(market.price) * _NUMBERS).reshape(-1, _NUMBERS) * 2.0
    return [np.zeros(in_turn.shape), in_turn]


def _queue(rows: Array, queued: Array, number: int, random: np.random.Generator) -> Array:
    """The queue mostly keeps its order, but pods that are tried just too early for a node go to its end."""
    start, end = np.sort(random.random(2)) * len(rows)
    deferred = queued + len(rows) * ((queued >= start) & (queued < end))
    by_workload = random.random(rows.max() + 1)[rows]
    orders: list[Array] = [queued, deferred, by_workload]
    return orders[number % len(orders)]


def _waves(market: Market, number: int, random: np.random.Generator) -> Array:
    """Nodes join all at once, or in a few waves: group by group, or each in its own time."""
    waves = np.zeros((len(market.price), _NUMBERS))
    if number % 2:
        waves += random.integers(3, size=(len(waves), 1) if number % 4 == 1 else waves.shape)
    waves[: len(market.spare)] = 0
    return waves
