"""The policy in effect at a given time. Nothing is remembered, so it does not matter which passes ran before."""

from __future__ import annotations

from dataclasses import fields, replace
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

from .._model.snapshot import Pause, Snapshot
from .._options.headroom import Headroom
from .._options.scale import Policy
from .._options.timetable import Window

_MINUTE = timedelta(minutes=1)


def open_windows(policy: Policy, now: float) -> list[Window]:
    """Those that started more recently than they ended."""
    clocks = ((window, _wall_clock(now, window.time_zone or policy.time_zone)) for window in policy.timetable)
    return [window for window, clock in clocks if _last(window.start, clock) > _last(window.end, clock)]


def within(policy: Policy, windows: list[Window]) -> Policy:
    for window in windows:
        changes = {"scale_down_enabled": window.scale_down_enabled, "consolidate": window.consolidate}
        if window.headroom:
            changes |= {each.name: getattr(window.headroom, each.name) for each in fields(Headroom)}
        given = {name: value for name, value in changes.items() if value is not None}
        policy = replace(policy, group_options=policy.group_options + window.group_options, **given)  # type: ignore[arg-type]
    return policy


def title(window: Window) -> str:
    return window.name or f"from {window.start} to {window.end}"


def why_paused(snapshot: Snapshot, policy: Policy, *, removals: bool) -> str:
    """Why no node may be removed, or why none may be added. Empty if that is not paused."""
    pauses = [snapshot.pause] if snapshot.pause and (removals or not snapshot.pause.removals_only) else []
    if policy.paused or policy.paused_until is not None:
        pauses.append(Pause("an option", policy.paused_until))
    current = [pause for pause in pauses if pause.until is None or snapshot.now < pause.until]
    return describe(min(current, key=lambda pause: pause.removals_only)) if current else ""


def describe(pause: Pause) -> str:
    end = f" until {datetime.fromtimestamp(pause.until, timezone.utc):%Y-%m-%d %H:%M} UTC" if pause.until else ""
    return f"{'removals are' if pause.removals_only else 'scaling is'} paused{end} by {pause.by}"


def _wall_clock(now: float, zone: ZoneInfo) -> datetime:
    """The latest minute that clocks there have shown. It stands still while an hour repeats, so nothing recurs."""
    local = datetime.fromtimestamp(now, zone).replace(second=0, microsecond=0)
    clock = local.replace(tzinfo=None, fold=0)
    while local.fold and zone.utcoffset(clock + _MINUTE) != local.utcoffset():
        clock += _MINUTE
    return clock


def _last(expression: str, clock: datetime) -> datetime:
    """By the wall clock alone, so a time that daylight saving skips counts as soon as the clocks have passed it."""
    from croniter import croniter

    last: datetime = croniter(expression, clock + _MINUTE).get_prev(datetime)
    return last
