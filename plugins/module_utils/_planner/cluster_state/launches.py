"""Tells capacity that is on its way from capacity that will not come, and backs off the groups that fail."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..._model.groups import Instance, NodeGroup
from ..._model.nodes import Node
from ..._model.snapshot import Snapshot
from ..._model.state import Backoff, Shortfall
from ..._text import clock_time
from ..._units import format_duration
from .planned_group import PlannedGroup

# The first back-off is Cluster Autoscaler's. With this factor, a broken group launches about five times in a day.
_FIRST_BACKOFF, _FACTOR, _LONGEST_BACKOFF = 5 * 60, 4, 12 * 3600
# As Cluster Autoscaler's node-group-backoff-reset-timeout.
_FORGOTTEN_AFTER = 3 * 3600
# Failed instances that cannot be terminated, as when scale-down is off, must not pile up.
MOST_FAILED = 3
# After a failed launch, the cloud tries another zone by itself. By judgement, that takes less than this many seconds.
_RETRIED_WITHIN = 25


@dataclass(frozen=True)
class Launches:
    # Instances that have no node yet.
    booting: list[Instance]
    # Units of desired capacity that have no instance yet, and are expected to get one.
    unfilled: int
    never_joined: list[Instance]
    shortfall: Shortfall | None
    backoff: Backoff | None
    # Why the group is backed off, or else why its next node is on trial.
    problem: str = ""
    trial: str = ""
    # Whether the cloud may be asked to replace a failed instance that the group cannot do without.
    may_replace: bool = True


def check_launches(
    group: PlannedGroup,
    unjoined: Sequence[Instance],
    never_ready: Sequence[Node],
    last_success: float,
    snapshot: Snapshot,
) -> Launches:
    """`last_success` is when the group's newest working node joined."""
    provision_time = group.policy.max_node_provision_time
    now, allowed = snapshot.now, format_duration(provision_time)
    launched = {each: snapshot.launched_at(each) for each in unjoined}
    booting = [each for each in unjoined if now - launched[each] < provision_time]
    never_joined = [each for each in unjoined if now - launched[each] >= provision_time]
    causes = {node.name: f"{node.name} did not start within {allowed}" for node in never_ready}
    causes |= {each.id: f"{each.id} did not join the cluster within {allowed}" for each in never_joined}
    began = [*(node.created for node in never_ready), *(launched[each] for each in never_joined)]

    shortfall, failure = _shortfall(group, now), ""
    if shortfall and (failure := _why_unfilled(group.observed, shortfall, snapshot, provision_time)):
        causes[f"launch at {shortfall.since:.0f}"] = failure
    unfilled = group.observed.desired - group.observed.launched_units if shortfall and not failure else 0
    backoff = _backoff(group, causes, now, last_success, is_partial=bool(began) and last_success >= min(began))
    launches = Launches(booting, unfilled, never_joined, shortfall, backoff, failure)
    if backoff is None:
        return launches
    return replace(
        launches,
        problem=failure or _why_backed_off(backoff, len(began), now),
        trial=backoff.reason if backoff.strikes else "",
        may_replace=backoff.strikes < 2 or now >= backoff.until,
    )


def _shortfall(group: PlannedGroup, now: float) -> Shortfall | None:
    """Its clock starts again with each instance that is launched."""
    launched, earlier = group.observed.launched_units, group.shortfall
    if launched >= group.observed.desired:
        return None
    if earlier is None or launched > earlier.launched:
        return Shortfall(now, launched)
    return earlier


def _why_unfilled(group: NodeGroup, shortfall: Shortfall, snapshot: Snapshot, provision_time: float) -> str:
    if group.cannot_grow:
        return group.cannot_grow
    if group.name in snapshot.launch_failures and not snapshot.is_soon_after(shortfall.since, _RETRIED_WITHIN):
        return f"its last launch failed: {snapshot.launch_failures[group.name].rstrip('.')}"
    if snapshot.now - shortfall.since >= provision_time:
        return f"it launched nothing within {format_duration(provision_time)}"
    return ""


def _backoff(
    group: PlannedGroup, causes: dict[str, str], now: float, last_success: float, *, is_partial: bool
) -> Backoff | None:
    """Counts new failures. A success, later or beside the failure, clears the strikes. So does a new template."""
    backoff, launch_key = group.backoff, group.observed.launch_key
    counted = backoff.causes if backoff else ()
    has_changed = backoff and backoff.launch_key != launch_key and group.observed.launch.instance_types
    if backoff and (has_changed or 0 < backoff.since < last_success):
        backoff = Backoff(now, 0, "", counted, launch_key)
    if new := [reason for cause, reason in causes.items() if cause not in counted]:
        strikes = 0 if is_partial else max(1, backoff.strikes + (now >= backoff.until)) if backoff else 1
        until = now + min(_LONGEST_BACKOFF, _FIRST_BACKOFF * _FACTOR ** min(max(strikes - 1, 0), 8))
        backoff = Backoff(until, strikes, new[-1], tuple(causes), launch_key, since=now)
    return backoff if backoff and (causes or now < backoff.until + _FORGOTTEN_AFTER) else None


def _why_backed_off(backoff: Backoff, failed_instances: int, now: float) -> str:
    if min(backoff.strikes, failed_instances) >= MOST_FAILED:
        return f"halted, since {backoff.reason}; correct its launch template or end those instances"
    return f"backed off until {clock_time(backoff.until)}, since {backoff.reason}" if now < backoff.until else ""
