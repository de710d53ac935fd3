"""Our taints follow from the state alone, so any that a dead pass left behind are put right by the next."""

from __future__ import annotations

from ..model.labels import REMOVAL_TAINT, UNNEEDED_TAINT, Taint
from ..model.snapshot import Snapshot
from ..model.state import State

CLOSED = Taint(REMOVAL_TAINT, "NoSchedule")
_AVOIDED = Taint(UNNEEDED_TAINT, "PreferNoSchedule")


def wanted_taints(snapshot: Snapshot, state: State) -> dict[str, tuple[Taint, ...]]:
    """For each node whose taints of ours are not the ones that it should have."""
    changes: dict[str, tuple[Taint, ...]] = {}
    # While pods are being moved, they are steered past the nodes that go next, or they would be moved again.
    is_moving = state.shrunk is not None and state.shrunk.at == snapshot.now
    for node in snapshot.nodes:
        present = tuple(taint for taint in node.taints if taint.key in (REMOVAL_TAINT, UNNEEDED_TAINT))
        is_avoided = node.name in state.unneeded_since and (is_moving or _AVOIDED in present)
        wanted = (CLOSED,) if node.name in state.removals else (_AVOIDED,) if is_avoided else ()
        if wanted != present:
            changes[node.name] = wanted
    return changes
