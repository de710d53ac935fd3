"""Two ways to put pods on nodes: as tightly as they can go, and as the scheduler would."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence

from ..model.labels import HOSTNAME, ZONE
from ..model.pods import Pod, Shape
from .arrays import Array, np
from .cluster import CPU, MEMORY, PODS, Cluster
from .filters import feasible
from .topology import per_domain

# Picks a node for a pod from those that it fits on, open or not; None leaves it without one.
Chooser = Callable[[Shape, "Array"], "int | None"]


def place_all(
    cluster: Cluster, pods: Sequence[Pod], choose: Chooser, *, give_up: bool = False
) -> tuple[dict[Pod, int], list[Pod]]:
    """Where pods went, and those left over. With `give_up` it stops once one is sure to be left."""
    placed: dict[Pod, int] = {}
    while True:
        before, stuck = len(placed), set()
        for pod in pods:
            index = None if pod.shape in stuck else choose(pod.shape, feasible(cluster, pod.shape))
            if index is not None:
                cluster.place(pod, index)
                placed[pod] = index
            elif give_up and not _may_fit_later(pod.shape):
                return placed, [pod]
            else:
                stuck.add(pod.shape)
        pods = [pod for pod in pods if pod not in placed]
        if len(placed) == before or not any(map(_may_fit_later, stuck)):
            return placed, list(pods)


def _may_fit_later(shape: Shape) -> bool:
    """Other pods only take room away, unless this one wants their company or an even spread."""
    return bool(shape.affinity or shape.spread)


def largest_first(cluster: Cluster, pods: Iterable[Pod]) -> list[Pod]:
    """Within a priority, and keeping replicas together."""
    return sorted(pods, key=lambda pod: (-pod.shape.priority, -cluster.size(pod.shape), pod.workload, pod.name))


def first_fit(cluster: Cluster, rank: Array | None = None) -> Chooser:
    """The first open node, or that of the highest `rank`. A rank of 0 rules a node out."""

    def choose(shape: Shape, fits: Array) -> int | None:
        candidates = fits & cluster.open if rank is None else (fits & cluster.open) * rank
        return int(candidates.argmax()) if candidates.any() else None

    return choose


def like_the_scheduler(cluster: Cluster, avoided: Array | None = None) -> Chooser:
    """By the default scores: least allocated, balanced, apart from its siblings, and off nodes with a soft taint."""

    def choose(shape: Shape, fits: Array) -> int | None:
        nodes = np.flatnonzero(fits & cluster.open)
        if len(nodes) < 2:
            return int(nodes[0]) if len(nodes) else None
        left = (cluster.free[:PODS, nodes] - cluster.request(shape)[:PODS, None]) / cluster.allocatable[
            :PODS, nodes
        ].clip(1)
        score = (left[CPU] + left[MEMORY]) / 2 - abs(left[CPU] - left[MEMORY]) / 2 + 2 * _apart(cluster, shape, nodes)
        return int(nodes[(score if avoided is None else score - 3 * avoided[nodes]).argmax()])

    return choose


def _apart(cluster: Cluster, shape: Shape, nodes: Array) -> Array | float:
    """The score of the spread constraints that the scheduler gives to replicas that have none."""
    siblings = cluster.census.siblings(shape)
    if not siblings:
        return 0.0
    crowding = np.zeros(len(nodes))
    for key, max_skew in ((HOSTNAME, 3), (ZONE, 5)):
        domain = cluster.domains(key)
        domains = len(nodes) if key == HOSTNAME else np.count_nonzero(np.bincount(domain[nodes]))
        crowding += per_domain(siblings, domain)[domain[nodes]] * math.log(domains + 2) + max_skew - 1
    apart: Array = (crowding.min() - crowding) / crowding.max()
    return apart
