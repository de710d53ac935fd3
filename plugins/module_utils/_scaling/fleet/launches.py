"""Tells capacity that is on its way from capacity that will not come, and backs off the groups that fail."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timezone

from ..._units import format_duration
from ..model.groups import Group, Instance
from ..model.nodes import Node
from ..model.snapshot import Snapshot
from ..model.state import Backoff, State, Unfilled

# Each failure in a row waits four times as long as the last, so a broken group launches about five times in a day.
_FIRST_BACKOFF, _FACTOR, _LONGEST_BACKOFF, _FORGOTTEN_AFTER = 5 * 60, 4, 12 * 3600, 3 * 3600
# Failed instances that cannot be terminated, as when scale-down is off, must not pile up.
_MOST_FAILED = 3


@dataclass(frozen=True)
class Launches:
    # Instances that have no node yet, and units of desired capacity that have no instance yet.
    booting: list[Instance]
    unfilled: int
    # Instances that have had their time to join.
    lost: list[Instance]
    # Why the group is backed off, or else why its next node is on trial.
    problem: str = ""
    trial: str = ""
    # Whether AWS may be asked to replace a failed instance that the group cannot do without.
    may_replace: bool = True


def track(
    group: Group,
    unjoined: Sequence[Instance],
    never_ready: Sequence[Node],
    newest: float,
    snapshot: Snapshot,
    state: State,
    limit: float,
) -> Launches:
    """`newest` is when the group's last working node joined. `limit` is max_node_provision_time."""
    now, allowed = snapshot.now, format_duration(limit)
    booting = [each for each in unjoined if now - snapshot.launched.get(each.id, now) < limit]
    lost = [each for each in unjoined if now - snapshot.launched.get(each.id, now) >= limit]
    causes = {
        **{node.name: f"{node.name} did not start within {allowed}" for node in never_ready},
        **{each.id: f"{each.id} did not join the cluster within {allowed}" for each in lost},
    }
    began = [*(node.created for node in never_ready), *(snapshot.launched.get(each.id, now) for each in lost)]
    unfilled, failure = _unfilled(group, snapshot, state, limit)
    if failure:
        causes[f"launch at {state.unfilled[group.name].since:.0f}"] = failure
    backoff = _back_off(group, causes, state, now, newest, is_partial=bool(began) and newest >= min(began))
    if backoff is None:
        return Launches(booting, 0 if failure else unfilled, lost, failure)
    problem = failure
    if min(backoff.strikes, len(began)) >= _MOST_FAILED:
        problem = problem or f"halted, since {backoff.reason}; correct its launch template or end those instances"
    if now < backoff.until:
        problem = problem or f"backed off until {clock_time(backoff.until)}, since {backoff.reason}"
    trial, may_replace = backoff.reason if backoff.strikes else "", backoff.strikes < 2 or now >= backoff.until
    return Launches(booting, 0 if failure else unfilled, lost, problem, trial, may_replace)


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


def _back_off(
    group: Group, causes: dict[str, str], state: State, now: float, newest: float, *, is_partial: bool
) -> Backoff | None:
    """A launch that succeeds, later or beside the failed one, clears the strikes. So does another launch template."""
    backoff = state.backoff.pop(group.name, None)
    counted = backoff.causes if backoff else ()
    if backoff and ((backoff.launch_key != group.launch_key and group.launch) or 0 < backoff.since < newest):
        backoff = Backoff(now, 0, "", counted, group.launch_key)
    if new := [reason for cause, reason in causes.items() if cause not in counted]:
        strikes = 0 if is_partial else max(1, backoff.strikes + (now >= backoff.until)) if backoff else 1
        until = now + min(_LONGEST_BACKOFF, _FIRST_BACKOFF * _FACTOR ** min(max(strikes - 1, 0), 8))
        backoff = Backoff(until, strikes, new[-1], tuple(causes), group.launch_key, since=now)
    if backoff and (causes or now < backoff.until + _FORGOTTEN_AFTER):
        state.backoff[group.name] = backoff
    return state.backoff.get(group.name)
