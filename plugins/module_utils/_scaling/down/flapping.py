"""Ends flapping: once a drain has had to be undone, no pod is evicted until the load changes."""

from __future__ import annotations

from collections import Counter

from ..model.snapshot import Snapshot
from ..model.state import Load, Shrink, State

_BOUNCE_WINDOW = 3600


def note_drains(snapshot: Snapshot, state: State, *, evicts: bool) -> None:
    if evicts:
        state.shrunk = Shrink(snapshot.now, load_of(snapshot), _staying(snapshot, state))
    elif state.shrunk:
        state.shrunk.nodes = min(state.shrunk.nodes, _staying(snapshot, state))


def note_shortage(snapshot: Snapshot, state: State) -> None:
    """A node was bought or taken back. The last drain is to blame unless the load has grown or a node was lost."""
    shrunk, state.shrunk = state.shrunk, None
    if shrunk and snapshot.now - shrunk.at < _BOUNCE_WINDOW and _staying(snapshot, snapshot.state) >= shrunk.nodes:
        load = load_of(snapshot)
        if load[0] <= shrunk.load[0] and load[1] <= shrunk.load[1]:
            state.tight = load


def is_tight(snapshot: Snapshot, state: State) -> bool:
    """Whether the load is still within half a node of the one under which a drain was undone."""
    if state.tight and not is_near(snapshot, state.tight):
        state.tight = None
    return state.tight is not None


def is_near(snapshot: Snapshot, load: Load) -> bool:
    """Whether the load is within half a node of that one."""
    nodes = snapshot.nodes
    return all(
        2 * len(nodes) * abs(now - then) <= sum(node.allocatable.get(resource, 0) for node in nodes)
        for resource, now, then in zip(("cpu", "memory"), load_of(snapshot), load, strict=True)
    )


def _staying(snapshot: Snapshot, state: State) -> int:
    return sum(node.ready and not node.cordoned and node.name not in state.removals for node in snapshot.nodes)


def load_of(snapshot: Snapshot) -> Load:
    """The same at every point of a drain: a terminating pod counts until its replacement does."""
    shapes = Counter(
        pod.shape for pod in snapshot.pods if not pod.shape.daemon and (not pod.deleted or pod.shape.replaced_once_gone)
    )
    cpu, memory = (
        sum(shape.requests.get(name, 0) * count for shape, count in shapes.items()) for name in ("cpu", "memory")
    )
    return cpu, memory
