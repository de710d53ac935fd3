"""Finds out which of the removals that earlier passes began still stand."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ..._libraries import msgspec
from ..._model.pods import Pod
from ..._model.snapshot import Snapshot
from ..._model.state import Removal, Retry
from ..._options.timings import Timings
from ..sizes import unanswered_terminations
from .retries import Retries

_MOST_TRIES = 4


def advance_removals(
    snapshot: Snapshot, retries: Retries, theirs: Collection[str], timings: Timings
) -> dict[str, Removal]:
    """Notes the terminations that took effect, and drops each removal that can no longer end in one."""
    state, now = snapshot.state, snapshot.now
    nodes = {node.name: node for node in snapshot.nodes}
    instances = {each.id: each for group in snapshot.groups for each in group.instances}
    removals, unanswered = {}, unanswered_terminations(state)
    for name, removal in state.removals.items():
        node, instance = nodes.get(name), instances.get(removal.instance_id)
        in_service = instance is not None and instance.state != "leaving"
        if removal.group in theirs:
            removals[name] = removal
        elif node is None or node.instance_id != removal.instance_id:
            continue
        elif removal.instance_id in unanswered and not removal.is_done:
            removals[name] = removal
        elif removal.is_done and instance and instance.warm_start > removal.entered:
            continue  # the instance went to a warm pool, and is back
        elif removal.is_done or (removal.is_sent and not in_service):
            if (instance and not in_service) or not node.ready or now - removal.entered < timings.lingers_for:
                removals[name] = msgspec.structs.replace(removal, stage="terminated")
        elif removal.tries >= _MOST_TRIES:
            retries.strike(Retry("drain", f"its instance outlived {removal.tries} tries to terminate it", node=name))
        elif in_service:
            removals[name] = removal
    return removals


def came_back(removal: Removal, pods: Iterable[Pod]) -> list[str]:
    """The UIDs of the pods on a tainted node that have replaced evicted ones. They must have bypassed the scheduler."""
    workloads = set(removal.pods.values())
    return [
        pod.uid for pod in pods if not (pod.pod_class.daemon or pod.uid in removal.pods) and pod.workload in workloads
    ]


def pinned_pods(snapshot: Snapshot) -> list[str]:
    state = snapshot.state
    pinned = sorted({pod.uid for pod in snapshot.pods}.intersection(state.pinned)) if state.pinned else []
    draining = (pod for pod in snapshot.pods if pod.node in state.removals) if state.removals else ()
    return pinned + [uid for pod in draining for uid in came_back(state.removals[pod.node], [pod])]
