"""Chooses one node at a time: the kind that holds the most value for its price."""

from __future__ import annotations

from ...scheduler.arrays import Array, np
from .knapsack import fill
from .problem import Layout, PackingProblem

# These bound the work for each node. The cost benchmark has 12 kinds, so all of them are tried there.
_KINDS_TRIED, _ROWS_TRIED = 14, 64


class Greedy:
    """Rates a node by its pods' `value` (by row) over its `cost` (by kind). With `in_order`, earlier rows go first."""

    def __init__(self, problem: PackingProblem, value: Array, cost: Array, *, in_order: bool = False) -> None:
        self._problem, self._value, self._cost, self._in_order = problem, value, cost, in_order
        # Pods that no node chosen so far is expected to take.
        self.unclaimed = problem.counts.copy()
        # Whoever places the pods keeps this count. A new node gets only its zone's share of those that must spread.
        self.unplaced = problem.counts.copy()
        # What all the pods would cost on each kind alone, if pods could be split.
        self.bulk = cost * (problem.counts @ problem.requests / problem.room.clip(0.5)).max(axis=1)

    def layout(self) -> Layout:
        """Packs all pods, except those that the limits leave no room for."""
        problem = self._problem
        existing = np.arange(len(problem.existing))
        layout = [(int(kind), _rows(self._claim(self._fill(existing[[kind]], None)[0]))) for kind in existing]
        mix = np.zeros(len(problem.price))
        for row in range(len(problem.counts)):
            while self.unclaimed[row] and len(kinds := np.flatnonzero(problem.suits[row] & problem.available(mix))):
                kind, load = self.choose(row, kinds)
                layout.append((kind, _rows(load)))
                mix[kind] += 1
                while (self.unclaimed >= load).all() and problem.available(mix)[kind]:
                    self._claim(load)
                    layout.append(layout[-1])
                    mix[kind] += 1
        return layout

    def choose(self, row: int, kinds: Array) -> tuple[int, Array]:
        """The best of these kinds for a pod of the row, and how many pods of each row it is expected to take."""
        problem = self._problem
        if len(kinds) > _KINDS_TRIED:
            alone = self._cost[kinds] / np.minimum(problem.alone[row, kinds], self.unclaimed[row]).clip(0.5)
            ranked = [kinds[each.argsort(kind="stable")[: _KINDS_TRIED // 2]] for each in (alone, self.bulk[kinds])]
            kinds = np.array(sorted({*ranked[0], *ranked[1]}))
        loads = self._fill(kinds, row)
        value = loads @ self._value
        best = np.lexsort((problem.price[kinds] / value, (self._cost[kinds] / value).astype(np.float32)))[0]
        return int(kinds[best]), self._claim(loads[best])

    def _claim(self, load: Array) -> Array:
        self.unclaimed = np.maximum(self.unclaimed - load, 0)
        return load

    def _fill(self, kinds: Array, first: int | None) -> Array:
        """Loads a node of each kind, starting with a pod of the row `first`."""
        problem = self._problem
        loads = np.zeros((len(kinds), len(problem.counts)), dtype=np.int64)
        rows = np.flatnonzero(self.unclaimed)
        rows = rows[:_ROWS_TRIED] if self._in_order else rows[:: 1 + len(rows) // _ROWS_TRIED]
        rows = rows if first is None else np.append(first, rows[rows != first])
        if len(rows):
            wanted = np.minimum(self.unclaimed[rows].clip(1), -(-self.unplaced[rows] // problem.domains[rows]))
            # Large pods go first, so that small ones are left for the gaps.
            worth = 1e-4 ** np.arange(len(rows)) if self._in_order else problem.value[rows] ** 2
            loads[:, rows] = fill(problem, kinds, rows, wanted, worth, np.zeros(len(kinds), dtype=np.intp))
        return loads


def _rows(load: Array) -> list[int]:
    rows: list[int] = np.repeat(np.arange(len(load)), load).tolist()
    return rows
