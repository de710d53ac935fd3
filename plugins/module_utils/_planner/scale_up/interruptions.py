"""Adds nodes for the pods of nodes that are about to be interrupted, before those pods are pending."""

from __future__ import annotations

from ..cluster_state.cluster_state import ClusterState
from ..cluster_state.retirement import retired_nodes
from ..reasons import ReasonCode
from ..scheduler.placement import first_fit, largest_first, place_all
from .packing import add_nodes_for


def replace_interrupted_nodes(cluster: ClusterState) -> list[str]:
    """Returns the nodes that get a replacement. Each gets one only once, so a notice that stays costs no more."""
    model, replaced = cluster.model, cluster.state.replacements
    doomed = [index for index, why in retired_nodes(cluster).items() if why.code is ReasonCode.INTERRUPTED]
    on = {pod: index for index in doomed for pod in model.pods[index] if pod.needs_room and pod.pod_class.owner_kind}
    pods = largest_first(model, (pod for pod in on if pod.state == "bound" and not pod.pod_class.unmodelled))
    before = len(cluster.added)
    with model.trial():
        for index in doomed:
            model.set_schedulable(index, False)
        for pod in pods:
            model.remove(pod, on[pod])
        place_all(model, [pod for pod in pods if pod.node in replaced], first_fit(model))
        homeless = place_all(model, [pod for pod in pods if pod.node not in replaced], first_fit(model))[1]
        helped = set(homeless).difference(add_nodes_for(cluster, homeless))
        new = [cluster.members[index] for index in cluster.added[before:]]
    for member in new:
        cluster.add_node(member.group, member.zone, needs_zone=True)
    return sorted({pod.node for pod in helped})
