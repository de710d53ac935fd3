"""Adds nodes for the pods of nodes that are about to be interrupted, before those pods are pending."""

from __future__ import annotations

from ..._model.pods import Pod
from ..._model.state import Tries
from ..cluster_state.cluster_state import ClusterState
from ..cluster_state.retirement import retired_nodes
from ..reasons import ReasonCode
from ..scheduler.filters import fits_now
from ..scheduler.placement import first_fit, largest_first, place_all
from .packing import add_nodes_for


def replace_interrupted_nodes(cluster: ClusterState) -> list[str]:
    """Returns the nodes that get a replacement. Their pods stay where they are in the model, until they are drained."""
    model, tries, before = cluster.model, cluster.state.interruptions, len(cluster.added)
    doomed = [index for index, why in retired_nodes(cluster).items() if why.code is ReasonCode.INTERRUPTED]
    homeless: list[Pod] = []
    left: list[Pod] = []
    with model.trial():
        for index in doomed:
            model.set_schedulable(index, False)
        for index in doomed:
            earlier = tries.get(model.nodes[index].name, Tries())
            if earlier.are_used_up or cluster.snapshot.is_soon_after(earlier.at):
                continue
            homeless += (pods := _move_pods(cluster, index))
            left += _add_a_like_node(cluster, index, pods)
        helped = set(homeless).difference(add_nodes_for(cluster, largest_first(model, left)))
        new = [cluster.members[index] for index in cluster.added[before:]]
    for member in new:
        cluster.add_node(member.group, member.zone, needs_zone=True)
    return sorted({pod.node for pod in helped})


def _move_pods(cluster: ClusterState, index: int) -> list[Pod]:
    """Moves the pods that will be replaced to other nodes. Returns those that find no room."""
    model = cluster.model
    running = (pod for pod in model.pods[index] if pod.needs_room and pod.state == "bound")
    pods = largest_first(model, (pod for pod in running if pod.pod_class.owner_kind and not pod.pod_class.unmodelled))
    for pod in pods:
        model.remove(pod, index)
    return place_all(model, pods, first_fit(model))[1]


def _add_a_like_node(cluster: ClusterState, index: int, pods: list[Pod]) -> list[Pod]:
    """Returns the pods that are left. The same group suits the pods, and the same zone keeps the zones even."""
    model, member = cluster.model, cluster.members[index]
    templates = member.group.templates
    for wanted in ([member.zone], templates) if pods else ():
        route = cluster.route(member.group, wanted)
        if len(route) == 1 and fits_now(model, pods[0].pod_class)[templates[route[0]]]:
            cluster.add_nodes(member.group, route)
            return place_all(model, pods, first_fit(model))[1]
    return pods
