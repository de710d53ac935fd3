"""Lets schedules with different groups share a namespace. What is known of a node or a group is common to all."""

from __future__ import annotations

from .._libraries import msgspec
from .._model.snapshot import Snapshot
from .._model.state import State
from .._options.timings import Timings

# The fields that each schedule keeps for itself.
_OWN = (
    *("schedule", "groups", "last_pass", "interval", "checked", "unneeded_since"),
    *("last_drain", "replacements", "events_sent"),
)
_MOST_KEPT = 8


def own_state(snapshot: Snapshot, timings: Timings) -> State:
    """The state as this schedule left it, even if its groups have changed. A new one goes on from the last pass."""
    state, names = snapshot.state, {group.name for group in snapshot.groups}
    known = [state, *state.others]
    same = [each for each in known if each.schedule and each.schedule == snapshot.schedule]
    own = next(iter(same + [each for each in known if set(each.groups) == names]), None if state.groups else state)
    if own is not state:
        last = State(**{name: getattr(state, name) for name in _OWN})
        kept = (each for each in state.others if state.last_pass - each.last_pass < timings.schedule_kept_for)
        others = [last, *(each for each in kept if each is not own)][:_MOST_KEPT]
        state = msgspec.structs.replace(state, **{name: getattr(own or state, name) for name in _OWN}, others=others)
    return msgspec.structs.replace(state, schedule=snapshot.schedule)


def running_beside(state: State, now: float, timings: Timings) -> list[State]:
    """The other schedules that are still making passes."""
    return [each for each in state.others if now - each.last_pass < max(timings.schedule_alive_for, 3 * each.interval)]


def groups_of_others(state: State, now: float, timings: Timings) -> set[str]:
    return {name for each in running_beside(state, now, timings) for name in each.groups}.difference(state.groups)
