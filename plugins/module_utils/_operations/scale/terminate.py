"""Terminates empty nodes. Each is checked just before its own request, and the waits for the answers overlap."""

from __future__ import annotations

from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property

from ..._errors import ApiError, NodefitError, NotSent
from ..._planner.plan import Drain
from ..._planner.reasons import Action, NodeDecision, ReasonCode
from .drains import Drains
from .gate.terminations import TerminationCheck

# By judgement, since a throttled termination is not retried and the whole account shares Auto Scaling's rate limit.
_MOST_UNANSWERED, _MOST_IN_A_PERIOD = 8, 50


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
        self._unanswered: dict[Drain, Future[None]] = {}
        # The first request goes alone, so that a cloud that refuses or does not answer is asked only once.
        self._most_unanswered = 1
        for drain in empty:
            drains.wait_emptied(drain, "is about to be terminated")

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
    def _check(self) -> TerminationCheck:
        """A round that may send nothing reads nothing."""
        return TerminationCheck(self._context, (drain.termination for drain in self._queue))

    def _may_send(self) -> bool:
        now, removals = self._context.clock.now(), self._context.state().removals.values()
        period = self._context.options.timings.termination_period
        recent = sum(each.is_sent and 0 <= now - each.entered < period for each in removals)
        has_room = recent < _MOST_IN_A_PERIOD and len(self._unanswered) < self._most_unanswered
        return has_room and not self._check.why_stale()

    def _next_allowed(self) -> Drain | None:
        return next((drain for drain in self._queue if not self._check.group_blocker(drain.termination)), None)

    def _send(self, drain: Drain) -> None:
        drains, before = self._drains, self._drains.removal(drain)
        drains.note(drain, stage="terminating", entered=self._context.clock.now(), tries=before.tries + 1)
        answer = drains.gate.terminate(self._check, drain.termination, drain)
        if not isinstance(answer, NodeDecision):
            self._unanswered[drain] = answer
        elif answer.action is Action.REOPEN:
            drains.reopen(drain, answer)
        else:
            drains.note(drain, stage=before.stage, entered=before.entered, tries=before.tries)
            drains.wait(drain, answer.reason)

    def _note_answer(self, drain: Drain) -> None:
        try:
            self._drains.gate.await_termination(self._check, drain.termination, self._unanswered.pop(drain))
        except NotSent:
            self._drains.note(drain, stage="empty", tries=self._drains.removal(drain).tries - 1)
        except ApiError as error:
            if not error.is_final:
                raise ApiError(
                    f"{error} A later pass terminates {drain.node} only if it is still in service."
                ) from error
            decision = NodeDecision(
                ReasonCode.TERMINATE_REFUSED, str(error).rstrip("."), "Fix what the cloud objects to."
            )
            self._drains.fail(drain, decision, is_error=True)
        else:
            self._drains.note(drain, stage="terminated")
            self._drains.end(drain, drain.decision)
            self._most_unanswered = min(self._most_unanswered + 1, _MOST_UNANSWERED)

    def _hold_back(self) -> None:
        """Reopens the nodes that their groups cannot lose, unless another zone's drain may yet even things out."""
        drains = self._drains
        still_draining = {drain.termination.group for drain in drains.active if drain not in self._queue}
        for drain in self._queue:
            if blocker := self._check.group_blocker(drain.termination):
                if blocker.action is Action.DRAIN:
                    drains.wait(drain, blocker.reason)
                elif blocker.code is ReasonCode.ZONE_BALANCE and drain.termination.group in still_draining:
                    drains.wait_emptied(drain, "waits for a node of another zone to go first")
                else:
                    drains.reopen(drain, blocker)
