"""Chooses one node at a time: the kind that holds the most worth for its price."""

from __future__ import annotations

from ...scheduler.arrays import Array, np
from .market import Layout, Market

# These bound the work for each node.
_KINDS_TRIED, _ROWS_TRIED = 14, 64


class Greedy:
    """A node is valued as `worth` (by row) over `cost` (by kind). With `in_order`, earlier rows get its room first."""

    def __init__(self, market: Market, worth: Array, cost: Array, *, in_order: bool = False) -> None:
        self._market, self._worth, self._cost, self._in_order = market, worth, cost, in_order
        # Pods that no node chosen so far is expected to take.
        self.unclaimed = market.counts.copy()
        # Whoever places the pods keeps this count. A new node gets only its zone's share of those that must spread.
        self.unplaced = market.counts.copy()
        # What all the pods would cost on each kind alone, if they could be poured.
        self.bulk = cost * (market.counts @ market.requests / market.room.clip(0.5)).max(axis=1)

    def layout(self) -> Layout:
        """Leaves out the pods that the limits leave no room for."""
        market = self._market
        spare = np.arange(len(market.spare))
        layout = [(int(kind), _rows(self._claim(self._fill(spare[[kind]], None)[0]))) for kind in spare]
        mix = np.zeros(len(market.price))
        for row in range(len(market.counts)):
            while self.unclaimed[row] and len(kinds := np.flatnonzero(market.suits[row] & market.on_sale(mix))):
                kind, load = self.choose(row, kinds)
                layout.append((kind, _rows(load)))
                mix[kind] += 1
                while (self.unclaimed >= load).all() and market.on_sale(mix)[kind]:
                    self._claim(load)
                    layout.append(layout[-1])
                    mix[kind] += 1
        return layout

    def choose(self, row: int, kinds: Array) -> tuple[int, Array]:
        """The best of these kinds for a pod of the row, and how many pods of each row it is expected to take."""
        market = self._market
        if len(kinds) > _KINDS_TRIED:
            alone = self._cost[kinds] / np.minimum(market.alone[row, kinds], self.unclaimed[row]).clip(0.5)
            ranked = [kinds[each.argsort(kind="stable")[: _KINDS_TRIED // 2]] for each in (alone, self.bulk[kinds])]
            kinds = np.array(sorted({*ranked[0], *ranked[1]}))
        loads = self._fill(kinds, row)
        worth = loads @ self._worth
        best = np.lexsort((market.price[kinds] / worth, (self._cost[kinds] / worth).astype(np.float32)))[0]
        return int(kinds[best]), self._claim(loads[best])

    def _claim(self, load: Array) -> Array:
        self.unclaimed = np.maximum(self.unclaimed - load, 0)
        return load

    def _fill(self, kinds: Array, first: int | None) -> Array:
        """Loads a node of each kind, always with the pods that best match the room that is left on it."""
        market, nodes = self._market, np.arange(len(kinds))
        loads = np.zeros((len(kinds), len(market.counts)), dtype=np.int64)
        rows = np.flatnonzero(self.unclaimed)
        rows = rows[:_ROWS_TRIED] if self._in_order else rows[:: 1 + len(rows) // _ROWS_TRIED]
        rows = rows if first is None else np.append(first, rows[rows != first])
        if not len(rows):
            return loads
        requests, rivalry, free = market.requests[rows], market.rivalry[rows], market.room[kinds]
        most = np.minimum(market.most[rows], -(-self.unplaced[rows] // market.domains[rows]))
        wanted = np.minimum(self.unclaimed[rows].clip(1), most) * market.suits[rows][:, kinds].T
        scale, by_resource = 1 / free.clip(1) ** 2, np.ascontiguousarray(requests.T)
        per_request, not_requested = 1 / requests.clip(1), np.where(requests > 0, 1e-9, np.inf)
        loaded, has_rivals = np.zeros_like(wanted), rivalry.any()
        picks, taken = np.zeros(len(kinds), dtype=np.intp), np.full(len(kinds), int(first is not None))
        while True:
            loaded[nodes, picks] += taken
            free -= requests[picks] * taken[:, None]
            if has_rivals:
                wanted[(rivalry == rivalry[picks, None]) & (taken * rivalry[picks] > 0)[:, None]] = 0
            fits = (wanted > loaded) & (by_resource[:, None] <= free.T[:, :, None]).all(axis=0)
            if not fits.any():
                loads[:, rows] = loaded
                return loads
            picks = (fits if self._in_order else fits * ((free * scale) @ by_resource)).argmax(axis=1)
            room = (free * per_request[picks] + not_requested[picks]).min(axis=1).astype(np.int64)
            room = room if self._in_order else (room + 1) // 2
            taken = np.minimum(room, wanted[nodes, picks] - loaded[nodes, picks]) * fits[nodes, picks]


def _rows(load: Array) -> list[int]:
    rows: list[int] = np.repeat(np.arange(len(load)), load).tolist()
    return rows
