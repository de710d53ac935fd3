"""Adds the nodes that the search chose, and places each pod by the exact scheduler model."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from ...._model.pods import Pod, PodClass
from ...cluster_state.cluster_state import ClusterState, Offer
from ...cluster_state.planned_group import PlannedGroup
from ...scheduler.arrays import Array, np
from ...scheduler.filters import fits_now
from ...scheduler.placement import first_fit, place_all
from .greedy import Greedy
from .pod_affinity import with_followers
from .problem import Layout, PackingProblem

# A group, and the zones to add a node in. The last node is the one that is wanted.
_Route = tuple[PlannedGroup, list[str]]


class LayoutApplier:
    """Adds a node only for a pod that goes on it at once. A node stays empty only if it keeps the zones even."""

    def __init__(self, cluster: ClusterState, problem: PackingProblem) -> None:
        self._cluster, self._problem = cluster, problem
        self._in_zone: Counter[str] = Counter()
        # The nodes that were added only to keep the zones even.
        self._empty: dict[Offer, list[int]] = defaultdict(list)
        for group in cluster.groups:
            self._in_zone.update(group.zone_counts)

    def follow(self, layout: Layout, pods: Sequence[Pod]) -> dict[Pod, int]:
        """Places the pods as laid out, except where a rule that the arrays leave out forbids it."""
        model, problem, placed = self._cluster.model, self._problem, {}
        waiting: list[list[Pod]] = [[] for row in problem.counts]
        for pod in reversed(pods):
            waiting[problem.row_of[pod.pod_class]].append(pod)
        for kind, rows in layout:
            index = problem.existing[kind] if kind < len(problem.existing) else self._empty_node(kind)
            for pod in (waiting[row].pop() for row in rows if waiting[row]):
                fits = fits_now(model, pod.pod_class)
                if index is None:
                    suits_all = np.asarray(problem.passes[rows].all(axis=0))
                    index = self._add_nodes(self._routes(kind, suits_all & fits[: len(suits_all)]))
                elif not fits[index]:
                    continue
                if index is not None:
                    model.place(pod, index)
                    placed[pod] = index
        return placed

    def one_by_one(self, pods: Sequence[Pod], greedy: Greedy) -> dict[Pod, int]:
        """First fit, with a new node from the groups of the highest priority whenever a pod needs one."""
        model = self._cluster.model
        pods, followers = with_followers(model, pods)
        existing = first_fit(model)

        def choose(pod_class: PodClass, fits: Array) -> int | None:
            for share in (1, 0.5, 0.25, 0) if pod_class in followers else (0,):
                wanted = (model.request(pod_class) + share * followers[pod_class])[:, None] if share else None
                roomy = fits if wanted is None else fits & (model.free.clip(0) >= wanted).all(axis=0)
                index = existing(pod_class, roomy)
                index = self._new(pod_class, roomy, greedy) if index is None else index
                if index is not None:
                    greedy.unplaced[self._problem.row_of[pod_class]] -= 1
                    return index
            return None

        return place_all(model, pods, choose)[0]

    def _new(self, pod_class: PodClass, fits: Array, greedy: Greedy) -> int | None:
        problem, row = self._problem, self._problem.row_of[pod_class]
        routes = {
            kind: found for kind in np.flatnonzero(problem.suits[row]).tolist() if (found := self._routes(kind, fits))
        }
        if not routes:
            return None
        top = max(problem.priority[list(routes)])
        lengths = {kind: len(found[0][1]) for kind, found in routes.items() if problem.priority[kind] == top}
        # A kind that takes several nodes is tried only if they cost less than one node of any other.
        direct = min((problem.price[kind] for kind, length in lengths.items() if length == 1), default=np.inf)
        kinds = [kind for kind, length in lengths.items() if length == 1 or length * problem.price[kind] < direct]
        return self._add_nodes(routes[greedy.choose(row, np.array(kinds))[0]])

    def _routes(self, kind: int, fits: Array) -> list[_Route]:
        """The shortest ways to get a node of this kind that the pod fits on."""
        cluster, routes = self._cluster, []
        for group in dict(self._problem.offers[kind]):
            wanted = [zone for zone, template in group.templates.items() if fits[template]]
            if route := cluster.route(group, wanted):
                # Of the zones that are equally good for the group, the cluster's emptiest is best.
                last = [zone for zone in group.next_zones() if zone in wanted] if len(route) == 1 else []
                routes += [(group, [zone]) for zone in last] or [(group, route)]
        shortest = min((len(route) for group, route in routes), default=0)
        return [(group, route) for group, route in routes if len(route) == shortest]

    def _add_nodes(self, routes: list[_Route]) -> int | None:
        if not routes:
            return None
        group, route = min(routes, key=lambda each: (self._in_zone[each[1][-1]], each[0].zone_counts[each[1][-1]]))
        self._in_zone.update(route)
        last = self._cluster.add_nodes(group, route)
        for zone, index in zip(route[:-1], range(last + 1 - len(route), last), strict=True):
            self._empty[group, zone].append(index)
        return last

    def _empty_node(self, kind: int) -> int | None:
        return next((self._empty[offer].pop() for offer in self._problem.offers[kind] if self._empty[offer]), None)
