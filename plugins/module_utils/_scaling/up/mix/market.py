"""The pods that want room and the nodes on offer, as arrays: a row for each sort of pod, and kinds of node."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from ...fleet.fleet import Fleet
from ...fleet.managed import ManagedGroup
from ...model.labels import HOSTNAME
from ...model.pods import Pod, Shape
from ...scheduler.arrays import Array, np
from ...scheduler.cluster import PODS, Cluster
from ...scheduler.filters import feasible, suitable

Offer = tuple[ManagedGroup, str]
# Nodes, each as its kind and the rows of its pods.
Layout = list[tuple[int, list[int]]]

# Added to each price, so that of two mixes of equal cost the one with fewer nodes wins.
_PER_NODE = 1e-6


class Market:
    """Groups that differ only in name or zone are one kind. Each `spare` node is a free kind, and they come first."""

    def __init__(
        self, fleet: Fleet, pods: Sequence[Pod], groups: Sequence[ManagedGroup], spare: Sequence[int] = ()
    ) -> None:
        cluster = fleet.cluster
        offers = [(group, zone) for group in groups for zone in group.blanks]
        nodes = np.array([*spare, *(group.blanks[zone] for group, zone in offers)], dtype=np.intp)
        self.spare = list(spare)
        suits = self._sort_pods(cluster, pods, nodes)
        columns = self._sort_offers(cluster, offers, suits[:, len(spare) :])
        columns = [*range(len(spare)), *(len(spare) + column for column in columns)]
        self.room: Array = cluster.free[:, nodes[columns]].T.clip(0).astype(float)
        self.allocatable: Array = cluster.allocatable[:PODS, nodes[columns]].T.clip(1).astype(float)
        self._price_and_limit(fleet)
        # The part of a node that a pod takes, by the resource that it takes most of.
        self.share = share = np.zeros((len(self.shapes), len(columns)))
        for request, room in zip(self.requests.T, self.room.T, strict=True):
            np.maximum(share, request[:, None] / room.clip(0.5), out=share)
        self.suits: Array = suits[:, columns] & (share <= 1)
        # How many of a row's pods one node takes, if it takes no others.
        self.alone: Array = np.minimum(np.floor(1 / share + 1e-9), self.most[:, None]) * self.suits
        # What a pod would cost if it paid only for the part of a node that it takes.
        self.worth = self.cheapest(share * self.price)

    def cheapest(self, costs: Array) -> Array:
        """For each row, the least of these over the kinds on sale that suit it; with none, the highest price."""
        on_sale = self.suits & (self.price > 0)
        least: Array = np.where(on_sale, costs, np.inf).min(axis=1, initial=np.inf)
        return np.where(on_sale.any(axis=1), least, self.price.max(initial=_PER_NODE))

    def allows(self, mixes: Array) -> Array:
        """Which of these, each a count for every kind, are within the limits."""
        allowed: Array = (mixes <= self.stock).all(axis=1) & (mixes @ self.usage <= self.allowance).all(axis=1)
        return allowed

    def on_sale(self, mix: Array) -> Array:
        """The kinds of which one more node may be added to the mix."""
        within_limits = (mix @ self.usage + self.usage <= self.allowance).all(axis=1)
        result: Array = (self.price > 0) & (mix < self.stock) & within_limits
        return result

    def _sort_pods(self, cluster: Cluster, pods: Sequence[Pod], nodes: Array) -> Array:
        """A StatefulSet's pods each have a shape, yet are alike here. Rows keep the order of the pods."""
        rows: dict[Hashable, int] = {}
        self.row_of: dict[Shape, int] = {}
        self.shapes: list[Shape] = []
        suits: list[Array] = []
        for shape in dict.fromkeys(pod.shape for pod in pods):
            passed = (suitable if is_entangled(shape) else feasible)(cluster, shape)[nodes]
            owner = (shape.namespace, shape.owner_name, shape.priority, shape.spread, rivalry(cluster, shape))
            key = (*owner, cluster.request(shape).tobytes(), np.packbits(passed).tobytes())
            self.row_of[shape] = rows.setdefault(key, len(rows))
            if len(rows) > len(suits):
                self.shapes.append(shape)
                suits.append(passed)
        self.counts: Array = np.bincount([self.row_of[pod.shape] for pod in pods])
        self.requests: Array = np.array([cluster.request(shape) for shape in self.shapes], dtype=float)
        # How many of a row's pods may share a node, and over how many zones or the like they must be spread.
        self.most: Array = np.array([_most_per_node(cluster, shape) for shape in self.shapes]).clip(max=self.counts)
        self.domains: Array = np.array([_domains(cluster, shape) for shape in self.shapes])
        # Rows of one rivalry, numbered from 1, never share a node.
        rivalries: dict[Hashable, int] = {(): 0}
        self.rivalry = np.array([rivalries.setdefault(rivalry(cluster, each), len(rivalries)) for each in self.shapes])
        self.has_siblings = np.array([cluster.census.siblings(shape) is not None for shape in self.shapes])
        return np.array(suits)

    def _sort_offers(self, cluster: Cluster, offers: list[Offer], suits: Array) -> list[int]:
        kinds: dict[tuple[float, float, tuple[int, ...], bytes], list[int]] = {}
        blanks = [group.blanks[zone] for group, zone in offers]
        sizes = [(cluster.nodes[blank].cores, *cluster.free[:, blank].tolist()) for blank in blanks]
        for number in sorted(range(len(offers)), key=sizes.__getitem__):
            group = offers[number][0]
            key = (group.price, group.priority, sizes[number], np.packbits(suits[:, number]).tobytes())
            alike = (each for each in kinds if (each[:2], each[3]) == (key[:2], key[3]) and _is_near(each[2], key[2]))
            kinds.setdefault(next(alike, key), []).append(number)
        members = [kinds[key] for key in sorted(kinds)]
        self.offers: list[list[Offer]] = [[] for index in self.spare]
        self.offers += [[offers[number] for number in sorted(numbers)] for numbers in members]
        return [numbers[0] for numbers in members]

    def _price_and_limit(self, fleet: Fleet) -> None:
        terms = [(0.0, 1.0, -np.inf, 0.0, 0.0, 0.0)] * len(self.spare)
        for offers in self.offers[len(self.spare) :]:
            group, zone = offers[0]
            stock = sum((each.max_size - each.desired) // each.weight for each in dict(offers))
            cores = fleet.cluster.nodes[group.blanks[zone]].cores
            terms.append((group.price + _PER_NODE, stock, group.priority, 1, cores, group.price))
        table = np.array(terms).reshape(-1, 6)
        self.price, self.stock, self.priority = table.T[:3]
        # What a node uses, and what is left, of the cluster's limits on nodes, cores and cost.
        self.usage, policy = table[:, 3:], fleet.policy
        limits = (policy.max_nodes_total, policy.max_cores_total, policy.max_cost_total)
        used = np.array([fleet.node_count, fleet.cores, fleet.cost])
        self.allowance = (np.array([np.inf if limit is None else limit for limit in limits]) - used).clip(0) + 1e-9


def _is_near(smaller: tuple[int, ...], size: tuple[int, ...]) -> bool:
    """Real nodes are a few percent larger than estimated ones, which is no reason to prefer their group's zone."""
    return all(least <= amount <= least * 1.05 for least, amount in zip(smaller, size, strict=True))


def is_entangled(shape: Shape) -> bool:
    """Whether a node's fitness for it depends on what is on other nodes, or on who its neighbours are."""
    return bool(shape.affinity or shape.spread or any(term.topology_key != HOSTNAME for term in shape.anti_affinity))


def rivalry(cluster: Cluster, shape: Shape) -> tuple[Hashable, ...]:
    """What keeps it from sharing a node with its like, if anything does."""
    return shape.host_ports or tuple(
        term for term in shape.anti_affinity if cluster.census.includes(term.audience, shape)
    )


def _most_per_node(cluster: Cluster, shape: Shape) -> int:
    skews = (spread.max_skew for spread in shape.spread if spread.topology_key == HOSTNAME)
    return 1 if rivalry(cluster, shape) else min(skews, default=2**31)


def _domains(cluster: Cluster, shape: Shape) -> int:
    keys = {spread.topology_key for spread in shape.spread} - {HOSTNAME}
    return max([1, *(len(cluster.traits.column(key)[1]) - 1 for key in keys)])
