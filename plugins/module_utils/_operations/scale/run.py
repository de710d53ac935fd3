"""One pass, from taking the lock to the result. `watch/` makes many of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..._errors import NodefitError
from ..._options.scale import ScaleOptions
from ..._planner.outcome import predicted_outcome
from ..._planner.plan import Plan
from ..._ports import Ports
from ..._text import some
from ..history.record import record_pass
from .act import act
from .connect import connect
from .context import PassContext, Progress, no_progress
from .deadline import Overdue, deadline
from .metrics import with_metrics_file
from .read import read_and_plan, read_and_plan_beside
from .result import idle_result, result
from .shadow import shadow_message, without_actions
from .status import status
from .watch.result import result_of_run
from .watch.run import watch

# Is given a pass's plan and its result, while the lock is held.
Recorder = Callable[[Plan, dict[str, Any]], None]


def scale(options: ScaleOptions, check_mode: bool, progress: Progress = no_progress) -> dict[str, Any]:
    """Makes a pass on the real cluster and on AWS. With the option `watch`, it goes on making them for that long."""
    if check_mode or not options.watch:
        return _real_pass(options, check_mode, progress, partial(connect, options))
    report = result_of_run(watched_passes(options, options.watch))
    if report.pop("failed", False):
        raise NodefitError(report.pop("msg"), **report)
    return report


def watched_passes(
    options: ScaleOptions, seconds: float, interval: float = 60, *, check_mode: bool = False
) -> Iterator[dict[str, Any]]:
    """Yields the result of each pass, failed or not. They are at most `interval` seconds apart."""
    one_pass = partial(_real_pass, options, check_mode, no_progress)
    return watch(options, one_pass, seconds, interval, may_act=not (check_mode or options.shadow))


def _real_pass(
    options: ScaleOptions, check_mode: bool, progress: Progress, get_ports: Callable[[], Ports]
) -> dict[str, Any]:
    if check_mode:
        with deadline(options.max_pass_time):
            return dry_run(get_ports(), options)

    def in_time() -> dict[str, Any]:
        with deadline(options.deadline):
            ports, record = get_ports(), partial(record_pass, options)
            if options.shadow:
                return shadow_pass(ports, options, record)
            return make_pass(ports, options, progress, record)

    try:
        return with_metrics_file(options, in_time)
    except NodefitError as error:
        error.result |= {"shadow": True} if options.shadow else {}
        raise


def dry_run(ports: Ports, options: ScaleOptions) -> dict[str, Any]:
    plan, contested = read_and_plan_beside(ports, options)
    report = _predicted(plan, contested)
    if contested and not options.shadow:
        report["warnings"].append(
            f"A live Cluster Autoscaler manages {some(contested)}. A real pass refuses to run beside it."
        )
    return report


def shadow_pass(ports: Ports, options: ScaleOptions, record: Recorder) -> dict[str, Any]:
    """A dry run that keeps its timers. The store must not be a real pass's."""

    def decide() -> dict[str, Any]:
        plan, contested = read_and_plan_beside(ports, options)
        if not plan.is_foreign:
            ports.store.write(without_actions(plan.state, plan.snapshot.state))
        report = _predicted(plan, contested)
        report.update(changed=False, msg=shadow_message(report))
        record(plan, report)
        return report

    return _with_lock(ports, options, decide) | {"shadow": True}


def make_pass(
    ports: Ports, options: ScaleOptions, progress: Progress = no_progress, record: Recorder | None = None
) -> dict[str, Any]:
    """Returns the result. If the pass fails, its error holds the result of what it had done."""

    def work() -> dict[str, Any]:
        state = ports.store.read()
        plan = (ports.watch and ports.watch.take_plan(state)) or read_and_plan(ports, options, state)
        return _act_and_report(PassContext(ports, options, plan, progress), record)

    return _with_lock(ports, options, work)


def _with_lock(ports: Ports, options: ScaleOptions, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    report: dict[str, Any] = {}
    try:
        if holder := ports.store.lock():
            return idle_result(
                f"Another pass holds the lock ({holder}), so this one changed nothing.", locked_by=holder
            )
        report = work()
    except (NodefitError, Overdue) as error:
        report = (error if isinstance(error, NodefitError) else NodefitError(str(error))).as_result()
        raise
    finally:
        warnings = ports.store.unlock(status(report, options) if report else None)
        report.get("warnings", []).extend(warnings)
    return report


def _predicted(plan: Plan, contested: list[str]) -> dict[str, Any]:
    return result(plan, predicted_outcome(plan)) | ({"contested_groups": contested} if contested else {})


def _act_and_report(context: PassContext, record: Recorder | None) -> dict[str, Any]:
    failures = context.outcome.errors
    try:
        act(context)
    except (NodefitError, Overdue) as error:
        failures = [str(error)]
    report = result(context.plan, context.outcome)
    if record:
        record(context.plan, report | {"error": failures[0]} if failures else report)
    if failures:
        raise NodefitError(failures[0], **report)
    return report
