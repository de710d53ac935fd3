"""Which of the removals that earlier passes began still stand."""

from __future__ import annotations

from collections.abc import Iterable

from ..model.pods import Pod
from ..model.snapshot import Snapshot
from ..model.state import Removal, State
from ..schedules import groups_of_others

# A node that is ready this long after its termination was not terminated.
_LINGERS_FOR = 10 * 60
_MOST_TRIES = 4


def settle_removals(snapshot: Snapshot, state: State) -> None:
    """Notes the terminations that took effect, and drops each removal that can no longer end in one."""
    nodes = {node.name: node for node in snapshot.nodes}
    lifecycle = {each.id: each.state for group in snapshot.groups for each in group.instances}
    state.terminated = {name: at for name, at in state.terminated.items() if snapshot.now - at < _LINGERS_FOR}
    if state.pinned:
        state.pinned = sorted({pod.uid for pod in snapshot.pods}.intersection(state.pinned))
    for pod in snapshot.pods if state.removals else ():
        if pod.node in state.removals:
            state.pinned += came_back(state.removals[pod.node], [pod])
    theirs = groups_of_others(state, snapshot.now)
    for name, removal in [pair for pair in state.removals.items() if pair[1].group not in theirs]:
        node, stage = nodes.get(name), lifecycle.get(removal.instance_id)
        in_service = stage in ("starting", "running")
        removal.done = removal.done or bool(removal.sent and not in_service)
        if node is None or node.instance_id != removal.instance_id:
            stands = False
        elif removal.done:
            stands = stage == "leaving" or not node.ready or snapshot.now - removal.sent < _LINGERS_FOR
        elif removal.tries >= _MOST_TRIES:
            state.failed_drains[name] = (snapshot.now, f"its instance outlived {removal.tries} tries to terminate it")
            stands = False
        else:
            stands = in_service
        if not stands:
            del state.removals[name]


def came_back(removal: Removal, pods: Iterable[Pod]) -> list[str]:
    """The UIDs of those pods on a closed node that took an evicted one's place, as the scheduler would not let them."""
    workloads = set(removal.pods.values())
    return [pod.uid for pod in pods if not (pod.shape.daemon or pod.uid in removal.pods) and pod.workload in workloads]


def last_doubtful_termination(snapshot: Snapshot) -> float:
    """When a termination was last sent that is not known to have been answered, of an instance still in service."""
    in_service = {each.id for group in snapshot.groups for each in group.instances if each.state != "leaving"}
    removals = snapshot.state.removals.values()
    return max((each.sent for each in removals if not each.done and each.instance_id in in_service), default=0)
