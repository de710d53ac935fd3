"""Whether scheduled passes of `nodefit scale` still run and succeed, and what they have given up on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .._model.state import State
from .._planner.life_cycles.retries import MOST_WASTED
from .._planner.plan import Plan
from .._text import clock_time, some
from .._units import format_duration
from .commands import command
from .findings import Finding, finding

_LEAST_SILENCE = 600
_LONGEST_PASS = 120
_END_BACKOFF = "Fix what made its launches fail. A new launch template version ends the wait at once."


@dataclass(frozen=True)
class Schedule:
    """A CronJob that makes passes. `failure` tells how its last finished Job failed, if it did."""

    namespace: str
    name: str
    suspended: bool
    failure: tuple[str, ...] = ()


def is_recent(state: State, now: float, locked_at: float = 0) -> bool:
    return now - max(state.last_pass, locked_at) <= max(_LEAST_SILENCE, 3 * state.interval)


def stopped(state: State, now: float, is_replaced: bool) -> Iterator[Finding]:
    """Finds passes that have stopped. `is_replaced` is whether a Cluster Autoscaler now does the work."""
    if state.last_pass and not is_recent(state, now):
        rhythm = f" The one before came {format_duration(state.interval)} earlier." if state.interval else ""
        evidence = f"The last pass was {format_duration(now - state.last_pass)} ago.{rhythm}"
        yield finding("passes-stopped", [evidence], severity="info" if is_replaced else None)


def last_outcome(status: Mapping[str, Any]) -> Iterator[Finding]:
    """Reports a last pass that failed or was paused, from the status that it wrote."""
    evidence = [f"At {status.get('time')}: {status.get('message')}"]
    if status.get("outcome") == "failed":
        yield finding("passes-failing", evidence)
    elif status.get("outcome") == "paused":
        yield finding("passes-paused", evidence)


def shadow(state: State, status: Mapping[str, Any], locked_at: float, now: float) -> Iterator[Finding]:
    """Finds a shadow schedule that fails or has stopped. It scales nothing, so neither harms the cluster."""
    outcome = last_outcome(status) if is_recent(state, now, locked_at) else ()
    for each in (*outcome, *stopped(state, now, is_replaced=False)):
        if each.code != "passes-paused":
            yield finding("shadow-not-recording", each.evidence)


def unfinished(state: State, locked_at: float, is_locked: bool, now: float) -> Iterator[Finding]:
    """Finds passes that take the lock, but fail before they store a state."""
    if not is_locked and locked_at - state.last_pass > _LONGEST_PASS and now - locked_at <= _LEAST_SILENCE:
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


def beside_autoscalers(state: State, now: float, claims: Mapping[str, set[str]], locked_at: float) -> Iterator[Finding]:
    """Finds passes that share groups with a Cluster Autoscaler. `claims` gives each autoscaler's groups."""
    last = max(state.last_pass, locked_at)
    for install, groups in claims.items():
        shared = sorted(groups.intersection(state.groups) if state.last_pass else groups)
        if shared and is_recent(state, now, locked_at):
            yield finding(
                "several-autoscalers",
                [f"{install} manages {some(shared)}.", f"A pass ran {format_duration(now - last)} ago."],
                f"nodefit scale runs beside {install}, and its passes refuse the groups that they share.",
                "Remove the Cluster Autoscaler or the schedule, or give each its own groups.",
            )


def given_up(plan: Plan) -> Iterator[Finding]:
    """The groups that passes do not grow, and the scale-ups that they do not repeat."""
    for each in plan.retries:
        retry, name = each.retry, each.retry.group
        if retry.cause in ("capacity", "join") and (problem := plan.groups[name].problem):
            evidence = [f"{name}: {problem}."]
            code = "group-halted" if min(retry.strikes, len(each.wasted)) >= MOST_WASTED else "group-backoff"
            yield finding(code, evidence, f"Passes do not grow {name}: {problem}.", _END_BACKOFF)
        has_failed = any(request.group == name and request.failure == "join" for request in plan.state.requests)
        if retry.cause == "join" and not has_failed:  # the retry is all that is left of them
            summary = f"Instances of {name} never became nodes: {retry.reason}."
            yield finding("instances-unregistered", [f"{name}: {retry.reason}."], summary)
        elif retry.cause in ("zone", "unsuited", "displaced", "unbound") and (
            each.wasted or plan.snapshot.now < each.due
        ):
            summary = f"A scale-up of {name or 'the cluster'} did not help: {retry.reason}."
            yield finding("scale-up-ineffective", [f"It is not repeated before {clock_time(each.due)}."], summary)
