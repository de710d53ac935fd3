"""Turns the choices of the arrays into purchases, with every pod placed by the exact model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..fleet import Fleet
from ..managed import ManagedGroup
from ..pods import Pod, Shape
from ..scheduler.arrays import Array, np
from ..scheduler.filters import feasible, suitable
from ..scheduler.placement import first_fit, place_all
from .greedy import Greedy
from .market import Layout, Market, Offer


def sure_of(fleet: Fleet, group: ManagedGroup, shape: Shape) -> bool:
    """AWS picks the zone, so the pod's own needs must be met in each that it may pick."""
    zones = group.next_zones()
    return len(zones) == 1 or bool(suitable(fleet.cluster, shape)[[group.blanks[zone] for zone in zones]].all())


class Shopper:
    """Buys a node only for a pod that goes on it at once, so none is left empty."""

    def __init__(self, fleet: Fleet, market: Market) -> None:
        self._fleet, self._market = fleet, market
        self._in_zone: Counter[str] = Counter()
        for group in fleet.groups:
            self._in_zone.update(group.population)

    def follow(self, layout: Layout, pods: Sequence[Pod]) -> dict[Pod, int]:
        """Places the pods as laid out, except where a rule that the arrays leave out forbids it."""
        cluster, market, placed = self._fleet.cluster, self._market, {}
        waiting: list[list[Pod]] = [[] for row in market.counts]
        for pod in reversed(pods):
            waiting[market.row_of[pod.shape]].append(pod)
        for kind, rows in layout:
            index = market.spare[kind] if kind < len(market.spare) else None
            for pod in (waiting[row].pop() for row in rows if waiting[row]):
                fits = feasible(cluster, pod.shape)
                if index is None:
                    index = self._buy(self._open_offers(kind, pod.shape, fits))
                elif not fits[index]:
                    continue
                if index is not None:
                    cluster.place(pod, index)
                    placed[pod] = index
        return placed

    def one_by_one(self, pods: Sequence[Pod], greedy: Greedy) -> dict[Pod, int]:
        """First fit, with a new node from the groups of the highest priority whenever a pod needs one."""
        market, existing = self._market, first_fit(self._fleet.cluster)

        def choose(shape: Shape, fits: Array) -> int | None:
            if (index := existing(shape, fits)) is not None:
                return index
            row = market.row_of[shape]
            offers = {kind: self._open_offers(kind, shape, fits) for kind in np.flatnonzero(market.suits[row])}
            kinds = np.array([kind for kind, found in offers.items() if found], dtype=np.intp)
            if not len(kinds):
                return None
            priority = market.priority[kinds]
            return self._buy(offers[greedy.choose(row, kinds[priority == priority.max()])[0]])

        return place_all(self._fleet.cluster, pods, choose)[0]

    def _open_offers(self, kind: int, shape: Shape, fits: Array) -> list[Offer]:
        fleet = self._fleet
        return [
            (group, zone)
            for group, zone in self._market.offers[kind]
            if fits[group.blanks[zone]]
            and zone in group.next_zones()
            and not fleet.limit(group)
            and sure_of(fleet, group, shape)
        ]

    def _buy(self, offers: list[Offer]) -> int | None:
        if not offers:
            return None
        group, zone = min(offers, key=lambda offer: (self._in_zone[offer[1]], offer[0].population[offer[1]]))
        self._in_zone[zone] += 1
        return self._fleet.buy(group, zone)
