"""Our taints and labels follow from the state alone, so the next pass puts right any that a dead one left behind."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ..model.labels import EXCLUDED_BY_US, EXCLUDED_LABEL, REMOVAL_TAINT, UNNEEDED_TAINT, Taint
from ..model.snapshot import Snapshot
from ..model.state import State
from ..schedules import running_beside

CLOSED = Taint(REMOVAL_TAINT, "NoSchedule")
_AVOIDED = Taint(UNNEEDED_TAINT, "PreferNoSchedule")


@dataclass(frozen=True)
class Marks:
    """What nodefit has put on a node."""

    taints: tuple[Taint, ...] = ()
    is_excluded: bool = False


def wanted_marks(snapshot: Snapshot, state: State, finishing: Collection[str]) -> dict[str, Marks]:
    """For each node whose marks are not the ones that it should have. `finishing` nodes are kept only by Jobs."""
    changes: dict[str, Marks] = {}
    # While pods are being moved, they are steered past the nodes that go next, or they would be moved again.
    is_moving = state.shrunk is not None and state.shrunk.at == snapshot.now
    theirs = {name for each in running_beside(state, snapshot.now) for name in each.unneeded_since}
    for node in snapshot.nodes:
        present = tuple(taint for taint in node.taints if taint.key in (REMOVAL_TAINT, UNNEEDED_TAINT))
        label, removal = node.labels.get(EXCLUDED_LABEL), state.removals.get(node.name)
        is_avoided = (node.name in state.unneeded_since and (is_moving or node.name in finishing)) or (
            _AVOIDED in present and (node.name in state.unneeded_since or node.name in theirs)
        )
        wanted = Marks(
            (CLOSED,) if removal else (_AVOIDED,) if is_avoided else (),
            bool(removal and removal.excluded and label in (None, EXCLUDED_BY_US)),
        )
        if wanted != Marks(present, label == EXCLUDED_BY_US):
            changes[node.name] = wanted
    return changes
