"""Says which nodes are to go even if the cluster needs their room: the interrupted, the broken and the old."""

from __future__ import annotations

from ..._model.well_known import INTERRUPTION_TAINT_PREFIX
from ..._units import format_duration
from ..reasons import Action, NodeDecision, ReasonCode
from .cluster_state import ClusterState


def retired_nodes(cluster: ClusterState) -> dict[int, NodeDecision]:
    """By the node's index, what is reported when it goes."""
    real = (index for index in range(len(cluster.snapshot.nodes)) if index in cluster.members)
    found = {index: _why_retired(cluster, index) for index in real if index not in cluster.upcoming}
    return {index: NodeDecision(*why, action=Action.REMOVE) for index, why in found.items() if why}


def _why_retired(cluster: ClusterState, index: int) -> tuple[ReasonCode, str] | None:
    node, member, now = cluster.snapshot.nodes[index], cluster.members[index], cluster.now
    policy = member.group.policy
    if not node.ready:
        is_broken = cluster.unready_for(index) >= policy.scale_down_unready_time
        return (
            (ReasonCode.NOT_READY, f"it has not been ready for {format_duration(policy.scale_down_unready_time)}")
            if is_broken
            else None
        )
    for taint in node.taints:
        if taint.key.startswith(INTERRUPTION_TAINT_PREFIX):
            return ReasonCode.INTERRUPTED, f"it is about to be interrupted, as its taint {taint.key} says"
    if member.instance and member.instance.terminating:
        return ReasonCode.INTERRUPTED, "its instance is being terminated"
    if 0 < policy.max_node_age <= now - max(node.created, member.instance.warm_start if member.instance else 0):
        return ReasonCode.EXPIRED, f"it is older than {format_duration(policy.max_node_age)}"
    return None
