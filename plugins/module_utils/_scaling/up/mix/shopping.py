"""Turns the choices of the arrays into purchases, with every pod placed by the exact model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from ...fleet.fleet import Fleet
from ...fleet.managed import ManagedGroup
from ...model.pods import Pod, Shape
from ...scheduler.arrays import Array, np
from ...scheduler.filters import feasible, suitable
from ...scheduler.placement import first_fit, place_all
from .company import with_company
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
        cluster = self._fleet.cluster
        pods, company = with_company(cluster, pods)
        existing = first_fit(cluster)

        def choose(shape: Shape, fits: Array) -> int | None:
            for share in (1, 0.5, 0.25, 0) if shape in company else (0,):
                wanted = (cluster.request(shape) + share * company[shape])[:, None] if share else None
                roomy = fits if wanted is None else fits & (cluster.free.clip(0) >= wanted).all(axis=0)
                index = existing(shape, roomy)
                index = self._new(shape, roomy, greedy) if index is None else index
                if index is not None:
                    greedy.unplaced[self._market.row_of[shape]] -= 1
                    return index
            return None

        return place_all(cluster, pods, choose)[0]

    def _new(self, shape: Shape, fits: Array, greedy: Greedy) -> int | None:
        market, row = self._market, self._market.row_of[shape]
        suitable_kinds = np.flatnonzero(market.suits[row]).tolist()
        kinds = np.array([kind for kind in suitable_kinds if any(self._open_offers(kind, shape, fits))])
        if not len(kinds):
            return None
        priority = market.priority[kinds]
        return self._buy(self._open_offers(greedy.choose(row, kinds[priority == priority.max()])[0], shape, fits))

    def _open_offers(self, kind: int, shape: Shape, fits: Array) -> Iterator[Offer]:
        fleet = self._fleet
        for group, zone in self._market.offers[kind]:
            is_open = fits[group.blanks[zone]] and not fleet.limit(group) and zone in group.next_zones()
            if is_open and sure_of(fleet, group, shape):
                yield group, zone

    def _buy(self, offers: Iterator[Offer]) -> int | None:
        best = min(offers, key=lambda offer: (self._in_zone[offer[1]], offer[0].population[offer[1]]), default=None)
        if best is None:
            return None
        self._in_zone[best[1]] += 1
        return self._fleet.buy(*best)
