"""Terminates empty nodes. Each is checked just before its own request, and the waits for the answers overlap."""

from __future__ import annotations

from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property

from ..._errors import ApiError, NodefitError
from ..._model.well_known import REMOVAL_TAINT
from ..._planner.plan import Drain
from ..._planner.reasons import NodeDecision, ReasonCode
from ..._planner.scale_down.eviction_rules import annotation_blocker
from .drains import Drains
from .recheck import FreshGroups

# A reading of the groups is trusted for this long.
_MOST_SECONDS = 20
# By judgement, since a throttled termination is not retried and the whole account shares Auto Scaling's rate limit.
_MOST_UNANSWERED, _MOST_IN_A_PERIOD, _PERIOD = 8, 50, 10


def terminate_round(drains: Drains, empty: list[Drain]) -> None:
    """Picks the order so that zones stay even, whichever drains end first and whichever terminations fail."""
    terminator = _Terminator(drains, empty)
    try:
        terminator.run()
    except NodefitError:
        terminator.note_last_answers()
        raise


class _Terminator:
    def __init__(self, drains: Drains, empty: list[Drain]) -> None:
        self._drains, self._context, self._queue = drains, drains.context, list(empty)
        self._end = self._context.clock.now() + _MOST_SECONDS
        self._unanswered: dict[Drain, Future[None]] = {}
        # The first request goes alone, so that a cloud that refuses or does not answer is asked only once.
        self._most_unanswered = 1
        for drain in empty:
            drains.wait(drain, "it is empty, and is about to be terminated")

    def run(self) -> None:
        while self._queue or self._unanswered:
            if answered := next((drain for drain, answer in self._unanswered.items() if answer.done()), None):
                self._note_answer(answered)
            elif self._may_send() and (drain := self._next_allowed()):
                self._queue.remove(drain)
                self._send(drain)
            elif self._unanswered:
                self._note_answer(next(iter(self._unanswered)))
            else:
                break
        if self._queue and self._may_send():
            self._hold_back()

    def note_last_answers(self) -> None:
        """After a failure, so that the result tells what became of the requests that were on their way."""
        for drain in list(self._unanswered):
            with suppress(NodefitError):  # the first failure is the one to report
                self._note_answer(drain)

    @cached_property
    def _groups(self) -> FreshGroups:
        """A round that may send nothing reads nothing."""
        return FreshGroups(self._context, (drain.termination for drain in self._queue))

    def _may_send(self) -> bool:
        now, removals = self._context.clock.now(), self._context.state().removals.values()
        recent = sum(0 <= now - each.sent < _PERIOD for each in removals)
        return now < self._end and recent < _MOST_IN_A_PERIOD and len(self._unanswered) < self._most_unanswered

    def _next_allowed(self) -> Drain | None:
        unanswered = [drain.termination for drain in self._unanswered]
        return next((drain for drain in self._queue if not self._groups.blocker(drain.termination, unanswered)), None)

    def _send(self, drain: Drain) -> None:
        drains, context = self._drains, self._context
        if blocker := self._node_blocker(drain):
            drains.reopen(drain, blocker)
            return
        tries = drains.removal(drain).tries
        drains.note(drain, sent=context.clock.now(), tries=tries + 1)
        context.save()
        # The last look comes as late as it can, since a pod that names its node ignores the taint.
        if drains.read_remaining([drain]).get(drain) == []:
            context.store.require_lock(renew=False)
            self._unanswered[drain] = context.cloud.terminate(drain.termination)
        elif drain in drains.active:
            drains.note(drain, sent=0, tries=tries)

    def _node_blocker(self, drain: Drain) -> NodeDecision | None:
        node = self._context.cluster.read_node(drain.node)
        if node is None or node.instance_id != drain.termination.instance.id or REMOVAL_TAINT not in node.taints:
            reason = "someone untainted or deleted the node during its drain"
            return NodeDecision(ReasonCode.CHANGED, reason, "Wait for the next pass.")
        return annotation_blocker(node)

    def _note_answer(self, drain: Drain) -> None:
        try:
            self._unanswered.pop(drain).result()
        except ApiError as error:
            if not error.is_final:
                raise ApiError(
                    f"{error} The next pass terminates {drain.node} only if it is still in service."
                ) from error
            decision = NodeDecision(
                ReasonCode.TERMINATE_REFUSED, str(error).rstrip("."), "Fix what the cloud objects to."
            )
            self._drains.fail(drain, decision, is_error=True)
        else:
            self._drains.note(drain, done=True)
            self._drains.end(drain, drain.decision)
            self._groups.note_termination(drain.termination)
            self._most_unanswered = min(self._most_unanswered + 1, _MOST_UNANSWERED)

    def _hold_back(self) -> None:
        """Reopens the nodes that their groups cannot lose, unless another zone's drain may yet even things out."""
        drains = self._drains
        still_draining = {drain.termination.group for drain in drains.active if drain not in self._queue}
        for drain in self._queue:
            if blocker := self._groups.blocker(drain.termination):
                if blocker.code is ReasonCode.ZONE_BALANCE and drain.termination.group in still_draining:
                    drains.wait(drain, "it is empty, and waits for a node of another zone to go first")
                else:
                    drains.reopen(drain, blocker)
