"""Packs pods onto the cheapest nodes, by column generation and diving.

A column is one node with its load. A linear program says how many of each column to take, in fractions. Its duals are
what each pod is worth, and from those `fill` makes better columns. A dive takes whole columns and solves for the rest.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ...scheduler.arrays import Array, np
from .knapsack import fill
from .linear_program import LinearProgram
from .problem import Layout, PackingProblem

# These were tuned on the cost benchmark, with seeds below 40. Twice the work saves about a thousandth.
# A round tries this many loads and keeps the best. Rounds end once they save less than this share.
_FILLS, _KEPT, _FEWEST_ROUNDS, _MOST_ROUNDS, _STALLED = 128, 40, 3, 20, 1e-4
# After the first dive: how many more steps, how many ways to go on from each, and the least saving that is sought.
_STEPS, _BRANCHES, _GAP = 30, 3, 0.005
# A step packs this many rows together. With more than this many nodes to go, it also rounds some columns up.
_ROWS, _FEW_NODES = 32, 12
_EPSILON = 1e-6


class _Columns(NamedTuple):
    kinds: Array
    # By column and row.
    loads: Array


@dataclass(frozen=True)
class _Partial:
    """Some nodes, what they leave of the pods and of the limits, and columns that are worth trying next."""

    layout: Layout
    cost: float
    left: Array
    allowance: Array
    columns: _Columns


def solve(problem: PackingProblem, effort: float = 1) -> Layout:
    """The cheapest nodes that it finds. Pods that the limits leave no room for are left out."""
    return _Solver(problem).run(effort * min(_STEPS, problem.counts.sum()))


class _Solver:
    def __init__(self, problem: PackingProblem) -> None:
        self._problem, self._random, self._program = problem, np.random.default_rng(0), LinearProgram()
        self._usage, self._allowance = problem.limits()
        # A zone may get ahead for a while, since a node in another zone makes up for it. No other limit may be passed.
        self._is_strict = (self._usage >= 0).all(axis=0)
        dearest = max(problem.price.max(initial=0), problem.value.max())
        self._price, self._value = problem.price / dearest, problem.value / dearest
        # Leaving a pod out costs more than a node for it, with one in each other zone.
        self._penalty = 8 * (1 + self._value)
        self._order = self._random.permutation(len(problem.counts))

    def run(self, steps: float) -> Layout:
        """Dives once, and then goes back over the last choices for as long as the steps last."""
        counts = self._problem.counts
        columns = _Columns(np.zeros(0, dtype=np.intp), np.zeros((0, len(counts)), dtype=np.int64))
        stack = [(0.0, _Partial([], 0, counts, self._allowance, columns))]
        best, least, seen = Layout(), np.inf, dict[bytes, float]()
        while stack and (steps > 0 or least == np.inf):
            bound, partial = stack.pop()
            if bound >= least * (1 - _GAP) or seen.get(partial.left.tobytes(), np.inf) <= partial.cost:
                continue
            seen[partial.left.tobytes()], children = partial.cost, list[_Partial]()
            if partial.left.any():
                steps -= least < np.inf
                bound, children = self._branch(partial)
                stack += [(bound, child) for child in reversed(children)]
            if not children and (cost := self._final_cost(partial)) < least:
                best, least = partial.layout, cost
        return best

    def _final_cost(self, partial: _Partial) -> float:
        """With the pods that are left out, and the empty nodes that keep the zones even."""
        empty = ((self._usage < 0) * -partial.allowance).max(axis=1, initial=0)
        return float(partial.cost + self._penalty @ partial.left + self._price @ empty)

    def _branch(self, partial: _Partial) -> tuple[float, list[_Partial]]:
        """About the least that it can cost in the end, and the ways to go on, the most promising first."""
        offered = self._are_allowed(self._usage, partial.allowance)
        waiting = (partial.left > 0) & self._problem.suits[:, offered].any(axis=1)
        if not len(rows := self._order[waiting[self._order]][:_ROWS]):
            return partial.cost, []
        cost, (kinds, loads), amounts = self._relax(partial, rows, offered)
        used = [at for at in (-amounts).argsort(kind="stable").tolist() if amounts[at] > _EPSILON and loads[at].any()]
        whole = [at for at in used for __ in range(int(amounts[at] + _EPSILON))]
        if waiting.sum() > _ROWS or amounts.sum() > _FEW_NODES:
            whole += [at for at in used if amounts[at] < 1 - _EPSILON][: len(used) // 3]
        best_of_each_kind = sorted({kinds[at]: at for at in reversed(used)}.values(), key=used.index)
        columns = _Columns(kinds, np.zeros((len(kinds), len(waiting)), dtype=np.int64))
        columns.loads[:, rows] = loads
        kept = _Columns(kinds[used], columns.loads[used]) if waiting.sum() > _ROWS else columns
        choices = (whole, *([at] for at in best_of_each_kind[:_BRANCHES]))
        children = (self._take(partial, _Columns(kinds[each], columns.loads[each]), kept) for each in choices if each)
        return partial.cost + cost, [child for child in children if len(child.layout) > len(partial.layout)]

    def _take(self, partial: _Partial, taken: _Columns, kept: _Columns) -> _Partial:
        layout, cost, left, allowance = list(partial.layout), partial.cost, partial.left, partial.allowance
        for kind, load in zip(taken.kinds.tolist(), taken.loads, strict=True):
            if (load <= left).all() and self._are_allowed(self._usage[kind], allowance):
                layout.append((kind, np.repeat(np.arange(len(load)), load).tolist()))
                cost, left, allowance = cost + self._price[kind], left - load, allowance - self._usage[kind]
        return _Partial(layout, cost, left, allowance, kept)

    def _are_allowed(self, usage: Array, allowance: Array) -> Array:
        return np.asarray((usage <= allowance)[..., self._is_strict].all(axis=-1))

    def _relax(self, partial: _Partial, rows: Array, offered: Array) -> tuple[float, _Columns, Array]:
        """Packs these rows on fractions of nodes. Returns the cost, the columns, and how much of each is taken."""
        program, wanted = self._program, partial.left[rows]
        kinds, loads = (each[offered[partial.columns.kinds]] for each in partial.columns)
        empty = np.flatnonzero(offered & (self._usage < 0).any(axis=1))
        kinds = np.append(kinds, empty)
        loads = np.vstack((np.minimum(loads[:, rows], wanted), np.zeros((len(empty), len(rows)), dtype=np.int64)))
        program.start(wanted, self._penalty[rows], partial.allowance)
        program.add(self._price[kinds], loads, self._usage[kinds])
        useful = np.flatnonzero(offered & self._problem.suits[rows].any(axis=0))
        cost, worth, charges = np.inf, self._value[rows], np.zeros(len(partial.allowance))
        in_use = useful[:0]
        for number in range(1, _MOST_ROUNDS + 1):
            new = self._candidates(np.append(useful, in_use), rows, wanted, worth)
            gain = new.loads @ worth / (self._price[new.kinds] + self._usage[new.kinds] @ charges).clip(_EPSILON)
            ranked = [at for at in (-gain).argsort(kind="stable").tolist() if number == 1 or gain[at] > 1 + _STALLED]
            distinct = {(new.kinds[at], new.loads[at].tobytes()): at for at in ranked}
            if not (better := list(distinct.values())[: _KEPT if number > 1 else None]):
                break
            kinds, loads = np.append(kinds, new.kinds[better]), np.vstack((loads, new.loads[better]))
            program.add(self._price[new.kinds[better]], new.loads[better], self._usage[new.kinds[better]])
            before, (cost, amounts, worth, charges) = cost, program.solve()
            # Among many kinds, those in use get as many tries as all the others.
            in_use = np.resize(kinds[amounts > _EPSILON], len(useful))
            if number >= _FEWEST_ROUNDS and before - cost < _STALLED * cost:
                break
        return cost, _Columns(kinds, loads), amounts

    def _candidates(self, kinds: Array, rows: Array, wanted: Array, worth: Array) -> _Columns:
        """Many different loads. Each starts with another pod, and goes by a blurred `worth`."""
        random, count = self._random, max(_FILLS, len(kinds))
        kinds = np.resize(random.permutation(kinds), count)
        # Early duals swing widely, so some loads lean towards what the pods' sizes suggest.
        blurred = worth + (self._value[rows] - worth) * random.random((count, 1)) ** 10 + _EPSILON**2
        blurred *= 1 + random.random((count, 1)) * random.random((count, len(rows)))
        firsts = (random.random((count, len(rows))) + self._problem.suits[rows][:, kinds].T).argmax(axis=1)
        return _Columns(kinds, fill(self._problem, kinds, rows, wanted, blurred, firsts))
