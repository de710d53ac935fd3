"""Tells a node that never started from one that broke down, and keeps the timers of those that are not ready."""

from __future__ import annotations

from collections.abc import Collection

from ..._model.groups import Instance
from ..._model.nodes import Node
from ..._model.snapshot import Snapshot
from ..._model.state import NEVER_STARTED, Unready
from ..._options.scale import Policy
from ..._options.timings import Timings


def has_started(node: Node, instance: Instance, snapshot: Snapshot, timings: Timings) -> bool:
    """Whether a node that does not work now has worked before. An earlier pass saw that, or its condition shows it."""
    state = snapshot.state
    if state.joined.get(instance.id, 0) <= instance.warm_start:
        return not node.ready and node.ready_changed > max(node.created, instance.warm_start) + timings.registers_within
    if state.unready.get(node.name) == NEVER_STARTED:
        return not node.ready and node.ready_changed > state.last_pass + timings.blinks_within
    return True


def unready_nodes(
    snapshot: Snapshot, policy: Policy, managed: Collection[str], unstarted: Collection[str]
) -> dict[str, Unready]:
    """When a node comes back from an outage, those that failed with it may follow. So their timers start again."""
    state, outage, found = snapshot.state, policy.scale_down_unready_time / 2, {}
    recoveries = _recoveries(snapshot, policy, outage)
    for node in snapshot.nodes:
        known = state.unready.get(node.name)
        is_new = (known == NEVER_STARTED and not node.is_open) or _is_booting(node, snapshot.now, policy)
        if node.name in unstarted or (node.name not in managed and is_new):
            found[node.name] = NEVER_STARTED
        elif not node.ready:
            # The condition also changes between False and Unknown.
            is_unbroken = (
                node.ready_changed <= state.last_pass or snapshot.now - state.last_pass <= policy.timings.usual_gap
            )
            if not (known and known.since and is_unbroken):
                known = Unready(max(node.created, node.ready_changed))
            returns = (back for failed, back in recoveries if failed <= known.since + outage and known.since < back)
            found[node.name] = Unready(known.since, max([known.restarted, *returns]))
    return found


def _is_booting(node: Node, now: float, policy: Policy) -> bool:
    is_unchanged = node.ready_changed <= node.created + policy.timings.registers_within
    return not node.ready and is_unchanged and now - node.created < policy.max_node_provision_time


def _recoveries(snapshot: Snapshot, policy: Policy, outage: float) -> list[tuple[float, float]]:
    """When each node that is back from an outage had failed, and when it came back. A blink is no outage."""
    state = snapshot.state

    def failed(node: Node) -> float:
        """One that no pass saw down may have been so since the last pass, or since it started."""
        unseen = max(state.last_pass, node.created + policy.max_node_provision_time)
        return state.unready.get(node.name, NEVER_STARTED).since or unseen

    spells = ((failed(node), node.ready_changed) for node in snapshot.nodes if node.ready)
    return [(start, end) for start, end in spells if end - start >= outage]
