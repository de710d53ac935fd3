"""Makes scenarios for the replay: orders in which pods reach the scheduler, and in which nodes join."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...._model.pods import Pod
from ...._model.state import State
from ...scheduler.arrays import Array, np
from .problem import PackingProblem
from .replay import Scenarios

# The first scenarios are no forecasts: they pack tightly, to show that a mix can hold the pods at all.
PACKINGS = 2
# The low one was tuned on the cost benchmark. The high one outweighs any saving.
_LOW_STRANDING_PENALTY, HIGH_STRANDING_PENALTY = 0.05, 10.0
# The nodes of one kind have this many joining times, which then repeat.
_NUMBERS = 64
# What joining one wave later takes off a node's score. No other score can make up for it.
_WAVE = 8


@dataclass(frozen=True)
class ScenarioSettings:
    # What it costs if any pod is left for a later pass, as a share of the price of the mix.
    stranding_penalty: float
    # For pods that are yet to be evicted: in which turn. Those of one turn come in any order, and all nodes are there.
    turns: Mapping[Pod, int] | None = None
    # The share of the usual work that may be spent.
    effort: float = 1
    # Each pod will be led to its node, so the tightest packing holds and needs no scenarios.
    is_steered: bool = False

    def scenarios(self, problem: PackingProblem, pods: Sequence[Pod], count: int, seed: int) -> Scenarios:
        """`pods` come largest first. With the high penalty, that order and its reverse are among the scenarios."""
        random = np.random.default_rng(seed)
        rows = np.array([problem.row_of[pod.pod_class] for pod in pods])
        turns = np.array([self.turns[pod] if self.turns else -pod.pod_class.priority for pod in pods])
        queued = np.lexsort(([pod.created for pod in pods], [pod.queued for pod in pods])).argsort()
        queues, lateness = [rows] * PACKINGS, _packings(problem)
        for number in range(count):
            if self.stranding_penalty == HIGH_STRANDING_PENALTY and number in (2, 4):
                keys: Array = -rows if number == 2 else rows
            else:
                keys = random.random(len(rows)) if self.turns else _queue(rows, queued, number, random)
            queues.append(rows[np.lexsort((keys, turns))])
            waves = np.zeros(lateness[0].shape) if self.turns else _waves(problem, number, random)
            lateness.append(waves * _WAVE + random.random(waves.shape) / 100)
        return Scenarios(np.array(queues), np.array(lateness, dtype=np.float32), np.arange(len(queues)) >= PACKINGS)


STEERED = ScenarioSettings(0, is_steered=True)


def for_pending(state: State, pods: Sequence[Pod]) -> ScenarioSettings:
    """The settings for pending pods. Those that were already pending at the last scale-up may not be stranded twice."""
    last = state.last_purchase
    is_retry = last and any(pod.created <= last for pod in pods if pod.state != "spare")
    return ScenarioSettings(HIGH_STRANDING_PENALTY if is_retry else _LOW_STRANDING_PENALTY)


def _packings(problem: PackingProblem) -> list[Array]:
    """Evenly over all nodes, and first fit from the cheapest up."""
    in_turn = np.arange(len(problem.price) * _NUMBERS).reshape(-1, _NUMBERS) * 2.0
    return [np.zeros(in_turn.shape), in_turn]


def _queue(rows: Array, queued: Array, number: int, random: np.random.Generator) -> Array:
    """The queue mostly keeps its order, but pods that are tried just too early for a node go to its end."""
    start, end = np.sort(random.random(2)) * len(rows)
    deferred = queued + len(rows) * ((queued >= start) & (queued < end))
    by_workload = random.random(rows.max() + 1)[rows]
    orders: list[Array] = [queued, deferred, by_workload]
    return orders[number % len(orders)]


def _waves(problem: PackingProblem, number: int, random: np.random.Generator) -> Array:
    """Nodes join all at once, or in a few waves: group by group, or each in its own time."""
    waves = np.zeros((len(problem.price), _NUMBERS))
    if number % 2:
        waves += random.integers(3, size=(len(waves), 1) if number % 4 == 1 else waves.shape)
    waves[: len(problem.existing)] = 0
    return waves
