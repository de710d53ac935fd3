"""Works out a group's true size. The cloud's readings lag, so the state's record of recent changes outranks them.

The cloud has no compare-and-set. A size that is too low makes it choose instances to kill, and one that is too high
buys nodes for nothing. So while the true size is in doubt, nothing is written to the group.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate

from .._libraries import msgspec
from .._model.groups import Instance, NodeGroup
from .._model.state import Size, SizeChange, State
from .._options.timings import Timings

UNANSWERED = "an earlier request for it got no answer, and may still take effect"


@dataclass(frozen=True)
class TrueSize:
    # The reading, with the changes that it does not show yet.
    group: NodeGroup
    # To be stored.
    size: Size
    # Why nothing may be written to the group, if nothing may.
    doubt: str = ""
    # A purchase that got no answer. It alone may be sent while the group is in doubt.
    to_repeat: SizeChange | None = None


def true_size(reading: NodeGroup, stored: Size | None, now: float, timings: Timings) -> TrueSize:
    size = with_recent_changes(stored or Size(reading.desired), now, timings)
    in_service = {each.id for each in reading.in_service}
    # What was given back, and is still in the reading.
    unseen = -sum(each.units for each in size.changes if each.terminated in in_service)
    # Within the past sizes, only its instances tell a raise by someone else from a size that lags.
    is_above_all = reading.desired > max(_past_sizes(size)) and not unseen
    shown = reading.desired if is_above_all else min(reading.desired, reading.launched_units) - unseen
    if shown > size.desired:
        # Someone else has raised it. A later reading may go back behind that.
        size = with_change(size, SizeChange(now, shown - size.desired, is_answered=True))
    elif not size.changes:
        size = Size(reading.desired)
    else:
        size = Size(size.desired, tuple(_confirmed(each, size, reading, in_service) for each in size.changes))
    if not min(_past_sizes(size)) <= reading.desired <= size.desired + unseen:
        return TrueSize(_corrected(reading, size), size, "its size has changed in a way that is not yet clear")
    return TrueSize(
        _corrected(reading, size), size, UNANSWERED * _may_yet_change(size, now, timings), purchase_to_repeat(size)
    )


def with_recent_changes(size: Size, now: float, timings: Timings) -> Size:
    return Size(size.desired, tuple(each for each in size.changes if abs(now - each.at) < timings.shows_within))


def with_change(size: Size, change: SizeChange) -> Size:
    """A launch that is repeated takes the place of its first request."""
    others = tuple(each for each in size.changes if not (change.token and each.token == change.token))
    replaced = sum(each.units for each in size.changes) - sum(each.units for each in others)
    return Size(size.desired - replaced + change.units, (*others, change))


def with_answer(size: Size, instance_id: str, *, has_happened: bool) -> Size:
    """For the termination of this instance."""
    [change] = (each for each in size.changes if each.terminated == instance_id)
    others = tuple(each for each in size.changes if each is not change)
    without = Size(size.desired - change.units, others)
    return with_change(without, msgspec.structs.replace(change, is_answered=True)) if has_happened else without


def purchase_to_repeat(size: Size) -> SizeChange | None:
    """The last change, if it was a purchase that got no answer. To repeat that exactly is harmless either way."""
    last = size.changes[-1] if size.changes else None
    return last if last and last.is_purchase and not last.is_answered else None


def unanswered_terminations(state: State) -> set[str]:
    changes = (change for size in state.sizes.values() for change in size.changes)
    return {change.terminated for change in changes if change.terminated and not change.is_answered}


def unanswered_withdrawals(state: State, group: str) -> int:
    """In capacity units."""
    changes = state.sizes[group].changes if group in state.sizes else ()
    return -sum(each.units for each in changes if each.units < 0 and not (each.terminated or each.is_answered))


def _past_sizes(size: Size) -> list[int]:
    """Those that a reading may show, the newest first."""
    return list(accumulate((-each.units for each in reversed(size.changes)), initial=size.desired))


def _confirmed(change: SizeChange, size: Size, reading: NodeGroup, in_service: set[str]) -> SizeChange:
    """A reading that shows a change is as good as its answer."""
    if change.terminated:
        is_shown = change.terminated not in in_service
    else:
        is_last_raise = change is size.changes[-1] and not change.zone
        is_shown = is_last_raise and reading.desired == size.desired > max(_past_sizes(size)[1:])
    return msgspec.structs.replace(change, is_answered=True) if is_shown and not change.is_answered else change


def _may_yet_change(size: Size, now: float, timings: Timings) -> bool:
    """A purchase that was repeated is certain, but its first request could still arrive after a later one."""
    waiting = (each for each in size.changes if not each.is_answered)
    return bool(purchase_to_repeat(size)) or any(
        not each.is_purchase or now - each.at < timings.arrives_within for each in waiting
    )


def _corrected(reading: NodeGroup, size: Size) -> NodeGroup:
    if not size.changes:
        return reading
    ended, listed = {each.terminated for each in size.changes}, {each.id for each in reading.instances}
    types = reading.launch.instance_types
    kind = max(types, key=lambda each: each.weight).name if types else ""
    launched = [
        Instance(name, change.zone, kind, "starting", reading.weight)
        for change in size.changes
        for name in change.launched
        if name not in listed | ended
    ]
    present = (
        msgspec.structs.replace(each, state="leaving") if each.id in ended else each for each in reading.instances
    )
    return msgspec.structs.replace(
        reading, desired=min(size.desired, reading.max_size), instances=(*present, *launched)
    )
