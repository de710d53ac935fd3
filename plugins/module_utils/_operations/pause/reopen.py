"""Takes nodefit's taints and label off the nodes, for when no pass will."""

from __future__ import annotations

from contextlib import suppress

from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._kube.cluster import KubeCluster
from ..._kube.state import KubeStateStore
from ..._libraries import msgspec
from ..._model.nodes import Marks
from ..._model.state import State
from ..._text import some
from ..scale.marks import marks_on
from .locking import between_passes

# A live pass notices a pause within a round of its drain. A dead one's lock is not worth the wait.
_PATIENCE = 5


def reopen_nodes(kube: Kube, namespace: str, *, check_mode: bool = False) -> tuple[list[str], list[str]]:
    """Returns the changes and the warnings. Passes must be paused or stopped."""
    store, cluster = KubeStateStore(kube, namespace), KubeCluster(kube, namespace)

    def marked() -> tuple[State, list[str], list[str]]:
        state = State()
        with suppress(NodefitError):  # a damaged state is no reason to leave nodes closed
            state = store.read()
        names = [node.name for node in cluster.read_nodes() if marks_on(node) != Marks()]
        since = kube.now() - kube.timings.lingers_for
        ending = {name for name, each in state.removals.items() if each.is_sent and each.entered > since}
        return state, [name for name in names if name not in ending], [name for name in names if name in ending]

    state, names, ending = marked()
    if (names or state.removals) and not check_mode:
        with between_passes(store, _PATIENCE) as holder:
            state, now_marked, ending = marked()
            names = sorted({*names, *now_marked}.difference(ending))
            for node, error in cluster.set_marks(dict.fromkeys(now_marked, Marks()), lambda: None).items():
                raise NodefitError(f"The node {node} is still tainted. {error}", changed=True)
            if state.removals and not holder:
                sent = {name: each for name, each in state.removals.items() if each.is_sent}
                store.write(msgspec.structs.replace(state, removals=sent))
    warnings = [f"These nodes stay closed, since their instances are being terminated: {some(ending)}."] * bool(ending)
    return [f"reopen {name}" for name in names], warnings
