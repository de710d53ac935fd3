"""Whether scheduled passes of `nodefit scale` still run and succeed, and what they have given up on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .._errors import NodefitError
from .._model.state import State
from .._options.timings import longest_silence
from .._planner.life_cycles.retries import MOST_WASTED
from .._planner.names import MATCHES_NOTHING
from .._planner.plan import Plan
from .._text import clock_time, some
from .._units import format_duration, parse_duration
from .codes.code import Severity
from .commands import command
from .findings import Finding, finding
from .pods import timestamp

_LONGEST_PASS = 120
_END_BACKOFF = "Fix what made its launches fail. A new launch template version ends the wait at once."


@dataclass(frozen=True)
class Schedule:
    """A CronJob that makes passes. `failure` tells how its last finished Job failed, if it did."""

    namespace: str
    name: str
    suspended: bool
    failure: tuple[str, ...] = ()


@dataclass(frozen=True)
class Traces:
    """What passes have left in the cluster."""

    state: State
    status: Mapping[str, Any]
    # When one last renewed a lock that it has not freed, and whether that still holds.
    locked_at: float
    is_locked: bool
    now: float

    @property
    def interval(self) -> float:
        with suppress(NodefitError):
            return parse_duration(str(self.status.get("interval")))
        return max(60, self.state.interval)

    @property
    def silence(self) -> float:
        return self.now - max(self.state.last_pass, self.tried_at)

    @property
    def tried_at(self) -> float:
        """A lock that was freed tells nothing, since a pause or a trial takes it too."""
        with suppress(ValueError):
            return max(self.locked_at, timestamp(str(self.status.get("time")).replace(" UTC", "Z")))
        return self.locked_at

    @property
    def are_recent(self) -> bool:
        return self.silence <= longest_silence(self.interval)

    @property
    def make_plans(self) -> bool:
        is_planning = self.is_locked or self.now - self.state.last_pass <= longest_silence(self.interval)
        return bool(self.state.last_pass) and is_planning


def stopped(traces: Traces, is_replaced: bool) -> Iterator[Finding]:
    """Finds passes that have stopped. `is_replaced` is whether a Cluster Autoscaler now does the work."""
    if (traces.state.last_pass or traces.status) and not traces.are_recent:
        silence, interval = map(format_duration, (traces.silence, traces.interval))
        evidence = f"The last pass was {silence} ago. One is expected every {interval}."
        yield finding("passes-stopped", [evidence], severity="info" if is_replaced else None)


def never_started(traces: Traces) -> Iterator[Finding]:
    """For a cluster whose Cluster Autoscaler a switch has stopped."""
    if not (traces.state.last_pass or traces.tried_at):
        fix = "If the schedule's interval has gone by, check that it runs. The playbook switch_back goes back."
        yield finding("passes-stopped", ["Cluster Autoscaler is stopped."], "No pass has run since the switch.", fix)


def last_outcome(traces: Traces) -> Iterator[Finding]:
    """Reports a last pass that failed or was paused, from the status that it wrote."""
    status = traces.status if traces.are_recent else {}
    evidence = [f"At {status.get('time')}: {status.get('message')}"]
    if status.get("outcome") == "failed":
        yield finding("passes-failing", evidence)
    elif status.get("outcome") == "paused":
        yield finding("passes-paused", evidence)
    if unmatched := [each for each in status.get("warnings") or () if MATCHES_NOTHING in str(each)]:
        yield finding("name-unmatched", unmatched)


def shadow(traces: Traces) -> Iterator[Finding]:
    """Finds a shadow schedule that fails or has stopped. It scales nothing, so neither harms the cluster."""
    for each in (*last_outcome(traces), *stopped(traces, is_replaced=False)):
        if each.code in ("passes-failing", "passes-stopped"):
            yield finding("shadow-not-recording", each.evidence)


def unfinished(traces: Traces) -> Iterator[Finding]:
    """Finds passes that take the lock, but fail before they store a state."""
    state, locked_at, now = traces.state, traces.tried_at, traces.now
    if not traces.is_locked and locked_at - state.last_pass > _LONGEST_PASS and traces.are_recent:
        last = f"{format_duration(now - state.last_pass)} ago" if state.last_pass else "never"
        evidence = f"A pass held the lock {format_duration(now - locked_at)} ago, but one last made a plan {last}."
        fix = "`nodefit scale --dry-run`, with the schedule's options and credentials, shows the error."
        yield finding("passes-failing", [evidence], fix=fix)


def cron_job(schedule: Schedule) -> Iterator[Finding]:
    name = f"The CronJob {schedule.namespace}/{schedule.name}"
    if schedule.suspended:
        patch = ("patch", "cronjob", schedule.name, "-p", '{"spec":{"suspend":false}}')
        fix = f"Run {command('kubectl', '-n', schedule.namespace, *patch)}."
        yield finding("passes-stopped", [f"{name} is suspended."], fix=fix)
    elif schedule.failure:
        yield finding("passes-failing", schedule.failure, f"{name} fails.")


def beside_autoscalers(traces: Traces, claims: Mapping[str, set[str]]) -> Iterator[Finding]:
    """Finds passes that share groups with a Cluster Autoscaler. `claims` gives each autoscaler's groups."""
    state = traces.state
    for install, groups in claims.items():
        shared = sorted(groups.intersection(state.groups) if state.last_pass else groups)
        if shared and traces.are_recent:
            yield finding(
                "several-autoscalers",
                [f"{install} manages {some(shared)}.", f"A pass ran {format_duration(traces.silence)} ago."],
                f"nodefit scale runs beside {install}, and its passes refuse the groups that they share.",
                "Remove the Cluster Autoscaler or the schedule, or give each its own groups.",
            )


def given_up(plan: Plan) -> Iterator[Finding]:
    """The groups that passes do not grow, and the scale-ups that they do not repeat."""
    severity: Severity | None = (
        "critical" if plan.pending or any(node.failure for node in plan.awaiting.values()) else None
    )
    for each in plan.retries:
        retry, name = each.retry, each.retry.group
        if retry.cause in ("capacity", "join") and (problem := plan.groups[name].problem):
            evidence = [f"{name}: {problem}."]
            code = "group-halted" if min(retry.strikes, len(each.wasted)) >= MOST_WASTED else "group-backoff"
            yield finding(code, evidence, f"Passes do not grow {name}: {problem}.", _END_BACKOFF, severity=severity)
        has_failed = any(request.group == name and request.failure == "join" for request in plan.state.requests)
        if retry.cause == "join" and not has_failed:  # the retry is all that is left of them
            summary = f"Instances of {name} never became nodes: {retry.reason}."
            yield finding("instances-unregistered", [f"{name}: {retry.reason}."], summary, severity=severity)
        elif retry.cause in ("zone", "unsuited", "displaced", "unbound") and (
            each.wasted or plan.snapshot.now < each.due
        ):
            summary = f"A scale-up of {name or 'the cluster'} did not help: {retry.reason}."
            yield finding("scale-up-ineffective", [f"It is not repeated before {clock_time(each.due)}."], summary)
