"""Carries a plan out, and corrects it to say what really happened."""

from __future__ import annotations

import time
from collections import Counter

from ..._kube.client import KubeError
from ..._kube.draining import set_marks
from ..._scaling.down.taints import wanted_marks
from ..._scaling.down.verdicts import Verdict
from ..._threads import concurrently
from .announce import announce
from .buy import buy
from .drains import Drains
from .evict import evict_round
from .release import exclude_early, released
from .terminate import terminate_round
from .unjoined import terminate_unjoined
from .writer import Writer

# The scheduler may have picked a node just before it was closed, and bind its pod a moment later.
SETTLE_SECONDS = 1.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 3.0
_REFUSED_FOR_GOOD = (400, 403, 422)


def act(writer: Writer) -> None:
    plan = writer.plan
    if plan.is_foreign and not plan.state.tried:  # not even the state belongs in this cluster
        return
    terminations, plan.terminations = plan.terminations, []
    purchases, plan.purchases, drains = plan.purchases, Counter(), Drains(writer)
    exclude_early(drains)
    writer.commit()
    all_tainted = _taint(writer, drains)
    if purchases:
        buy(writer, purchases)
    if terminations:
        terminate_unjoined(writer, terminations)
    if all_tainted and drains.active:
        _drain(writer, drains)
    if plan.drains:
        writer.commit()
    announce(writer)


def _taint(writer: Writer, drains: Drains) -> bool:
    """A failure holds the drains back, but must not stand in the way of a purchase."""
    changes = wanted_marks(writer.plan.snapshot, writer.plan.state, writer.plan.finishing())

    def attempt(node: str) -> KubeError | None:
        try:
            set_marks(writer.kube, node, changes[node])
        except KubeError as error:
            if not error.status:
                raise
            return error
        return None

    failures = {node: error for node, error in zip(changes, concurrently(attempt, changes), strict=True) if error}
    writer.errors += [f"The taints of the node {node} were not changed. {error}" for node, error in failures.items()]
    for drain in [drain for drain in drains.active if drain.node in failures]:
        reason = f"it could not be closed: {str(failures[drain.node]).rstrip('.')}"
        drains.end(drain, Verdict("not_closed", reason, "Mend what refuses the taint."))
        if failures[drain.node].status in _REFUSED_FOR_GOOD:
            del writer.plan.state.removals[drain.node]
            writer.plan.state.failed_drains[drain.node] = (writer.kube.now(), reason)
    return not failures


def _drain(writer: Writer, drains: Drains) -> None:
    """A drain that outlasts `drain_wait` stays in the state, and a later pass goes on with it."""
    deadline, pause = time.monotonic() + writer.options.drain_wait, _FIRST_PAUSE
    time.sleep(SETTLE_SECONDS)
    while True:
        remaining = drains.look(drains.active)
        writer.progress({drain.node: len(pods) for drain, pods in remaining.items()})
        evict_round(drains, {drain: pods for drain, pods in remaining.items() if pods})
        if empty := released(drains, [drain for drain, pods in remaining.items() if not pods]):
            terminate_round(drains, empty)
        if not drains.active or time.monotonic() >= deadline:
            return
        time.sleep(pause)
        pause = min(_LONGEST_PAUSE, pause * 1.5)
