"""Adds the nodes that the search chose, and places each pod by the exact scheduler model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from ...._model.pods import Pod, PodClass
from ...cluster_state.cluster_state import ClusterState, Offer
from ...cluster_state.planned_group import PlannedGroup
from ...scheduler.arrays import Array, np
from ...scheduler.filters import fits_now, matches_node
from ...scheduler.placement import first_fit, place_all
from .greedy import Greedy
from .pod_affinity import with_followers
from .problem import Layout, PackingProblem


def fits_every_next_zone(cluster: ClusterState, group: PlannedGroup, pod_class: PodClass) -> bool:
    """Whether the group's next node suits the pod in every zone that the cloud may pick."""
    zones = group.next_zones()
    return len(zones) == 1 or bool(
        matches_node(cluster.model, pod_class)[[group.templates[zone] for zone in zones]].all()
    )


class LayoutApplier:
    """Adds a node only for a pod that goes on it at once, so no node is left empty."""

    def __init__(self, cluster: ClusterState, problem: PackingProblem) -> None:
        self._cluster, self._problem = cluster, problem
        self._in_zone: Counter[str] = Counter()
        for group in cluster.groups:
            self._in_zone.update(group.zone_counts)

    def follow(self, layout: Layout, pods: Sequence[Pod]) -> dict[Pod, int]:
        """Places the pods as laid out, except where a rule that the arrays leave out forbids it."""
        model, problem, placed = self._cluster.model, self._problem, {}
        waiting: list[list[Pod]] = [[] for row in problem.counts]
        for pod in reversed(pods):
            waiting[problem.row_of[pod.pod_class]].append(pod)
        for kind, rows in layout:
            index = problem.existing[kind] if kind < len(problem.existing) else None
            for pod in (waiting[row].pop() for row in rows if waiting[row]):
                fits = fits_now(model, pod.pod_class)
                if index is None:
                    index = self._add_node(self._usable_offers(kind, pod.pod_class, fits))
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
        suitable_kinds = np.flatnonzero(problem.suits[row]).tolist()
        kinds = np.array([kind for kind in suitable_kinds if any(self._usable_offers(kind, pod_class, fits))])
        if not len(kinds):
            return None
        priority = problem.priority[kinds]
        return self._add_node(
            self._usable_offers(greedy.choose(row, kinds[priority == priority.max()])[0], pod_class, fits)
        )

    def _usable_offers(self, kind: int, pod_class: PodClass, fits: Array) -> Iterator[Offer]:
        cluster = self._cluster
        for group, zone in self._problem.offers[kind]:
            is_usable = fits[group.templates[zone]] and not cluster.limit(group) and zone in group.next_zones()
            if is_usable and fits_every_next_zone(cluster, group, pod_class):
                yield group, zone

    def _add_node(self, offers: Iterator[Offer]) -> int | None:
        best = min(offers, key=lambda offer: (self._in_zone[offer[1]], offer[0].zone_counts[offer[1]]), default=None)
        if best is None:
            return None
        self._in_zone[best[1]] += 1
        return self._cluster.add_node(*best)
