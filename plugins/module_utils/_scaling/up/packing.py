"""Buys nodes for pods that fit nowhere: the cheapest mix or, where limits bind, the one that serves most."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from ..fleet.fleet import Fleet
from ..fleet.managed import ManagedGroup
from ..model.labels import ANYWHERE, HOSTNAME
from ..model.pods import Pod, Shape
from ..scheduler.arrays import np
from ..scheduler.cluster import PODS
from ..scheduler.filters import feasible, suitable
from ..scheduler.placement import first_fit, place_all
from .mix.company import is_wanted
from .mix.greedy import Greedy
from .mix.market import Market, Offer, is_entangled, rivalry
from .mix.outlook import Outlook, for_pending
from .mix.search import best_layout
from .mix.shopping import Shopper

Placed = dict[Pod, int]

# The search reckons with the free room of this many nodes.
_MOST_SPARE = 24


@dataclass(frozen=True)
class _Basket:
    """What one way of buying came to. The nodes get the same indices when they are bought again."""

    offers: dict[int, Offer]
    placed: Placed

    def merit(self) -> tuple[list[tuple[int, int]], float]:
        served = Counter(pod.shape.priority for pod in self.placed)
        return sorted(served.items(), reverse=True), -sum(group.price for group, zone in self.offers.values())


def buy_for(fleet: Fleet, pods: Sequence[Pod], outlook: Outlook | None = None) -> list[Pod]:
    """Places the pods, which come largest first, and returns those that no group can help."""
    if not pods:
        return []
    cheapest = partial(_cheapest, fleet, pods, outlook)
    baskets = [_try(fleet, cheapest)]
    if openers := _openers(fleet, baskets[0]):
        again = _try(fleet, cheapest, openers)
        if len(again.placed) >= len(baskets[0].placed) and set(again.offers) <= set(again.placed.values()):
            baskets = [again]
    if _is_rationed(fleet, _without(pods, baskets[0].placed)):
        baskets += [_try(fleet, partial(_rationed, fleet, pods, by_count)) for by_count in (False, True)]
    best = max(baskets, key=_Basket.merit)
    for offer in best.offers.values():
        fleet.buy(*offer)
    for pod, index in best.placed.items():
        fleet.cluster.place(pod, index)
    return _without(pods, best.placed)


def _try(fleet: Fleet, buy: Callable[[], Placed], first: Sequence[Offer] = ()) -> _Basket:
    before = len(fleet.bought)
    with fleet.cluster.trial():
        for group, zone in first:
            if zone in group.next_zones() and not fleet.limit(group):
                fleet.buy(group, zone)
        placed, members = buy(), fleet.members
        return _Basket({index: (members[index].group, members[index].zone) for index in fleet.bought[before:]}, placed)


def _cheapest(fleet: Fleet, pods: Sequence[Pod], outlook: Outlook | None) -> Placed:
    """Pods whose rules the search cannot replay go first, on nodes that are chosen with all pods in mind."""
    hard = _hard_to_replay(fleet, {pod.shape for pod in pods})
    placed = _one_by_one(fleet, [pod for pod in pods if pod.shape in hard], pods)
    plain = [pod for pod in pods if pod.shape not in hard]
    while plain:
        batch, groups = _next_batch(fleet, plain)
        done = _search(fleet, batch, groups, outlook)
        placed |= done
        # Only a change of groups calls for another search.
        plain = _without(plain, done) if done and groups != _on_sale(fleet) else []
    left = _without(pods, placed)
    return placed | _one_by_one(fleet, left, left)


def _search(fleet: Fleet, pods: list[Pod], groups: list[ManagedGroup], outlook: Outlook | None) -> Placed:
    placed, spare = _fill_gaps(fleet, pods)
    pods = _without(pods, placed)
    while pods:
        market = Market(fleet, pods, groups, spare)
        has_hope = market.suits.sum(axis=1) > 0
        if has_hope.all():
            layout = best_layout(market, pods, outlook or for_pending(fleet.state, pods))
            return placed | Shopper(fleet, market).follow(layout, pods)
        pods = [pod for pod in pods if has_hope[market.row_of[pod.shape]]]
    return placed


def _hard_to_replay(fleet: Fleet, shapes: set[Shape]) -> set[Shape]:
    """Those with rules about other shapes or other nodes, and those that only some of a group's zones suit."""
    cluster = fleet.cluster
    rivals = Counter(rivalry(cluster, shape) for shape in shapes)
    guests = {shape.affinity: shape for shape in shapes if shape.affinity}.values()
    zones = [pair for group in fleet.groups for pair in pairwise(group.blanks.values())]

    def is_hard(shape: Shape) -> bool:
        if is_entangled(shape) or any(is_wanted(cluster, guest, shape) for guest in guests):
            return True
        if (key := rivalry(cluster, shape)) and rivals[key] > 1:
            return True
        is_choosy = zones and (shape.claims or shape.node_terms != ANYWHERE)
        return bool(is_choosy and np.diff(suitable(cluster, shape)[np.array(zones)]).any())

    return set(filter(is_hard, shapes))


def _next_batch(fleet: Fleet, pods: list[Pod]) -> tuple[list[Pod], list[ManagedGroup]]:
    """Pods that no group of a higher priority can take come first, since others may fit beside them."""
    groups = _on_sale(fleet)
    if len({group.priority for group in groups}) < 2:
        return pods, groups
    market = Market(fleet, pods, groups)
    tops = [max(market.priority[suits].tolist(), default=np.inf) for suits in market.suits]
    lowest = min(tops)
    batch = [pod for pod in pods if tops[market.row_of[pod.shape]] == lowest]
    return batch, [group for group in groups if group.priority == lowest]


def _fill_gaps(fleet: Fleet, pods: list[Pod]) -> tuple[Placed, list[int]]:
    """Leaves the roomiest nodes to the search, and puts on the other open ones what fits."""
    cluster = fleet.cluster
    shapes, roomy = {pod.shape for pod in pods}, np.zeros(len(cluster), dtype=bool)
    free = cluster.free.clip(0) * cluster.open
    for shape in shapes:
        if ((free >= cluster.request(shape)[:, None]).all(axis=0) & ~roomy).any():
            roomy |= feasible(cluster, shape) & cluster.open
    room = (free[:PODS] / cluster.allocatable[:PODS].max(axis=1, initial=1, keepdims=True)).min(axis=0)
    spare = np.flatnonzero(roomy).tolist()
    spare = sorted(spare, key=lambda index: (-room[index], cluster.nodes[index].name))[:_MOST_SPARE]
    roomy[spare] = False
    return place_all(cluster, pods, first_fit(cluster, roomy))[0] if roomy.any() else {}, spare


def _one_by_one(fleet: Fleet, pods: Sequence[Pod], in_mind: Sequence[Pod]) -> Placed:
    if not pods:
        return {}
    market = Market(fleet, in_mind, _on_sale(fleet))
    return Shopper(fleet, market).one_by_one(pods, Greedy(market, market.worth, market.price))


def _openers(fleet: Fleet, basket: _Basket) -> list[Offer]:
    """The first node of each new zone. Pods that were placed before it came did not spread over that zone."""
    cluster = fleet.cluster
    openers: dict[int, Offer] = {}
    keys = {spread.topology_key for shape in {pod.shape for pod in basket.placed} for spread in shape.spread}
    for key in keys - {HOSTNAME}:
        domain, new = cluster.domains(key), {}
        known = {0, *domain[cluster.exists].tolist()}
        for index, (group, zone) in basket.offers.items():
            if (code := domain[group.blanks[zone]]) not in known:
                new[index] = (group, zone)
                known.add(code)
        openers |= new if len(known) > 2 else {}
    return [openers[index] for index in sorted(openers)]


def _is_rationed(fleet: Fleet, left: list[Pod]) -> bool:
    """Whether one of these could have had a node, had no other pod been bought for."""
    blanks = [index for group in _on_sale(fleet) for index in group.blanks.values()]
    return any(feasible(fleet.cluster, shape)[blanks].any() for shape in {pod.shape for pod in left})


def _rationed(fleet: Fleet, pods: Sequence[Pod], by_count: bool) -> Placed:
    """Nodes cost what they use of the limits. Within a priority, the smallest pods go first, or the choosiest."""
    market = Market(fleet, pods, _on_sale(fleet))
    choices = market.suits.sum(axis=1)
    order = {shape: fleet.cluster.size(shape) if by_count else choices[row] for shape, row in market.row_of.items()}
    pods = sorted(pods, key=lambda pod: (-pod.shape.priority, order[pod.shape]))
    market = Market(fleet, pods, _on_sale(fleet))
    rank = np.unique([-shape.priority for shape in market.shapes], return_inverse=True)[1]
    worth = (1 if by_count else market.worth) * 0.01 ** rank.clip(max=8)
    cost = (market.usage / market.allowance).max(axis=1).clip(1e-9)
    return Shopper(fleet, market).one_by_one(pods, Greedy(market, worth, cost, in_order=True))


def _on_sale(fleet: Fleet) -> list[ManagedGroup]:
    return sorted((group for group in fleet.groups if not fleet.limit(group)), key=lambda group: group.name)


def _without(pods: Sequence[Pod], placed: Placed) -> list[Pod]:
    return [pod for pod in pods if pod not in placed]
