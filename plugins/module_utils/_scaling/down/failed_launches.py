"""Ends the instances that never became working nodes, since they are billed all the same."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..._units import format_duration
from ..fleet.fleet import Fleet, Member
from ..fleet.managed import ManagedGroup
from ..model.groups import Instance
from ..model.nodes import Node
from ..model.snapshot import Snapshot
from .scale_down import ScaleDown
from .vacating import group_objection, unusable
from .verdicts import SIZE_RULES


@dataclass(frozen=True)
class Termination:
    """Of an instance that has no node. If it `is_replaced`, the group keeps its size."""

    member: Member
    instance: Instance
    is_replaced: bool


def end_failed_launches(down: ScaleDown, snapshot: Snapshot, warnings: list[str]) -> list[Termination]:
    """A node that never became ready is drained at once. An instance with no node needs no drain, and is returned."""
    fleet, terminations = down.fleet, []
    for group in fleet.groups:
        nodes = {each: index for index in group.never_ready if (each := fleet.members[index].instance)}
        for instance in _fullest_zone_first(group, [*nodes, *group.lost]):
            index = nodes.get(instance)
            if index is None and (doubt := _doubt(fleet, group, instance, snapshot)):
                warnings.append(f"The instance {instance.id} has no node, and stays: {doubt}.")
                continue
            objection = unusable(group, snapshot) if index is None else down.vacater.objection(index)
            objection = objection or group_objection(group, instance)
            is_replaced = bool(objection and objection.code in SIZE_RULES and group.may_replace)
            if objection and not is_replaced:
                if index is None:
                    warnings.append(f"The instance {instance.id} has no node, and stays: {objection.reason}.")
                else:
                    down.keep(index, objection)
                continue
            if not is_replaced:
                group.resize(instance.zone, -1, -instance.weight)
            if index is None:
                terminations.append(Termination(fleet.member(group, instance), instance, is_replaced))
            else:
                down.remove_failed(index, instance, is_replaced=is_replaced)
    return terminations


def node_of(instance_id: str, addresses: Sequence[str], nodes: Sequence[Node]) -> Node | None:
    """A kubelet may have registered with no provider ID, or a wrong one, so its name and addresses count too."""
    wanted = {instance_id, *addresses, *(each.partition(".")[0] for each in addresses if each[:1].isalpha())}
    for node in nodes:
        if wanted.intersection((node.instance_id, node.name, node.name.partition(".")[0], *node.addresses)):
            return node
    return None


def _doubt(fleet: Fleet, group: ManagedGroup, instance: Instance, snapshot: Snapshot) -> str:
    """Why the instance might be doing some work after all."""
    limit, state = fleet.policy.max_node_provision_time, fleet.state
    if group.name not in state.proved:
        return "nothing proves that its group belongs to this cluster"
    if instance.state == "starting" or instance.id not in snapshot.addresses:
        return "AWS is still launching it"
    if node := node_of(instance.id, snapshot.addresses[instance.id], snapshot.nodes):
        return f"it seems to be the node {node.name}, whose kubelet needs the right --provider-id"
    if instance.id in state.joined and snapshot.now - state.joined[instance.id] < limit:
        return f"its node was deleted less than {format_duration(limit)} ago"
    return ""


def _fullest_zone_first(group: ManagedGroup, instances: list[Instance]) -> Iterator[Instance]:
    while instances:
        instances.remove(instance := max(instances, key=lambda each: group.population[each.zone]))
        yield instance
