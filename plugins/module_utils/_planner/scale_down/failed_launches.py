"""Ends the instances that never became working nodes, since they are billed all the same."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..._model.groups import Instance
from ..._model.nodes import Node
from ..._units import format_duration
from ..cluster_state.cluster_state import ClusterState
from ..cluster_state.planned_group import PlannedGroup
from ..plan import Termination
from ..reasons import SIZE_RULES, NodeDecision
from .removals import Removals


@dataclass(frozen=True)
class FailedLaunches:
    # Of the instances that have no node.
    terminations: list[Termination] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def end_failed_launches(removals: Removals) -> FailedLaunches:
    """A node that never became ready is drained at once. An instance with no node needs no drain."""
    cluster, simulator, failed = removals.cluster, removals.simulator, FailedLaunches()
    for group in cluster.groups:
        nodes = {each: index for index in group.never_ready if (each := cluster.members[index].instance)}
        for instance in _fullest_zone_first(group, [*nodes, *group.never_joined]):
            if instance in nodes:
                result = _terminate(cluster, group, instance, simulator.blocker(nodes[instance]))
                if isinstance(result, Termination):
                    removals.drain_never_ready(nodes[instance], result)
                else:
                    removals.keep(nodes[instance], result)
            elif doubt := _doubt(cluster, group, instance):
                failed.warnings.append(f"The instance {instance.id} has no node, and stays: {doubt}.")
            elif isinstance(
                result := _terminate(cluster, group, instance, simulator.group_blocker(group)), Termination
            ):
                failed.terminations.append(result)
            else:
                failed.warnings.append(f"The instance {instance.id} has no node, and stays: {result.reason}.")
    return failed


def node_of(instance_id: str, addresses: Sequence[str], nodes: Sequence[Node]) -> Node | None:
    """Finds an instance's node. Its name and addresses count too, since its provider ID may be missing or wrong."""
    wanted = {instance_id, *addresses, *(each.partition(".")[0] for each in addresses if each[:1].isalpha())}
    for node in nodes:
        if wanted.intersection((node.instance_id, node.name, node.name.partition(".")[0], *node.addresses)):
            return node
    return None


def _terminate(
    cluster: ClusterState, group: PlannedGroup, instance: Instance, blocker: NodeDecision | None
) -> Termination | NodeDecision:
    """Takes the instance out of its group. If the group may not shrink, the instance is replaced."""
    blocker = blocker or group.termination_blocker(instance)
    if blocker and not (blocker.code in SIZE_RULES and group.may_replace):
        return blocker
    if not blocker:
        group.resize(instance.zone, -1, -instance.weight)
    return Termination(instance, group.name, cluster.member(group, instance).price, is_replaced=bool(blocker))


def _doubt(cluster: ClusterState, group: PlannedGroup, instance: Instance) -> str:
    """Why an instance with no node might be doing some work after all."""
    snapshot, provision_time = cluster.snapshot, group.policy.max_node_provision_time
    if group.name not in cluster.proofs.proved:
        return "nothing proves that its group belongs to this cluster"
    if instance.state == "starting" or instance.id not in snapshot.addresses:
        return f"{group.observed.cloud} is still launching it"
    if node := node_of(instance.id, snapshot.addresses[instance.id], snapshot.nodes):
        return f"it seems to be the node {node.name}, whose kubelet needs the right --provider-id"
    if snapshot.now - cluster.state.joined.get(instance.id, -math.inf) < provision_time:
        return f"its node was deleted less than {format_duration(provision_time)} ago"
    return ""


def _fullest_zone_first(group: PlannedGroup, instances: list[Instance]) -> Iterator[Instance]:
    while instances:
        instances.remove(instance := max(instances, key=lambda each: group.zone_counts[each.zone]))
        yield instance
