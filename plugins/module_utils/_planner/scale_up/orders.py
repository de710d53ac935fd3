"""Records the nodes that a plan adds, and the pods that they are for. Later passes check whether they helped."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from ..._model.groups import NodeGroup
from ..._model.labels import ANYWHERE
from ..._model.pods import Pod, PodClass, demand_key
from ..._model.state import LastScaleUp, Order
from ..cluster_state.cluster_state import ClusterState
from ..cluster_state.planned_group import PlannedGroup
from ..scheduler.filters import fits_now, matches_node
from .mix.problem import has_inter_pod_constraints


@dataclass(frozen=True)
class Orders:
    summary: LastScaleUp
    by_group: Mapping[str, Order]
    # By group and zone, the nodes whose zone the cloud has to be told.
    in_zones: Mapping[tuple[str, str], int]
    # The groups whose scale_down_delay_after_add begins.
    delayed: Collection[str]


def place_orders(cluster: ClusterState, served: Iterable[Pod]) -> Orders | None:
    """`served` are all pending pods that the plan has found room for, on new nodes or on old ones."""
    added: dict[PlannedGroup, list[int]] = defaultdict(list)
    for index in cluster.added:
        added[cluster.members[index].group].append(index)
    if not added:
        return None
    demands: Counter[str] = Counter()
    for pod_class, count in Counter(pod.pod_class for pod in served).items():
        demands[demand_key(pod_class)] += count
    sizes = {group.name: group.desired for group in added}
    zoned = [index for index in cluster.added if _is_launched_in_zone(cluster, index)]
    named = {cluster.members[index].group for index in zoned}
    # These only keep the zones even. They come last, so that none is launched if the others cannot be.
    fillers = [
        index for group in added if group in named for index in added[group] if not _pod_classes_on(cluster, [index])
    ]
    in_order = (cluster.members[index] for index in dict.fromkeys((*zoned, *fillers)))
    return Orders(
        LastScaleUp(cluster.now, dict(sorted(sizes.items())), dict(sorted(demands.items()))),
        {group.name: _order(cluster, group.observed, added[group], names_zones=group in named) for group in added},
        Counter((member.group.name, member.zone) for member in in_order),
        sorted(group.name for group in groups_under_pressure(cluster)),
    )


def groups_under_pressure(cluster: ClusterState) -> set[PlannedGroup]:
    """The groups that get a node, and those whose nodes could have taken one of the pods that need it."""
    model, found = cluster.model, {cluster.members[index].group for index in cluster.added}
    for pod_class in _pod_classes_on(cluster, cluster.added):
        if len(found) < len(cluster.groups):
            fits = fits_now(model, pod_class)
            found.update(group for group in cluster.groups if any(fits[at] for at in group.templates.values()))
    return found


def _is_launched_in_zone(cluster: ClusterState, index: int) -> bool:
    """A plain increase of the group's size is used wherever it will do. The cloud then retries by itself."""
    member = cluster.members[index]
    can_choose = member.group.observed.launches_in_zone and len(member.group.templates) > 1
    return can_choose and (member.needs_zone or bool(member.group.shifted_zones) or depends_on_zone(cluster, index))


def depends_on_zone(cluster: ClusterState, index: int) -> bool:
    """Whether the node's pods might not fit if it came up in another of its group's zones."""
    templates = list(cluster.members[index].group.templates.values())
    pod_classes = _pod_classes_on(cluster, [index])
    selective = (each for each in pod_classes if each.claims or each.node_terms != ANYWHERE)
    return any(map(has_inter_pod_constraints, pod_classes)) or not all(
        matches_node(cluster.model, each)[templates].all() for each in selective
    )


def _pod_classes_on(cluster: ClusterState, indices: Iterable[int]) -> set[PodClass]:
    return {pod.pod_class for index in indices for pod in cluster.model.pods[index] if not pod.pod_class.daemon}


def _order(cluster: ClusterState, group: NodeGroup, indices: list[int], *, names_zones: bool) -> Order:
    instances, now = {each.id for each in group.instances}, cluster.now
    return Order(
        now,
        len(indices),
        tuple(sorted(set(map(demand_key, _pod_classes_on(cluster, indices))))),
        dict(Counter(each.zone for each in group.in_service)),
        tuple(node.name for node in cluster.snapshot.nodes if node.created > now - 1 and node.instance_id in instances),
        names_zones,
    )
