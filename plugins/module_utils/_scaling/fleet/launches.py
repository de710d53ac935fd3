"""Tells capacity that is on its way from capacity that will not come, and backs off the groups that fail."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timezone

from ..._units import format_duration
from ..model.groups import Group, Instance
from ..model.snapshot import Snapshot
from ..model.state import Backoff, State, Unfilled

_FIRST_BACKOFF, _LONGEST_BACKOFF, _FORGOTTEN_AFTER = 5 * 60, 30 * 60, 3 * 3600
# Instances that never join are never terminated, so a broken launch template must not go on piling them up.
_STRIKES_TO_HALT = 3


@dataclass(frozen=True)
class Launches:
    # Instances that have no node yet, and units of desired capacity that have no instance yet.
    booting: list[Instance]
    unfilled: int
    # Why the group is backed off, if it is.
    problem: str


def track(
    group: Group, unjoined: Sequence[Instance], stillborn: Sequence[str], snapshot: Snapshot, state: State, limit: float
) -> Launches:
    """`stillborn` are the group's nodes that joined but never started. `limit` is the time allowed for all that."""
    now = snapshot.now
    booting = [each for each in unjoined if now - snapshot.launched.get(each.id, now) < limit]
    lost = [each.id for each in unjoined if now - snapshot.launched.get(each.id, now) >= limit]
    causes = {
        **{name: f"{name} did not start within {format_duration(limit)}" for name in stillborn},
        **{name: f"{name} did not join the cluster within {format_duration(limit)}" for name in lost},
    }
    unfilled, failure = _unfilled(group, snapshot, state, limit)
    if failure:
        causes[f"launch at {state.unfilled[group.name].since:.0f}"] = failure
    backoff = _back_off(group, causes, state, now)
    problem = failure
    if backoff and causes and backoff.strikes >= _STRIKES_TO_HALT:
        problem = problem or f"halted, since {backoff.reason}; mend its launch template or end those instances"
    if backoff and now < backoff.until:
        problem = problem or f"backed off until {clock_time(backoff.until)}, since {backoff.reason}"
    return Launches(booting, 0 if failure else unfilled, problem)


def clock_time(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, timezone.utc):%H:%M} UTC"


def _unfilled(group: Group, snapshot: Snapshot, state: State, limit: float) -> tuple[int, str]:
    """The shortfall, and why it will not be filled. AWS keeps trying, so desired capacity is left as it is."""
    launched = launched_units(group)
    if launched >= group.desired:
        state.unfilled.pop(group.name, None)
        return 0, ""
    if group.name not in state.unfilled or launched > state.unfilled[group.name].launched:
        state.unfilled[group.name] = Unfilled(snapshot.now, launched)
    failure = ""
    if "Launch" in group.suspended:
        failure = "its Launch process is suspended"
    elif group.name in snapshot.launch_failures:
        failure = f"its last launch failed: {snapshot.launch_failures[group.name].rstrip('.')}"
    elif snapshot.now - state.unfilled[group.name].since >= limit:
        failure = f"it launched nothing within {format_duration(limit)}"
    return group.desired - launched, failure


def launched_units(group: Group) -> int:
    return sum(each.weight for each in group.instances if each.state != "leaving")


def _back_off(group: Group, causes: dict[str, str], state: State, now: float) -> Backoff | None:
    backoff = state.backoff.pop(group.name, None)
    counted = backoff.causes if backoff else ()
    if backoff and backoff.launch_key != group.launch_key and group.launch:
        backoff = Backoff(now, 0, "", counted, group.launch_key)
    if new := [reason for cause, reason in causes.items() if cause not in counted]:
        strikes = (backoff.strikes + (now >= backoff.until)) if backoff else 1
        until = now + min(_LONGEST_BACKOFF, _FIRST_BACKOFF * 2 ** min(strikes - 1, 8))
        backoff = Backoff(until, strikes, new[-1], tuple(causes), group.launch_key)
    if backoff and (causes or now < backoff.until + _FORGOTTEN_AFTER):
        state.backoff[group.name] = backoff
    return state.backoff.get(group.name)
