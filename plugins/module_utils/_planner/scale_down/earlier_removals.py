"""Finds out which of the removals that earlier passes began still stand."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ..._libraries import msgspec
from ..._model.pods import Pod
from ..._model.snapshot import Snapshot
from ..._model.state import Removal
from ..schedules import groups_of_others
from ..sizes import unanswered_terminations

# An instance shuts down within a few minutes. A node that is still ready after this long was not terminated.
LINGERS_FOR = 10 * 60
_MOST_TRIES = 4


@dataclass(frozen=True)
class Settled:
    """Each field is as in the state. `failed_drains` has only the new ones."""

    removals: dict[str, Removal]
    failed_drains: dict[str, tuple[float, str]]
    pinned: list[str]


def settle_removals(snapshot: Snapshot) -> Settled:
    """Notes the terminations that took effect, and drops each removal that can no longer end in one."""
    state, now = snapshot.state, snapshot.now
    nodes = {node.name: node for node in snapshot.nodes}
    lifecycle = {each.id: each.state for group in snapshot.groups for each in group.instances}
    warm_starts = {each.id: each.warm_start for group in snapshot.groups for each in group.instances}
    theirs = groups_of_others(state, now).difference(group.name for group in snapshot.groups)
    removals, failed_drains, unanswered = {}, {}, unanswered_terminations(state)
    for name, removal in state.removals.items():
        node, stage = nodes.get(name), lifecycle.get(removal.instance_id)
        in_service = stage in ("starting", "running")
        if removal.group in theirs:
            removals[name] = removal
        elif node is None or node.instance_id != removal.instance_id:
            continue
        elif removal.instance_id in unanswered and not removal.done:
            removals[name] = removal
        elif removal.done and warm_starts.get(removal.instance_id, 0) > removal.sent:
            continue  # the instance went to a warm pool, and is back
        elif removal.done or (removal.sent and not in_service):
            if stage == "leaving" or not node.ready or now - removal.sent < LINGERS_FOR:
                removals[name] = msgspec.structs.replace(removal, done=True)
        elif removal.tries >= _MOST_TRIES:
            failed_drains[name] = (now, f"its instance outlived {removal.tries} tries to terminate it")
        elif in_service:
            removals[name] = removal
    return Settled(removals, failed_drains, _pinned(snapshot))


def came_back(removal: Removal, pods: Iterable[Pod]) -> list[str]:
    """The UIDs of the pods on a tainted node that have replaced evicted ones. They must have bypassed the scheduler."""
    workloads = set(removal.pods.values())
    return [
        pod.uid for pod in pods if not (pod.pod_class.daemon or pod.uid in removal.pods) and pod.workload in workloads
    ]


def _pinned(snapshot: Snapshot) -> list[str]:
    state = snapshot.state
    pinned = sorted({pod.uid for pod in snapshot.pods}.intersection(state.pinned)) if state.pinned else []
    draining = (pod for pod in snapshot.pods if pod.node in state.removals) if state.removals else ()
    return pinned + [uid for pod in draining for uid in came_back(state.removals[pod.node], [pod])]
