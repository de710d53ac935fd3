"""Tries taking nodes out of the cluster: whether they may go, and where their pods would run."""

from __future__ import annotations

from collections.abc import Sequence

from ..._model.pods import Pod
from ..cluster_state.cluster_state import ClusterState
from ..cluster_state.planned_group import PlannedGroup
from ..reasons import NodeDecision, ReasonCode
from ..scale_up.headroom import HeadroomPools
from ..scheduler.placement import NodeChooser, largest_first, place_all
from .eviction_rules import EvictionRules, annotation_blocker

# The node that each pod would move to.
Moves = dict[Pod, int]


class RemovalSimulator:
    def __init__(self, cluster: ClusterState) -> None:
        self.cluster, self._model, self._snapshot = cluster, cluster.model, cluster.snapshot
        self.rules = EvictionRules(cluster.snapshot, cluster.policy, cluster.state.pinned)
        self._headroom = HeadroomPools(cluster)

    def blocker(self, index: int) -> NodeDecision | None:
        """Why the node stays, whatever room there is elsewhere."""
        cluster, node, member = self.cluster, self._snapshot.nodes[index], self.cluster.members[index]
        if index in cluster.upcoming or (member.instance and member.instance.state == "starting"):
            return NodeDecision(ReasonCode.STARTING, "it is still starting", "Wait for it to start.")
        if node.name == self._snapshot.own_node:
            return NodeDecision(ReasonCode.OWN_NODE, "this pass runs on it", "Run passes from elsewhere.")
        if node.is_control_plane and not cluster.policy.include_master_nodes:
            return NodeDecision(ReasonCode.CONTROL_PLANE, "it is a control-plane node", "Set include_master_nodes.")
        return (
            annotation_blocker(node)
            or self.group_blocker(member.group)
            or self.rules.blocker(cluster.bound_pods[index])
        )

    def group_blocker(self, group: PlannedGroup) -> NodeDecision | None:
        """Why no instance of the group may be terminated."""
        if group.observed.problem:
            return NodeDecision(ReasonCode.GROUP_UNUSABLE, f"{group.name}: {group.observed.problem}", "Fix the group.")
        if group.name in self._snapshot.refreshing:
            return NodeDecision(
                ReasonCode.INSTANCE_REFRESH, f"{group.name} is in an instance refresh", "Wait for it to end."
            )
        return None

    def is_forced_out(self, index: int) -> bool:
        group = self.cluster.members[index].group
        return group.force_max_size and group.desired > group.max_size

    def pods_to_move(self, index: int) -> list[Pod]:
        """The pods that would need room elsewhere. That includes those that the plan has sent to this node."""
        return [pod for pod in self._model.pods[index] if pod.needs_room]

    def remove(self, index: int, choose: NodeChooser) -> Moves | NodeDecision:
        """Moves the node's pods and takes the node out of its group. If that fails, it changes nothing and says why."""
        member, is_forced = self.cluster.members[index], self.is_forced_out(index)
        if member.instance and (blocker := member.group.termination_blocker(member.instance)):
            return blocker
        with self._model.trial() as keep:
            moves, left = self.move_pods([index], choose, give_up=not is_forced)
            if left and not is_forced:
                return _no_room_for(left[0])
            if not is_forced and (short := self._headroom.short([index, *moves.values()])):
                reason = f"{short[0][0].name} needs it as headroom in {short[0][1]}"
                return NodeDecision(ReasonCode.HEADROOM, reason, "Lower the buffer options.")
            self.cluster.remove_node(index)
            keep()
        return moves

    def move_pods(
        self, indices: Sequence[int], choose: NodeChooser, *, give_up: bool = True, smallest_first: bool = False
    ) -> tuple[Moves, list[Pod]]:
        """Empties the nodes. Returns where the pods went, and those that found no room.

        The nodes stay in the model, unschedulable, since during a real drain each is still a topology domain.
        """
        model, pods = self._model, []
        for index in indices:
            model.set_schedulable(index, False)
            pods += self.pods_to_move(index)
            for pod in [pod for pod in model.pods[index] if not pod.pod_class.daemon]:
                model.remove(pod, index)
        pods = largest_first(model, pods)
        if smallest_first:
            pods = sorted(pods, key=lambda pod: pod.pod_class.priority)[::-1]
        return place_all(model, pods, choose, give_up=give_up)

    def fits_in_any_order(self, indices: Sequence[int], choose: NodeChooser) -> bool:
        """Replacement pods reach the scheduler in no fixed order, so both extremes are tried."""
        for smallest_first in (True, False):
            with self._model.trial():
                if self.move_pods(indices, choose, smallest_first=smallest_first)[1]:
                    return False
        return True


def _no_room_for(pod: Pod) -> NodeDecision:
    if pod.state == "spare":
        return NodeDecision(ReasonCode.HEADROOM, "it is needed as headroom", "Lower buffer_room_for.")
    if pod.state != "bound":
        return NodeDecision(ReasonCode.NEEDED, f"the pending pod {pod} needs it", "Wait for the pod to be placed.")
    return NodeDecision(
        ReasonCode.NEEDED, f"the pod {pod} fits on no other node", "Lower requests, or turn on consolidate."
    )
