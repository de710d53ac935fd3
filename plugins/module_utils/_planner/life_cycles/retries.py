"""Counts failures, and says when each thing may be tried again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ..._libraries import msgspec
from ..._model.state import Failure, NodeRequest, Retry, State
from ..._options.scale import Policy

# Failed nodes that cannot be ended, as when scale-down is off, must not pile up.
MOST_WASTED = 3
# After these, the empty node is given back before another is tried.
GIVEN_BACK = ("zone", "unsuited", "unbound")


class Retries:
    def __init__(self, state: State, now: float, policy: Policy, *, do_pods_wait: bool = False) -> None:
        self._now, self._policy, self._do_pods_wait = now, policy, do_pods_wait
        self._waits, self._failed = policy.timings.waits, defaultdict[Any, list[NodeRequest]](list)
        for request in state.requests:
            if request.stage == "failed":
                self._failed[request.failure].append(request)
        stored = (each if self._waits[each.cause].after else self._by_option(each) for each in state.retries)
        self._by_subject = {each.subject: each for each in stored if self._is_remembered(each)}

    def __iter__(self) -> Iterator[Retry]:
        return iter(list(self._by_subject.values()))

    def find(self, cause: Failure, group: str = "", zone: str = "", node: str = "") -> Retry | None:
        return self._by_subject.get((cause, group, zone, node))

    def waiting(self, cause: Failure, group: str = "", zone: str = "", node: str = "") -> Retry | None:
        """The retry, if that may not be tried now."""
        retry = self.find(cause, group, zone, node)
        return retry if retry and self.is_waiting(retry) else None

    def strike(self, failure: Retry, began: float | None = None) -> Retry:
        """Counts a failure. Tries that `began` before the last one was known count as one with it."""
        now, began = self._now, self._now if began is None else began
        earlier = self._by_subject.get(failure.subject)
        strikes = max(failure.strikes, earlier.strikes + (began >= earlier.failed) if earlier else 1)
        waits = self._waits[failure.cause].after or (self._policy.scale_down_delay_after_failure,)
        return self.update(
            failure,
            strikes=strikes,
            since=earlier.since if earlier else began,
            failed=now,
            until=now + waits[min(max(strikes, 1), len(waits)) - 1],
            demands=tuple(sorted({*failure.demands, *(earlier.demands if earlier else ())})),
        )

    def update(self, retry: Retry, **changes: Any) -> Retry:
        self._by_subject[retry.subject] = retry = msgspec.structs.replace(retry, **changes)
        return retry

    def clear(self, *retries: Retry | None) -> None:
        for retry in filter(None, retries):
            self._by_subject.pop(retry.subject, None)

    def due(self, retry: Retry) -> float:
        """When its wait ends."""
        return self.soonest(retry) if self._do_pods_wait else retry.until

    def soonest(self, retry: Retry) -> float:
        """When its wait would end if pods waited."""
        return min(retry.until, retry.failed + self._waits[retry.cause].while_pods_wait)

    def is_due(self, retry: Retry) -> bool:
        return self._is_past(self.due(retry), retry)

    def is_waiting(self, retry: Retry) -> bool:
        """Each cause wastes one node at a time. So beside its time, a retry waits for the last try's node to go."""
        if not (self.is_due(retry) and self.wasted(retry)):
            return not self.is_due(retry)
        if retry.cause == "displaced":  # that node shows when the cause has gone
            return retry.until > retry.failed
        is_going = retry.cause in GIVEN_BACK and self._now < self.due(retry) + self._policy.timings.given_back_within
        return is_going or self.is_halted(retry)

    def is_halted(self, retry: Retry) -> bool:
        return min(retry.strikes, len(self.wasted(retry))) >= MOST_WASTED

    def may_name_zones(self, group: str) -> bool:
        """Once launches into zones have gone on failing, the group is grown in the plainest way."""
        retry = self.find("launch", group)
        return not retry or retry.failed - retry.since < self._policy.timings.launch_fails_for

    def wasted(self, retry: Retry) -> list[NodeRequest]:
        """The failed nodes that are still billed."""
        failed = (each for each in self._failed[retry.cause] if each.instance)
        return [each for each in failed if retry.group in ("", each.group) and retry.zone in ("", each.zone)]

    def _by_option(self, retry: Retry) -> Retry:
        """The option may have changed since the failure."""
        return msgspec.structs.replace(retry, until=retry.failed + self._policy.scale_down_delay_after_failure)

    def _is_remembered(self, retry: Retry) -> bool:
        return not self._is_past(retry.until + self._waits[retry.cause].remembered, retry) or bool(self.wasted(retry))

    def _is_past(self, time: float, retry: Retry) -> bool:
        """The cluster's time is known only to a second, so an earlier pass may seem to lie ahead."""
        return max(self._now, retry.failed) >= time
