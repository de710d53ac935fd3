"""Terminates empty nodes one by one, each after a fresh reading of its group, its Node and its pods."""

from __future__ import annotations

from ..._errors import ApiError
from ..._model.well_known import REMOVAL_TAINT
from ..._planner.plan import Drain
from ..._planner.reasons import NodeDecision, ReasonCode
from ..._planner.scale_down.eviction_rules import annotation_blocker
from .drains import Drains
from .recheck import FreshGroups

# A reading of the groups is trusted for this long.
_MOST_SECONDS = 20


def terminate_round(drains: Drains, empty: list[Drain]) -> None:
    """Picks the order so that zones stay even, whichever drains end first and whichever terminations fail."""
    clock, queue = drains.context.clock, list(empty)
    end, groups = clock.now() + _MOST_SECONDS, FreshGroups(drains.context, (drain.termination for drain in empty))
    while queue and clock.now() < end:
        blockers = ((drain, groups.blocker(drain.termination)) for drain in queue)
        drain, blocker = next(
            (each for each in blockers if not each[1] or each[1].code is not ReasonCode.ZONE_BALANCE), (None, None)
        )
        if drain is None:
            _wait_for_other_zones(drains, queue, groups)
            return
        queue.remove(drain)
        if blocker := blocker or _node_blocker(drains, drain):
            drains.reopen(drain, blocker)
        elif _terminate(drains, drain):
            groups.note_termination(drain.termination)


def _wait_for_other_zones(drains: Drains, uneven: list[Drain], groups: FreshGroups) -> None:
    still_draining = {drain.termination.group for drain in drains.active if drain not in uneven}
    for drain in uneven:
        if drain.termination.group in still_draining:
            drains.wait(drain, "it is empty, and waits for a node of another zone to go first")
        elif blocker := groups.blocker(drain.termination):
            drains.reopen(drain, blocker)


def _node_blocker(drains: Drains, drain: Drain) -> NodeDecision | None:
    node = drains.context.cluster.read_node(drain.node)
    if node is None or node.instance_id != drain.termination.instance.id or REMOVAL_TAINT not in node.taints:
        reason = "someone untainted or deleted the node during its drain"
        return NodeDecision(ReasonCode.CHANGED, reason, "Wait for the next pass.")
    return annotation_blocker(node)


def _terminate(drains: Drains, drain: Drain) -> bool:
    """Returns whether the instance was terminated."""
    context, tries = drains.context, drains.removal(drain).tries
    drains.note(drain, sent=context.clock.now(), tries=tries + 1)
    context.save()
    # The last look comes as late as it can, since a pod that names its node ignores the taint.
    if drains.read_remaining([drain]).get(drain) != []:
        if drain in drains.active:
            drains.note(drain, sent=0, tries=tries)
        return False
    context.store.require_lock(renew=False)
    try:
        context.cloud.terminate(drain.termination)
    except ApiError as error:
        if not error.is_final:
            raise ApiError(f"{error} The next pass terminates {drain.node} only if it is still in service.") from error
        decision = NodeDecision(ReasonCode.TERMINATE_REFUSED, str(error).rstrip("."), "Fix what the cloud objects to.")
        drains.fail(drain, decision, is_error=True)
        return False
    drains.note(drain, done=True)
    drains.end(drain, drain.decision)
    return True
