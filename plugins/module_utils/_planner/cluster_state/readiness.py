"""Tells a node that never started from one that broke down, and keeps the timers of those that are not ready."""

from __future__ import annotations

from collections.abc import Collection

from ..._model.groups import Instance
from ..._model.nodes import Node
from ..._model.snapshot import Snapshot
from ..._model.state import NEVER_STARTED
from ..._options.scale import Policy

# Seconds. A node gets its Ready condition as it registers.
REGISTERS_WITHIN = 10
# A node cannot become ready and then be found silent in less than this.
_BLINKS_WITHIN = 60


def has_started(node: Node, instance: Instance, snapshot: Snapshot) -> bool:
    """Whether a node that does not work now has worked before. An earlier pass saw that, or its condition shows it."""
    state = snapshot.state
    if state.joined.get(instance.id, 0) <= instance.warm_start:
        return not node.ready and node.ready_changed > max(node.created, instance.warm_start) + REGISTERS_WITHIN
    if state.unready_since.get(node.name) == NEVER_STARTED:
        return not node.ready and node.ready_changed > state.last_pass + _BLINKS_WITHIN
    return True


def unready_timers(
    snapshot: Snapshot, policy: Policy, managed: Collection[str], unstarted: Collection[str]
) -> dict[str, float]:
    """When a node comes back from an outage, the others may follow. So their timers start again."""
    stored, restart = snapshot.state.unready_since, _last_recovery(snapshot, policy)
    timers = {}
    for node in snapshot.nodes:
        is_theirs = node.name not in managed and stored.get(node.name) == NEVER_STARTED
        if node.name in unstarted or is_theirs:
            timers[node.name] = NEVER_STARTED
        elif not node.ready:
            timers[node.name] = max(node.created, node.ready_changed, stored.get(node.name, 0), restart)
    return timers


def _last_recovery(snapshot: Snapshot, policy: Policy) -> float:
    """A blink is no outage. A node that no pass saw down may have been so since the last pass, or since it started."""
    state, outage = snapshot.state, policy.scale_down_unready_time / 2

    def down_since(node: Node) -> float:
        return state.unready_since.get(node.name) or max(state.last_pass, node.created + policy.max_node_provision_time)

    recovered = (node for node in snapshot.nodes if node.ready and node.ready_changed - down_since(node) >= outage)
    return max((node.ready_changed for node in recovered), default=0)
