"""Says why pods get no node, for each workload and each group."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable

from ..._model.pods import Pod, PodClass
from ..._text import abridged, some
from ..cluster_state.cluster_state import ClusterState
from ..cluster_state.planned_group import PlannedGroup
from ..plan import PendingPods
from ..reasons import Cause, Obstacle
from ..scheduler.filters import misfit_reasons
from .mix.apply_layout import fits_every_next_zone

_REASONS_SHOWN = 4


def explain_pending(cluster: ClusterState, unplaced: list[Pod], reasons: dict[Pod, str]) -> list[PendingPods]:
    """No group can help the `unplaced` pods. Those in `reasons` wait for a reason of their own."""
    obstacles = {each: _obstacles(cluster, each) for each in {pod.pod_class for pod in unplaced}}
    alike: dict[Hashable, list[Pod]] = defaultdict(list)
    for pod in sorted((*unplaced, *reasons), key=lambda pod: (pod.workload, pod.name)):
        alike[pod.workload, reasons.get(pod) or tuple(obstacles[pod.pod_class].values())].append(pod)
    return [
        PendingPods(pods, reasons[pods[0]])
        if pods[0] in reasons
        else PendingPods(pods, _summary(obstacles[pods[0].pod_class]), obstacles[pods[0].pod_class])
        for pods in alike.values()
    ]


def _obstacles(cluster: ClusterState, pod_class: PodClass) -> dict[str, Obstacle]:
    templates = [index for group in cluster.groups for index in group.templates.values()]
    misfits = dict(zip(templates, misfit_reasons(cluster.model, pod_class, templates), strict=True))
    return {
        group.name: _obstacle(cluster, group, pod_class, {zone: misfits[at] for zone, at in group.templates.items()})
        for group in cluster.groups
    }


def _obstacle(cluster: ClusterState, group: PlannedGroup, pod_class: PodClass, misfits: dict[str, str]) -> Obstacle:
    """`misfits` says for each zone why the group's node there would not take the pod, if it would not."""
    fitting, first = [zone for zone, why in misfits.items() if not why], next(filter(None, misfits.values()), "")
    if misfits and not fitting:
        real = group.miss and group.miss.node
        return Obstacle(Cause.MISFIT, first + (f", as on its new node {real.name}" if real else ""))
    if fitting and set(fitting) <= set(group.outages):
        return Obstacle(Cause.WRONG_ZONE, group.outages[fitting[0]])
    limit = cluster.limit(group)
    if first and not (limit and fits_every_next_zone(cluster, group, pod_class)):
        zones, cloud = ", ".join(misfits), group.observed.cloud
        reason = f"{cloud} picks the zone among {zones}, and in some {first}; use one group for each zone"
        return Obstacle(Cause.WRONG_ZONE, reason)
    return limit or Obstacle(Cause.MISFIT, "the pods that it must be near have no room beside them")


def _summary(by_group: dict[str, Obstacle]) -> str:
    """One line for all groups. Misfits come last, since a limit is easier to do something about."""
    groups: dict[Obstacle, list[str]] = defaultdict(list)
    for name, obstacle in by_group.items():
        groups[obstacle].append(name)
    ordered = sorted(groups, key=lambda obstacle: obstacle.cause is Cause.MISFIT)
    parts = (f"{some(groups[obstacle])}: {obstacle.reason}" for obstacle in ordered)
    return "; ".join(abridged(parts, _REASONS_SHOWN)) or "no group is managed"
