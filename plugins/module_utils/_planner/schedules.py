"""Lets schedules with different groups share a namespace. What is known of a node or a group is common to all."""

from __future__ import annotations

from collections.abc import Iterable

from .._libraries import msgspec
from .._model.state import State

# The fields that each schedule keeps for itself.
_OWN = (
    *("groups", "group_uids", "last_pass", "interval", "checked", "unneeded_since", "events_sent"),
    *("last_scale_up", "last_drain", "flap_load", "consolidation", "last_consolidation"),
)
_MOST_KEPT, _KEPT_FOR = 8, 7 * 24 * 3600
# A schedule counts as stopped after this long without a pass, or after three of its intervals if that is longer.
_ALIVE_FOR = 10 * 60


def for_groups(state: State, groups: Iterable[str]) -> State:
    """The state as the schedule of these groups left it. A new schedule goes on from the last pass."""
    names = set(groups)
    if not state.groups or set(state.groups) == names:
        return state
    own = next((each for each in state.others if set(each.groups) == names), state)
    last = State(**{name: getattr(state, name) for name in _OWN})
    others = [each for each in state.others if each is not own and state.last_pass - each.last_pass < _KEPT_FOR]
    return msgspec.structs.replace(
        state, **{name: getattr(own, name) for name in _OWN}, others=[last, *others][:_MOST_KEPT]
    )


def running_beside(state: State, now: float) -> list[State]:
    """The other schedules that are still making passes."""
    return [each for each in state.others if now - each.last_pass < max(_ALIVE_FOR, 3 * each.interval)]


def groups_of_others(state: State, now: float) -> set[str]:
    return {name for each in running_beside(state, now) for name in each.groups}.difference(state.groups)
