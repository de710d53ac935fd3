"""Ways to put pods on nodes: as tightly as they can go, as a packing says, and as the scheduler would."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from ..._model.labels import tolerates
from ..._model.pods import Pod, PodClass
from ..._model.well_known import AVOID_TAINT, HOSTNAME, ZONE
from .arrays import Array, np
from .filters import fits_now
from .model import CPU, MEMORY, PODS, SchedulerModel
from .scoring import HOST_SKEW, SPREAD_WEIGHT, TAINT_WEIGHT, ZONE_SKEW, crowding, resource_score

# Picks a node for a pod from those that it fits on, schedulable or not. None leaves it without one.
NodeChooser = Callable[[PodClass, "Array"], "int | None"]


def place_all(
    model: SchedulerModel, pods: Sequence[Pod], choose: NodeChooser, *, give_up: bool = False
) -> tuple[dict[Pod, int], list[Pod]]:
    """Returns where pods went, and those left over. With `give_up` it stops once one is sure to be left."""
    placed: dict[Pod, int] = {}
    while True:
        before, stuck = len(placed), set()
        for pod in pods:
            index = None if pod.pod_class in stuck else choose(pod.pod_class, fits_now(model, pod.pod_class))
            if index is not None:
                model.place(pod, index)
                placed[pod] = index
            elif give_up and not _may_fit_later(pod.pod_class):
                return placed, [pod]
            else:
                stuck.add(pod.pod_class)
        pods = [pod for pod in pods if pod not in placed]
        if len(placed) == before or not any(map(_may_fit_later, stuck)):
            return placed, list(pods)


def _may_fit_later(pod_class: PodClass) -> bool:
    """Whether placing other pods can make room for it, as with pod affinity or a topology spread."""
    return bool(pod_class.affinity or pod_class.spread)


def largest_first(model: SchedulerModel, pods: Iterable[Pod]) -> list[Pod]:
    """Sorts pods by priority and then by size. Replicas stay together."""
    return sorted(pods, key=lambda pod: (-pod.pod_class.priority, -model.size(pod.pod_class), pod.workload, pod.name))


def first_fit(model: SchedulerModel, rank: Array | None = None) -> NodeChooser:
    """Picks the first schedulable node, or that of the highest `rank`. A rank of 0 rules a node out."""

    def choose(pod_class: PodClass, fits: Array) -> int | None:
        candidates = fits & model.schedulable if rank is None else (fits & model.schedulable) * rank
        best = int(candidates.argmax()) if len(candidates) else None
        return best if best is not None and candidates[best] else None

    return choose


def by_quota(
    model: SchedulerModel,
    quotas: Mapping[Hashable, dict[int, int]],
    key: Callable[[PodClass], Hashable],
    only: int | None = None,
) -> NodeChooser:
    """Picks a node that is to get more pods of that key, and counts its quota down. `only` rules out all others."""

    def choose(pod_class: PodClass, fits: Array) -> int | None:
        quota = quotas.get(key(pod_class), {})
        index = next((at for at in quota if only in (None, at) and fits[at] and model.schedulable[at]), None)
        if index is not None:
            quota[index] -= 1
            if not quota[index]:
                del quota[index]
        return index

    return choose


def like_the_scheduler(model: SchedulerModel, avoided: Array | None = None) -> NodeChooser:
    """Picks by the default scores. `avoided` are the nodes that are to get a PreferNoSchedule taint of ours."""

    def choose(pod_class: PodClass, fits: Array) -> int | None:
        nodes = (fits & model.schedulable).nonzero()[0]
        if len(nodes) < 2:
            return int(nodes[0]) if len(nodes) else None
        left = model.free[:PODS].take(nodes, axis=1) - model.request(pod_class)[:PODS, None]
        shares = left / np.maximum(model.allocatable[:PODS].take(nodes, axis=1), 1)
        score = resource_score(shares[CPU], shares[MEMORY]) + SPREAD_WEIGHT * _spread_score(model, pod_class, nodes)
        taints = model.label_index.soft_taints(pod_class.tolerations)[model.origin[nodes]]
        if avoided is not None and not tolerates(pod_class.tolerations, AVOID_TAINT):
            taints += avoided[nodes]
        most = taints[taints.argmax()]
        return int(nodes[(score - TAINT_WEIGHT / most * taints if most else score).argmax()])

    return choose


def _spread_score(model: SchedulerModel, pod_class: PodClass, nodes: Array) -> Array | float:
    """The score of the spread constraints that the scheduler gives to replicas that have none."""
    siblings = model.topology.siblings(pod_class)
    if not siblings:
        return 0.0
    by_node, total = np.zeros(len(model)), np.zeros(len(nodes))
    by_node.put([*siblings], [*siblings.values()])
    for key, max_skew in ((HOSTNAME, HOST_SKEW), (ZONE, ZONE_SKEW)):
        domain = model.domains(key)
        own, by_domain = domain[nodes], np.bincount(domain, by_node)
        by_domain[0] = 0
        domains = len(nodes) if key == HOSTNAME else np.count_nonzero(np.bincount(own))
        total += crowding(by_domain[own], domains, max_skew)
    score: Array = (total[total.argmin()] - total) / total[total.argmax()]  # far cheaper than min and max
    return score
