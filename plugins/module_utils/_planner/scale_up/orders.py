"""Records the nodes that a plan adds, and the pods that they are for. Later passes check whether they helped."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..._model.groups import NodeGroup
from ..._model.pods import Pod, demand_key
from ..._model.state import LastScaleUp, Order
from ..cluster_state.cluster_state import ClusterState
from ..cluster_state.planned_group import PlannedGroup


@dataclass(frozen=True)
class Orders:
    summary: LastScaleUp
    by_group: Mapping[str, Order]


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
    return Orders(
        LastScaleUp(cluster.now, dict(sorted(sizes.items())), dict(sorted(demands.items()))),
        {group.name: _order(cluster, group.observed, indices) for group, indices in added.items()},
    )


def _order(cluster: ClusterState, group: NodeGroup, indices: list[int]) -> Order:
    pod_classes = {pod.pod_class for index in indices for pod in cluster.model.pods[index] if not pod.pod_class.daemon}
    instances, now = {each.id for each in group.instances}, cluster.now
    return Order(
        now,
        len(indices),
        tuple(sorted(set(map(demand_key, pod_classes)))),
        dict(Counter(each.zone for each in group.in_service)),
        tuple(node.name for node in cluster.snapshot.nodes if node.created > now - 1 and node.instance_id in instances),
    )
