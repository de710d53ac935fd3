"""Searches for the mix of nodes that costs least, counting extra nodes for the pods that the scheduler strands."""

from __future__ import annotations

from collections.abc import Sequence

from ...._model.pods import Pod
from ...scheduler.arrays import Array, np
from .greedy import Greedy
from .problem import Layout, PackingProblem
from .replay import Scenarios, node_kinds, replay
from .scenarios import PACKINGS, ScenarioSettings
from .solver import solve

# The numbers here were tuned on the cost benchmark, with seeds below 40.
# Work is counted in scores of one node for one pod. Each step of a replay costs some besides.
_WORK, _WORK_PER_STEP, _WORK_PER_REPLAY = 25e6, 6000, 12
_MOST_CELLS = 2e6
_ROUNDS, _WIDEST, _NARROWEST = 8, 48, 6
_SCENARIOS, _FINAL_SCENARIOS, _FINALISTS = 6, 24, 8
_KINDS, _PARENTS, _MUTATIONS = 12, 4, 600

# With this many pods the search is brief or absent, so its start allows for half a pod of waste on each node.
_MANY, _WASTE = 400, 0.5

Mix = tuple[int, ...]


def best_layout(problem: PackingProblem, pods: Sequence[Pod], settings: ScenarioSettings) -> Layout:
    """The nodes to add, with their pods. Steered pods get the tightest packing.

    For others it searches from that and the greedy one. With too many pods to replay, or under a limit, it is greedy.
    """
    if settings.is_steered and len(pods) > 1:
        problem.keep_replicas_apart()
        return solve(problem, settings.effort)
    waste = _WASTE if len(pods) > _MANY and len(problem.counts) > 1 else 0
    pod_share = problem.counts @ problem.share.clip(max=1) / len(pods)
    greedy = Greedy(problem, problem.value, problem.price * (1 + waste * pod_share))
    layout = greedy.layout()
    if len(pods) == 1 or greedy.unclaimed.any():
        return layout
    return _Search(problem, pods, settings, layout, greedy.bulk).run()


class _Search:
    def __init__(
        self, problem: PackingProblem, pods: Sequence[Pod], settings: ScenarioSettings, start: Layout, bulk: Array
    ) -> None:
        self._problem, self._pods, self._settings, self._start = problem, pods, settings, start
        self._first = _mix(problem, start)
        available = np.flatnonzero((problem.price > 0) & problem.suits.any(axis=0))
        in_bulk = available[bulk[available].argsort(kind="stable")[:_KINDS]]
        cheapest, used = available[: _KINDS // 4], available[self._first[available] > 0]
        self._kinds = np.array(sorted({*in_bulk, *cheapest, *used}), dtype=np.intp)
        self._demand = problem.counts @ problem.requests
        self._most_nodes = int(1.25 * len(start)) + 4
        self._random = np.random.default_rng(0)

    def run(self) -> Layout:
        rounds, width = self._budget()
        if not (rounds and self._first.dot(self._problem.price)):
            return self._start
        scenarios = self._settings.scenarios(self._problem, self._pods, _SCENARIOS, seed=1)
        costs: dict[Mix, float] = {tuple(self._first.tolist()): np.inf}
        tightest = _mix(self._problem, solve(self._problem, effort=0))
        mixes = np.vstack((self._first, self._fresh(tightest[None], costs, 1)))
        for __ in range(rounds):
            if len(mixes):
                costs.update(zip(map(tuple, mixes.tolist()), self._judge(mixes, scenarios)[0].tolist(), strict=True))
            ranked = np.array(sorted(costs, key=costs.__getitem__))
            mixes = self._fresh(self._mutations(ranked[:_PARENTS]), costs, width)
        # The winner of many tries was partly lucky, so the best meet again in scenarios that they have not seen.
        finalists = self._finalists(ranked[: min(_FINALISTS, width // 3 - 1)])
        scenarios = self._settings.scenarios(self._problem, self._pods, _FINAL_SCENARIOS, seed=2)
        final, placed, repairs = self._judge(finalists, scenarios)
        best = final.argmin()
        if repairs[:, best].all() and (finalists[best] == self._first).all():
            return self._start
        return _layout(finalists[best], scenarios.queues, placed[:, :, best], repairs[:, best])

    def _budget(self) -> tuple[int, int]:
        """How many rounds, of how many mixes. The final takes the place of one."""
        per_step, replays = _WORK * self._settings.effort / len(self._pods), _SCENARIOS + PACKINGS
        per_mix = replays * (self._most_nodes + _WORK_PER_REPLAY)
        in_memory = _MOST_CELLS / (replays * max(self._most_nodes * len(self._problem.counts), 4 * len(self._pods)))
        for rounds in range(_ROUNDS, 0, -1):
            width = int(min(_WIDEST, in_memory, (per_step / (rounds + 1) - _WORK_PER_STEP) / per_mix))
            if width >= min(_NARROWEST * rounds / 2, in_memory - 1) and width >= _NARROWEST:
                return rounds, width
        return 0, 0

    def _judge(self, mixes: Array, scenarios: Scenarios) -> tuple[Array, Array, Array]:
        """Each mix's expected cost, where the pods went, and by scenario what those left over would cost."""
        problem = self._problem
        placed = replay(problem, mixes, scenarios)
        stranded, queues = placed < 0, scenarios.queues.T[..., None]
        in_bulk = problem.cheapest(problem.price / problem.alone.clip(1))
        one_node = problem.cheapest(problem.price)
        total, largest = (stranded * in_bulk[queues]).sum(axis=0), (stranded * one_node[queues]).max(axis=0)
        repairs = np.maximum(largest, 1.1 * total + (largest > 0) * one_node.min() / 3)
        price = mixes @ problem.price
        delays = (
            (repairs[PACKINGS:] > 0).mean(axis=0) * self._settings.stranding_penalty * self._first.dot(problem.price)
        )
        # Pods that no scenario finds room for get their nodes at once, on top of the mix.
        top_up = np.where((mixes == self._first).all(axis=1), 0, repairs.min(axis=0))
        return price + repairs[PACKINGS:].mean(axis=0) + delays + top_up, placed, repairs

    def _fresh(self, mixes: Array, costs: dict[Mix, float], width: int) -> Array:
        """The first few mixes that are new, allowed, large enough in sum and able to win."""
        problem = self._problem
        useful = problem.allows(mixes) & (mixes @ problem.room >= self._demand).all(axis=1)
        useful &= (mixes.sum(axis=1) <= self._most_nodes) & (mixes @ problem.price < min(costs.values()))
        distinct = dict.fromkeys(map(tuple, mixes[useful].tolist()))
        fresh = [mix for mix in distinct if mix not in costs][:width]
        return np.array(fresh, dtype=np.int64).reshape(-1, mixes.shape[1])

    def _finalists(self, best: Array) -> Array:
        """The best mixes, and the very best with one more node in case they all turn out too tight."""
        safer = best[0].copy()
        safer[(best[0] * self._problem.price).argmax()] += 1
        return np.vstack((best, safer)) if self._problem.allows(safer[None])[0] else best

    def _mutations(self, parents: Array) -> Array:
        """New mixes. Each gives up some nodes of one or two kinds, and spends about as much on one or two others."""
        random, kinds, price, each = self._random, self._kinds, self._problem.price, np.arange(_MUTATIONS)
        mixes = parents[(random.random(_MUTATIONS) ** 2 * len(parents)).astype(np.intp)]
        target = mixes @ price
        target = target + random.normal(size=_MUTATIONS) * np.maximum(target / 40, price[kinds].min() * 0.7)
        for chance in (0.85, 0.35):
            kind = kinds[(random.random((_MUTATIONS, len(kinds))) * (mixes[:, kinds] > 0)).argmax(axis=1)]
            share = random.choice((1e-9, 1e-9, 0.25, 0.5, 1), _MUTATIONS) * (random.random(_MUTATIONS) < chance)
            mixes[each, kind] -= np.ceil(mixes[each, kind] * share).astype(np.int64)
        for rounding in (0.2, 0.5):
            money = target - mixes @ price
            affordable = price[kinds] * (1 - rounding) <= money[:, None]
            liking = random.random((_MUTATIONS, len(kinds))) * affordable * price[kinds] ** 0.2
            kind = kinds[liking.argmax(axis=1)]
            mixes[each, kind] += (money / price[kind] + rounding).clip(0, self._most_nodes).astype(np.int64)
        result: Array = mixes
        return result


def _mix(problem: PackingProblem, layout: Layout) -> Array:
    """How many nodes of each kind. Every existing one counts, since the scheduler may use it."""
    mix = np.bincount(np.array([kind for kind, rows in layout], dtype=np.intp), minlength=len(problem.price))
    mix[: len(problem.existing)] = 1
    return mix


def _layout(mix: Array, queues: Array, placed: Array, repairs: Array) -> Layout:
    """The layout from the scenario that strands the least and, of those, uses the most nodes."""
    best = min(range(len(queues)), key=lambda each: (repairs[each], -len(set(placed[:, each].tolist()))))
    layout: Layout = [(kind, []) for kind in node_kinds(mix[None])[0][0].tolist()]
    for row, node in sorted(zip(queues[best].tolist(), placed[:, best].tolist(), strict=True)):
        if node >= 0:
            layout[node][1].append(row)
    return layout
