"""Puts the pods that every node gets on the nodes that are not there yet."""

from __future__ import annotations

from collections.abc import Sequence

from ..machines.learning import birth
from ..model.pods import Pod, Shape
from ..scheduler.filters import feasible
from .fleet import Fleet
from .managed import ManagedGroup


def load_daemons(fleet: Fleet, daemon_sets: Sequence[Shape]) -> None:
    """A webhook may add to what a DaemonSet's template asks, so the pods of the group's newest node count too."""
    cluster, models = fleet.cluster, _newest_nodes(fleet)
    real = {group: {_owner(pod.shape): pod.shape for pod in fleet.residents[at]} for group, at in models.items()}
    new = {index: group for group in fleet.groups for index in group.blanks.values()}
    for index, group in new.items():
        for shape in group.miss.daemons if group.miss else ():
            cluster.place(Pod(shape.owner_name, shape), index)
    new |= {index: fleet.members[index].group for index in fleet.arriving}
    for shape in daemon_sets:
        fits, owner = feasible(cluster, shape), _owner(shape)
        for index, group in new.items():
            if fits[index] and all(_owner(pod.shape) != owner for pod in cluster.pods[index]):
                cluster.place(Pod(shape.owner_name, _larger(shape, real.get(group, {}).get(owner))), index)
    # Static pods come with the machine image, so a group with no node is expected to have another's.
    worker = next((index for index in models.values() if not cluster.nodes[index].is_control_plane), None)
    for group in fleet.groups:
        model = None if group.miss else models.get(group, worker)
        for pod in fleet.residents[model] if model is not None else ():
            for index in group.blanks.values() if pod.shape.owner_kind == "Node" else ():
                cluster.place(pod, index)


def _newest_nodes(fleet: Fleet) -> dict[ManagedGroup, int]:
    """One that is starting or leaving may lack some of its daemons."""
    cluster = fleet.cluster

    def merit(index: int) -> tuple[bool, tuple[float, str]]:
        return bool(cluster.open[index]) and index not in fleet.arriving, birth(cluster.nodes[index])

    return {fleet.members[index].group: index for index in sorted(fleet.members, key=merit)}


def _owner(shape: Shape) -> tuple[str, str, str]:
    return shape.owner_kind, shape.namespace, shape.owner_name


def _larger(template: Shape, real: Shape | None) -> Shape:
    if real and any(amount > template.requests.get(name, 0) for name, amount in real.requests.items()):
        return real
    return template
