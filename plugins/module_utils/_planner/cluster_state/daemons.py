"""Puts DaemonSet pods and static pods on the nodes that do not exist yet."""

from __future__ import annotations

from ..._model.pods import Pod, PodClass
from ..scheduler.filters import fits_now
from ..templates.learning import age_order
from .cluster_state import ClusterState
from .planned_group import PlannedGroup


def load_daemons(cluster: ClusterState) -> None:
    """A webhook may add to what a DaemonSet's template requests, so the pods of the group's newest node count too."""
    model, examples = cluster.model, _newest_nodes(cluster)
    real = {
        group: {_owner(pod.pod_class): pod.pod_class for pod in cluster.bound_pods[at]}
        for group, at in examples.items()
    }
    new = {index: group for group in cluster.groups for index in group.templates.values()}
    for index, group in new.items():
        for daemon in (each for retry in (group.unsuited, group.displaced) if retry for each in retry.daemons):
            model.place(Pod(daemon.owner_name, daemon), index)
    new |= {index: cluster.members[index].group for index in cluster.upcoming}
    for daemon in cluster.snapshot.daemon_sets:
        fits, owner = fits_now(model, daemon), _owner(daemon)
        for index, group in new.items():
            if fits[index] and all(_owner(pod.pod_class) != owner for pod in model.pods[index]):
                model.place(Pod(daemon.owner_name, _larger(daemon, real.get(group, {}).get(owner))), index)
    _load_static_pods(cluster, examples)


def _load_static_pods(cluster: ClusterState, examples: dict[PlannedGroup, int]) -> None:
    """They come with the machine image, so a group with no node is expected to have those of another."""
    worker = next((index for index in examples.values() if not cluster.model.nodes[index].is_control_plane), None)
    for group in cluster.groups:
        example = None if group.unsuited else examples.get(group, worker)
        for pod in cluster.bound_pods[example] if example is not None else ():
            for index in group.templates.values() if pod.pod_class.owner_kind == "Node" else ():
                cluster.model.place(pod, index)


def _newest_nodes(cluster: ClusterState) -> dict[PlannedGroup, int]:
    """Each group's newest node. One that is starting or leaving comes last, since it may lack some daemons."""
    model = cluster.model

    def rank(index: int) -> tuple[bool, tuple[float, str]]:
        return bool(model.schedulable[index]) and index not in cluster.upcoming, age_order(model.nodes[index])

    return {cluster.members[index].group: index for index in sorted(cluster.members, key=rank)}


def _owner(pod_class: PodClass) -> tuple[str, str, str]:
    return pod_class.owner_kind, pod_class.namespace, pod_class.owner_name


def _larger(template: PodClass, real: PodClass | None) -> PodClass:
    if real and any(amount > template.requests.get(name, 0) for name, amount in real.requests.items()):
        return real
    return template
