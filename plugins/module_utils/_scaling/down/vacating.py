"""Tries taking nodes out of the fleet: whether they may go, and where their pods would."""

from __future__ import annotations

from collections.abc import Sequence

from ..._units import parse_duration
from ..fleet.fleet import Fleet
from ..fleet.managed import ManagedGroup
from ..machines.tags import group_option
from ..model.groups import Instance
from ..model.nodes import Node
from ..model.pods import Pod
from ..model.snapshot import Snapshot
from ..scheduler.placement import Chooser, largest_first, place_all
from ..up.headroom import Buffers
from .blockers import Blockers
from .verdicts import Verdict

Moves = dict[Pod, int]


def group_objection(group: ManagedGroup, instance: Instance) -> Verdict | None:
    """Asked again, of a fresh reading, just before the instance is terminated."""
    name = group.name
    if instance.protected:
        return Verdict("scale_in_protection", "its instance is protected from scale-in", "Lift the protection.")
    if "Terminate" in group.group.suspended:
        return Verdict("suspended", f"the Terminate process of {name} is suspended", "Resume the process.")
    if group.size_without(instance) < group.min_size:
        return Verdict("minimum_size", f"{name} is at its minimum size of {group.min_size}", "Lower the minimum.")
    if group.would_unbalance(instance):
        reason = f"its removal would leave the zones of {name} uneven, and AZRebalance would then kill a node"
        return Verdict("zone_balance", reason, "Suspend AZRebalance, or use one group for each zone.")
    return None


def unusable(group: ManagedGroup, snapshot: Snapshot) -> Verdict | None:
    if group.group.problem:
        return Verdict("group_unusable", f"{group.name}: {group.group.problem}", "Mend the group.")
    if group.name in snapshot.refreshing:
        return Verdict("instance_refresh", f"{group.name} is in an instance refresh", "Wait for its end.")
    return None


def annotated(node: Node) -> Verdict | None:
    return Verdict("annotated", f"it is annotated {node.kept_by}", "Remove the annotation.") if node.kept_by else None


def group_seconds(group: ManagedGroup, option: str, default: float) -> float:
    text = group_option(group.group, option)
    return default if text is None else parse_duration(text)


class Vacater:
    def __init__(self, fleet: Fleet, snapshot: Snapshot) -> None:
        self.fleet, self._snapshot = fleet, snapshot
        self.blockers = Blockers(snapshot, fleet.policy, fleet.state.pinned)
        self._buffers = Buffers(fleet)

    def objection(self, index: int) -> Verdict | None:
        """Why the node stays, whatever room there is elsewhere."""
        node, member = self._snapshot.nodes[index], self.fleet.members[index]
        if index in self.fleet.arriving or (member.instance and member.instance.state == "starting"):
            return Verdict("starting", "it is still starting", "Wait for it to start.")
        if node.name == self._snapshot.own_node:
            return Verdict("own_node", "this pass runs on it", "Run passes from elsewhere.")
        if node.is_control_plane and not self.fleet.policy.include_master_nodes:
            return Verdict("control_plane", "it is a control-plane node", "Set include_master_nodes.")
        objection = annotated(node) or unusable(member.group, self._snapshot)
        return objection or self.blockers.immovable(self.fleet.residents[index])

    def is_forced_out(self, index: int) -> bool:
        group = self.fleet.members[index].group
        return group.force_max_size and group.desired > group.max_size

    def movers(self, index: int) -> list[Pod]:
        """The pods that need room elsewhere, including those that the plan has sent here."""
        pods = self.fleet.cluster.pods[index]
        return [pod for pod in pods if not pod.shape.daemon and (not pod.deleted or pod.shape.replaced_once_gone)]

    def vacate(self, index: int, choose: Chooser) -> Moves | Verdict:
        """Moves the node's pods and gives the node back, or changes nothing and says why."""
        fleet, member = self.fleet, self.fleet.members[index]
        if member.instance and (objection := group_objection(member.group, member.instance)):
            return objection
        is_forced = self.is_forced_out(index)
        with fleet.cluster.trial() as keep:
            moves, left = self.move([index], choose, give_up=not is_forced)
            if left and not is_forced:
                return _no_room(left[0])
            if not is_forced and (short := self._buffers.short([index, *moves.values()])):
                reason = f"{short[0][0].name} needs it as headroom in {short[0][1]}"
                return Verdict("headroom", reason, "Lower the buffer options.")
            fleet.give_back(index)
            keep()
        return moves

    def move(
        self, indices: Sequence[int], choose: Chooser, *, give_up: bool = True, smallest_first: bool = False
    ) -> tuple[Moves, list[Pod]]:
        """The nodes stay in the model, closed, since during a real drain each is still a domain to spread over."""
        cluster, pods = self.fleet.cluster, []
        for index in indices:
            cluster.set_open(index, False)
            pods += self.movers(index)
            for pod in [pod for pod in cluster.pods[index] if not pod.shape.daemon]:
                cluster.lift(pod, index)
        pods = largest_first(cluster, pods)
        if smallest_first:
            pods = sorted(pods, key=lambda pod: pod.shape.priority)[::-1]
        return place_all(cluster, pods, choose, give_up=give_up)


def _no_room(pod: Pod) -> Verdict:
    if pod.state == "spare":
        return Verdict("headroom", "it is needed as headroom", "Lower buffer_room_for.")
    if pod.state != "bound":
        return Verdict("needed", f"the pending pod {pod} needs it", "Wait for the pod to be placed.")
    return Verdict("needed", f"the pod {pod} fits on no other node", "Lower requests, or turn on consolidate.")
