"""Looks for the mix that costs least once the scheduler has had its way, with nodes for the pods that it strands."""

from __future__ import annotations

from collections.abc import Sequence

from ...model.pods import Pod
from ...scheduler.arrays import Array, np
from .greedy import Greedy
from .market import Layout, Market
from .outlook import PACKINGS, Outlook
from .replay import Scenarios, node_kinds, replay

# Work is counted in scores of one node for one pod. Each step of a replay costs some besides.
_WORK, _WORK_PER_STEP, _WORK_PER_REPLAY = 25e6, 6000, 12
_MOST_CELLS = 2e6
_ROUNDS, _WIDEST, _NARROWEST = 8, 48, 6
_SCENARIOS, _FINAL_SCENARIOS, _FINALISTS = 6, 24, 8
_KINDS, _PARENTS, _MUTATIONS = 12, 4, 600

# With this many pods the search is brief or absent, so its start allows for half a pod of waste on each node.
_MANY, _WASTE = 400, 0.5

Mix = tuple[int, ...]


def best_layout(market: Market, pods: Sequence[Pod], outlook: Outlook) -> Layout:
    """Too many pods to replay, or more than the limits allow for, get the greedy choice."""
    waste = _WASTE if len(pods) > _MANY and len(market.counts) > 1 else 0
    pod_share = market.counts @ market.share.clip(max=1) / len(pods)
    greedy = Greedy(market, market.worth, market.price * (1 + waste * pod_share))
    layout = greedy.layout()
    if len(pods) == 1 or greedy.unclaimed.any():
        return layout
    return _Search(market, pods, outlook, layout, greedy.bulk).run()


class _Search:
    def __init__(self, market: Market, pods: Sequence[Pod], outlook: Outlook, start: Layout, bulk: Array) -> None:
        self._market, self._pods, self._outlook, self._start = market, pods, outlook, start
        self._first = np.bincount([kind for kind, rows in start], minlength=len(market.price))
        on_sale = np.flatnonzero((market.price > 0) & market.suits.any(axis=0))
        self._bulk_kinds = on_sale[bulk[on_sale].argsort(kind="stable")[:_KINDS]]
        cheapest, used = on_sale[: _KINDS // 4], on_sale[self._first[on_sale] > 0]
        self._kinds = np.array(sorted({*self._bulk_kinds, *cheapest, *used}), dtype=np.intp)
        self._demand = market.counts @ market.requests
        self._most_nodes = int(1.25 * len(start)) + 4
        self._random = np.random.default_rng(0)

    def run(self) -> Layout:
        rounds, width = self._budget()
        if not (rounds and self._first.dot(self._market.price)):
            return self._start
        scenarios = self._outlook.scenarios(self._market, self._pods, _SCENARIOS, seed=1)
        costs: dict[Mix, float] = {tuple(self._first.tolist()): np.inf}
        mixes = np.vstack((self._first, self._fresh(self._poured(), costs, width - 1)))
        for __ in range(rounds):
            if len(mixes):
                costs.update(zip(map(tuple, mixes.tolist()), self._judge(mixes, scenarios)[0].tolist(), strict=True))
            ranked = np.array(sorted(costs, key=costs.__getitem__))
            mixes = self._fresh(self._mutations(ranked[:_PARENTS]), costs, width)
        # The winner of many tries was partly lucky, so the best meet again in scenarios that they have not seen.
        finalists = self._finalists(ranked[: min(_FINALISTS, width // 3 - 1)])
        scenarios = self._outlook.scenarios(self._market, self._pods, _FINAL_SCENARIOS, seed=2)
        final, placed, repairs = self._judge(finalists, scenarios)
        best = final.argmin()
        if repairs[:, best].all() and (finalists[best] == self._first).all():
            return self._start
        return _layout(finalists[best], scenarios.queues, placed[:, :, best], repairs[:, best])

    def _budget(self) -> tuple[int, int]:
        """How many rounds, of how many mixes. The final takes the place of one."""
        per_step, replays = _WORK * self._outlook.effort / len(self._pods), _SCENARIOS + PACKINGS
        per_mix = replays * (self._most_nodes + _WORK_PER_REPLAY)
        in_memory = _MOST_CELLS / (replays * max(self._most_nodes * len(self._market.counts), 4 * len(self._pods)))
        for rounds in range(_ROUNDS, 0, -1):
            width = int(min(_WIDEST, in_memory, (per_step / (rounds + 1) - _WORK_PER_STEP) / per_mix))
            if width >= min(_NARROWEST * rounds / 2, in_memory - 1) and width >= _NARROWEST:
                return rounds, width
        return 0, 0

    def _judge(self, mixes: Array, scenarios: Scenarios) -> tuple[Array, Array, Array]:
        """Each mix's expected cost, where the pods went, and by scenario what those left over would cost."""
        market = self._market
        placed = replay(market, mixes, scenarios)
        stranded, queues = placed < 0, scenarios.queues.T[..., None]
        in_bulk = market.cheapest(market.price / market.alone.clip(1))
        one_node = market.cheapest(market.price)
        total, largest = (stranded * in_bulk[queues]).sum(axis=0), (stranded * one_node[queues]).max(axis=0)
        repairs = np.maximum(largest, 1.1 * total + (largest > 0) * one_node.min() / 3)
        price = mixes @ market.price
        delays = (repairs[PACKINGS:] > 0).mean(axis=0) * self._outlook.caution * self._first.dot(market.price)
        # Pods that no scenario finds room for are bought for at once, on top of the mix.
        top_up = np.where((mixes == self._first).all(axis=1), 0, repairs.min(axis=0))
        return price + repairs[PACKINGS:].mean(axis=0) + delays + top_up, placed, repairs

    def _fresh(self, mixes: Array, costs: dict[Mix, float], width: int) -> Array:
        """The first few that are new, allowed, large enough in sum and able to win."""
        market = self._market
        useful = market.allows(mixes) & (mixes @ market.room >= self._demand).all(axis=1)
        useful &= (mixes.sum(axis=1) <= self._most_nodes) & (mixes @ market.price < min(costs.values()))
        distinct = dict.fromkeys(map(tuple, mixes[useful].tolist()))
        fresh = [mix for mix in distinct if mix not in costs][:width]
        return np.array(fresh, dtype=np.int64).reshape(-1, mixes.shape[1])

    def _finalists(self, best: Array) -> Array:
        """With the very best once more, a node larger, in case they all turn out too tight."""
        safer = best[0].copy()
        safer[(best[0] * self._market.price).argmax()] += 1
        return np.vstack((best, safer)) if self._market.allows(safer[None])[0] else best

    def _poured(self) -> Array:
        """Mixes of two kinds that would hold the pods if they could be poured, with some room over; cheapest first."""
        market, kinds, spare = self._market, self._bulk_kinds, len(self._market.spare)
        main, other, share, slack = (
            each.ravel() for each in np.meshgrid(kinds, kinds, (0.3, 0.55, 0.8, 1), (1.02, 1.1), indexing="ij")
        )
        demand = self._demand * slack[:, None] - market.room[:spare].sum(axis=0)
        mains = np.floor(share * (demand / market.room[main].clip(0.5)).max(axis=1)).clip(0, self._most_nodes)
        rest = (demand - mains[:, None] * market.room[main]) / market.room[other].clip(0.5)
        mixes, each = np.zeros((len(main), len(market.price)), dtype=np.int64), np.arange(len(main))
        mixes[:, :spare] = 1
        mixes[each, main] += mains.astype(np.int64)
        mixes[each, other] += np.ceil(rest.max(axis=1)).clip(0, self._most_nodes).astype(np.int64)
        possible = ((mixes > 0) @ market.suits.T).all(axis=1)
        poured: Array = mixes[possible][(mixes @ market.price / slack)[possible].argsort(kind="stable")]
        return poured

    def _mutations(self, parents: Array) -> Array:
        """Each gives up some nodes of one or two kinds, and spends about as much on one or two others."""
        random, kinds, price, each = self._random, self._kinds, self._market.price, np.arange(_MUTATIONS)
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


def _layout(mix: Array, queues: Array, placed: Array, repairs: Array) -> Layout:
    """From the scenario that strands the least and, of those, uses the most nodes."""
    best = min(range(len(queues)), key=lambda each: (repairs[each], -len(set(placed[:, each].tolist()))))
    layout: Layout = [(kind, []) for kind in node_kinds(mix[None])[0][0].tolist()]
    for row, node in sorted(zip(queues[best].tolist(), placed[:, best].tolist(), strict=True)):
        if node >= 0:
            layout[node][1].append(row)
    return layout
