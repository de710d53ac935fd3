"""Makes every call that can cost work or money. Each takes the same steps:

1. Check the rules on a fresh reading.
2. Store what is about to be done.
3. Check the lock and the pause, and that none of this took too long.
4. Send the request, once. A retry starts again at step 1.
5. Note the answer. Without one the record stays, and keeps other writes from the group.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from functools import partial

from ...._errors import ApiError, NodefitError, NotSent
from ...._libraries import msgspec
from ...._model.pods import Pod
from ...._model.state import Protection, SizeChange
from ...._planner import sizes
from ...._planner.plan import Drain, Eviction, Termination
from ...._planner.reasons import NodeDecision
from ...._planner.timetable import why_paused
from ...._ports import MOST_IN_A_PROTECTION, EvictionRefusal, LastCheck, Launched, RefusalKind
from ...._threads import concurrently
from ..context import PassContext
from .evictions import EvictionCheck
from .purchases import Order, Purchase, check_purchases
from .steps import Steps
from .terminations import TerminationCheck
from .withdrawals import group_to_lower, has_new_node

# The evictions that are sent side by side.
_BATCH = 10
_HELD_UP = "The pass was held up for too long to trust its checks. If this recurs, find out what is so slow."


class Paused(NodefitError):
    """Scaling was paused during the pass."""


class Gate:
    def __init__(self, context: PassContext) -> None:
        self._context, self._steps = context, Steps(context)

    def buy(self, orders: Mapping[str, Order]) -> dict[str, Launched | ApiError | str]:
        """Tries each group's order once. The answer is what was bought, or the failure, or why it has to wait."""
        context = self._context
        checked = check_purchases(context, orders)
        purchases = {name: each for name, each in checked.items() if isinstance(each, Purchase)}
        try:
            for purchase in purchases.values():
                purchase.record()
            context.save()  # also with nothing to buy, since the reading may have shown a raise by someone else
            if not purchases:
                return {name: each for name, each in checked.items() if not isinstance(each, Purchase)}
            last_check = self._permit_since(min(each.change.at for each in purchases.values()), removes=False)
        except NodefitError:
            for purchase in purchases.values():
                purchase.withdraw()
            raise
        answers = dict(
            zip(purchases, concurrently(partial(self._send_purchase, last_check), purchases.values()), strict=True)
        )
        context.save()
        return {name: answers[name] if isinstance(each, Purchase) else each for name, each in checked.items()}

    def withdraw(self, name: str, size: int) -> bool:
        """Lowers the group to this size, with its running instances protected. Returns False if that has to wait."""
        context, outcome = self._context, self._context.outcome
        if not (group := group_to_lower(context, name)):
            return False
        now, before = context.clock.now(), context.size(name)
        protection = Protection(now, tuple(each.id for each in group.in_service if not each.protected))
        change = SizeChange(now, size - before.desired)
        outcome.protections[name] = protection
        context.save()
        for start in range(0, len(protection.instances), MOST_IN_A_PROTECTION):
            batch = protection.instances[start : start + MOST_IN_A_PROTECTION]
            try:
                context.cloud.set_protection(name, batch, True, self._permit_since(now, removes=True))
            except ApiError as error:
                outcome.protections[name] = None if error.is_refusal and not start else protection
                raise
        outcome.sizes[name] = sizes.with_change(before, change)
        try:
            context.save()
            if is_safe := not has_new_node(context):
                last_check = self._permit_since(now, removes=True)
        except NodefitError:
            outcome.sizes[name] = before
            raise
        if not is_safe:
            outcome.sizes[name] = before
            return False
        try:
            context.cloud.set_size(name, size, last_check)
        except ApiError as error:
            outcome.sizes[name] = before if error.is_refusal else outcome.sizes[name]
            raise
        outcome.sizes[name] = sizes.with_change(before, msgspec.structs.replace(change, is_answered=True))
        return True

    def lift_protection(self, name: str, instances: Sequence[str]) -> None:
        for start in range(0, len(instances), MOST_IN_A_PROTECTION):
            self._context.cloud.set_protection(
                name, instances[start : start + MOST_IN_A_PROTECTION], False, self._permit(removes=False)
            )

    def evict(
        self, check: EvictionCheck, due: Sequence[tuple[Drain, Eviction]]
    ) -> dict[Pod, NodeDecision | EvictionRefusal | None]:
        """Returns what held each pod back, or None if it was evicted. Pods that it did not get to are left out."""
        context, answers, begun = self._context, dict[Pod, NodeDecision | EvictionRefusal | None](), set[Drain]()
        for drain, eviction in due:
            if blocker := self._steps.blocker(drain) or check.blocker(drain, eviction):
                answers[eviction.pod] = blocker
            elif self._steps.take(drain):
                begun.add(drain)
        allowed = [(drain, each) for drain, each in due if each.pod not in answers]
        if begun:
            context.save()
        for batch in (allowed[start : start + _BATCH] for start in range(0, len(allowed), _BATCH)):
            last_check = self._permit(removes=True)
            if check.is_stale():
                break
            refusals = self._send_evictions(batch, last_check)
            answers |= {each.pod: refusals.get(each.pod) for drain, each in batch}
            begun -= {drain for drain, each in batch if each.pod not in refusals or each in context.outcome.unanswered}
        self._steps.give_back(begun)
        return answers

    def terminate(
        self, check: TerminationCheck, termination: Termination, drain: Drain | None
    ) -> Future[None] | NodeDecision:
        """Sends the request and returns at once, or says why not. An instance that never joined has no drain."""
        context, instance, name = self._context, termination.instance, termination.group
        if blocker := check.group_blocker(termination) or (self._steps.blocker(drain) if drain else None):
            return blocker
        begun = [drain] if drain and self._steps.take(drain) else []
        before = context.size(name)
        change = SizeChange(context.clock.now(), 0 if termination.is_replaced else -instance.weight, instance.id)
        context.outcome.sizes[name] = sizes.with_change(before, change)
        try:
            context.save()
            # The last look comes as late as it can, since a pod that names its node ignores the taint.
            if not (blocker := check.node_blocker(termination, drain)):
                last_check = self._permit(removes=True)
                blocker = check.why_stale()
        except NodefitError:
            context.outcome.sizes[name] = before
            raise
        if blocker:
            context.outcome.sizes[name] = before
            self._steps.give_back(begun)
            return blocker
        for each in begun:
            self._steps.take(each)
        check.unanswered.append(termination)
        return context.cloud.terminate(termination, last_check)

    def await_termination(self, check: TerminationCheck, termination: Termination, answer: Future[None]) -> None:
        """Raises its failure, if it has one."""
        context, name, instance_id = self._context, termination.group, termination.instance.id
        try:
            answer.result()
        except ApiError as error:
            if error.is_refusal:
                check.unanswered.remove(termination)
                context.outcome.sizes[name] = sizes.with_answer(context.size(name), instance_id, has_happened=False)
                context.save()
            raise
        check.note_termination(termination)
        context.outcome.sizes[name] = sizes.with_answer(context.size(name), instance_id, has_happened=True)

    def require_no_pause(self, *, removes: bool) -> None:
        context = self._context
        snapshot = msgspec.structs.replace(
            context.plan.snapshot, now=context.clock.now(), pause=context.cluster.read_pause()
        )
        if reason := why_paused(snapshot, context.plan.policy, removals=removes):
            raise Paused(reason)

    def _send_evictions(self, batch: list[tuple[Drain, Eviction]], last_check: LastCheck) -> dict[Pod, EvictionRefusal]:
        outcome = self._context.outcome
        for drain, __ in batch:
            self._steps.take(drain)  # again, since the checks may have taken a while
        refusals = self._context.cluster.evict([each.pod for drain, each in batch], last_check)
        for drain, each in batch:
            if each.pod not in refusals and each not in outcome.evictions[drain.node]:
                outcome.evictions[drain.node].append(each)
            elif each.pod in refusals and refusals[each.pod].kind is RefusalKind.UNANSWERED:
                outcome.unanswered.add(each)
        return refusals

    def _send_purchase(self, last_check: LastCheck, purchase: Purchase) -> Launched | ApiError | str:
        cloud, group, change = self._context.cloud, purchase.group, purchase.change
        try:
            if change.zone:
                instances = change.units // group.weight
                return purchase.note(cloud.launch(group, change.zone, instances, change.token, last_check))
            cloud.set_size(group.name, self._context.size(group.name).desired, last_check)
        except ApiError as error:
            # A launch that was only throttled keeps its record, to be repeated with the same token.
            if error.is_refusal and (error.is_final or isinstance(error, NotSent) or not change.zone):
                purchase.withdraw()
            return error
        return purchase.note(Launched())

    def _permit_since(self, recorded: float, *, removes: bool) -> LastCheck:
        """A change of size is sent soon after its record or not at all, so that later passes know when it is over."""
        last_check = self._permit(removes=removes)
        if self._context.clock.now() - recorded > self._context.options.timings.sent_within:
            raise NodefitError(_HELD_UP)
        return last_check

    def _permit(self, *, removes: bool) -> LastCheck:
        """An answer that was slow to come may be out of date, as when the process was stopped. So it is asked again."""
        context, clock, timings = self._context, self._context.clock, self._context.options.timings
        for __ in range(2):
            started = clock.now()
            context.store.require_lock()
            self.require_no_pause(removes=removes)
            if (now := clock.now()) - started <= timings.permit_takes:
                break

        def last_check() -> None:
            if clock.now() > now + timings.permit_lasts:
                raise NotSent(_HELD_UP)

        return last_check
