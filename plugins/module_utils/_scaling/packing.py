"""Buys nodes for pods that fit nowhere: first fit, largest first, with each new node chosen for its value."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from .fleet import Fleet
from .labels import HOSTNAME
from .managed import ManagedGroup
from .pods import Pod, Shape
from .scheduler.arrays import Array, np
from .scheduler.filters import suitable
from .scheduler.placement import first_fit, place_all


def buy_for(fleet: Fleet, pods: Sequence[Pod]) -> list[Pod]:
    """Places the pods, which come largest first, and returns those that no group can help."""
    if not pods:
        return []
    shopper, existing = _Shopper(fleet, pods), first_fit(fleet.cluster)

    def choose(shape: Shape, fits: Array) -> int | None:
        index = existing(shape, fits)
        return shopper.buy(shape, fits) if index is None else index

    return place_all(fleet.cluster, pods, choose)[1]


def sure_of(fleet: Fleet, group: ManagedGroup, shape: Shape) -> bool:
    """AWS picks the zone, so the pod's own needs must be met in each that it may pick."""
    zones = group.next_zones()
    return len(zones) == 1 or bool(suitable(fleet.cluster, shape)[[group.blanks[zone] for zone in zones]].all())


class _Shopper:
    def __init__(self, fleet: Fleet, pods: Sequence[Pod]) -> None:
        self._fleet = fleet
        cluster = fleet.cluster
        counts = Counter(pod.shape for pod in pods)
        self._row = {shape: row for row, shape in enumerate(counts)}
        # Pods that no node bought so far is expected to take.
        self._unclaimed = np.array(list(counts.values()))
        self._requests = np.array([cluster.request(shape) for shape in counts])
        self._per_node = np.array([_most_per_node(fleet, shape, count) for shape, count in counts.items()])
        self._suits = np.array([suitable(cluster, shape) for shape in counts])
        blanks = [(index, group.price) for group in fleet.groups for index in group.blanks.values()]
        self._worth = self._cheapest_share([index for index, price in blanks], np.array([pair[1] for pair in blanks]))

    def buy(self, shape: Shape, fits: Array) -> int | None:
        fleet = self._fleet
        offers = [
            (group, zone) for group, zone in fleet.offers() if fits[group.blanks[zone]] and sure_of(fleet, group, shape)
        ]
        if not offers:
            return None
        top = max(group.priority for group, zone in offers)
        offers = [(group, zone) for group, zone in offers if group.priority == top]
        loads = self._fill([group.blanks[zone] for group, zone in offers], self._row[shape])
        worth = loads @ self._worth
        in_zone = sum((group.population for group in fleet.groups), Counter())

        def merit(number: int) -> tuple[float, float, int]:
            group, zone = offers[number]
            return round(group.price / max(worth[number], 1e-12), 6), -round(worth[number], 9), in_zone[zone]

        best = min(range(len(offers)), key=merit)
        self._unclaimed = (self._unclaimed - loads[best]).clip(0)
        return fleet.buy(*offers[best])

    def _cheapest_share(self, blanks: list[int], prices: Array) -> Array:
        """What each pod would cost if it paid only for the part of a node that it takes."""
        if not blanks:
            return np.zeros(len(self._row))
        shares = (self._requests[:, :, None] / self._fleet.cluster.free[:, blanks].clip(1)).max(axis=1)
        costs = np.where(self._suits[:, blanks] & (shares <= 1), shares * prices.clip(1e-6), np.inf).min(axis=1)
        return np.where(np.isfinite(costs), costs, 0)

    def _fill(self, blanks: list[int], first: int) -> Array:
        """For each of these nodes, how many pods of each shape first fit would put on it."""
        requests, nodes = self._requests, np.arange(len(blanks))
        loads = np.zeros((len(blanks), len(requests)), dtype=np.int64)
        loads[:, first] = 1
        free = self._fleet.cluster.free[:, blanks].T - requests[first]
        wanted = np.minimum(self._unclaimed, self._per_node) * self._suits[:, blanks].T
        while (candidates := (wanted > loads) & (requests[None] <= free[:, None]).all(axis=2)).any():
            rows = candidates.argmax(axis=1)
            room = np.where(requests[rows] > 0, free // requests[rows].clip(1), len(requests) + 1000).min(axis=1)
            taken = np.minimum(room, (wanted - loads)[nodes, rows]) * candidates[nodes, rows]
            loads[nodes, rows] += taken
            free -= requests[rows] * taken[:, None]
        return loads


def _most_per_node(fleet: Fleet, shape: Shape, count: int) -> int:
    includes = fleet.cluster.census.includes
    if shape.host_ports or any(includes(term.audience, shape) for term in shape.anti_affinity):
        return 1
    limits = (
        spread.max_skew if spread.topology_key == HOSTNAME else -(-count // _domain_count(fleet, spread.topology_key))
        for spread in shape.spread
    )
    return min(limits, default=count)


def _domain_count(fleet: Fleet, key: str) -> int:
    return max(1, len(fleet.cluster.traits.column(key)[1]) - 1)
