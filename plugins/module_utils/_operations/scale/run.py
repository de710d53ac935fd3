"""One pass, from taking the lock to the result. `watch/` makes many of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from ..._errors import NodefitError
from ..._options.scale import ScaleOptions
from ..._planner.outcome import predicted_outcome
from ..._planner.plan import Plan
from ..._ports import Ports
from ..._text import some
from ..history.record import await_records, record_pass, with_records
from .act import act
from .connect import connect
from .context import PassContext, Progress, no_progress
from .deadline import Overdue, deadline
from .heartbeat import with_heartbeat
from .made_pass import MadePass
from .metrics import with_metrics_file
from .read import read_and_plan, read_and_plan_beside
from .result import idle_result, result
from .shadow import shadow_message, without_actions
from .status import status
from .watch.result import result_of_run
from .watch.run import watch

# Is given a pass and its error, if any, while the lock is held. It returns warnings.
Recorder = Callable[[MadePass, str], list[str]]


def scale(options: ScaleOptions, check_mode: bool, progress: Progress = no_progress) -> dict[str, Any]:
    """Makes a pass on the real cluster and on AWS. With the option `watch`, it goes on making them for that long."""
    if check_mode or not options.watch:
        report = _real_pass(options, check_mode, progress, partial(connect, options), is_alone=True)
        return report if check_mode else with_heartbeat(options, report)
    report = result_of_watch(options, watched_passes(options, options.watch))
    if report.pop("failed", False):
        raise NodefitError(report.pop("msg"), **report)
    return report


def result_of_watch(options: ScaleOptions, passes: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Sums up the passes, and tells if the last ones were not recorded."""
    try:
        return with_heartbeat(options, with_records(options, partial(result_of_run, passes)))
    except NodefitError as error:
        return error.as_result()


def watched_passes(
    options: ScaleOptions, seconds: float, interval: float = 60, *, check_mode: bool = False
) -> Iterator[dict[str, Any]]:
    """Yields the result of each pass, failed or not. They are at most `interval` seconds apart."""
    one_pass = partial(_real_pass, options, check_mode, no_progress)
    try:
        yield from watch(options, one_pass, seconds, interval, may_act=not (check_mode or options.shadow))
    finally:
        await_records(options)


def _real_pass(
    options: ScaleOptions,
    check_mode: bool,
    progress: Progress,
    get_ports: Callable[[], Ports],
    *,
    is_alone: bool = False,
) -> dict[str, Any]:
    """A pass that is alone in its run waits for its record, once the lock is free."""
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
        return with_metrics_file(options, partial(with_records, options, in_time) if is_alone else in_time)
    except NodefitError as error:
        error.result |= {"shadow": True} if options.shadow else {}
        raise


def dry_run(ports: Ports, options: ScaleOptions) -> dict[str, Any]:
    plan, contested = read_and_plan_beside(ports, options, is_strict=True)
    report = _predicted(plan, contested)
    if contested and not options.shadow:
        report["warnings"].append(
            f"A live Cluster Autoscaler manages {some(contested)}. A real pass refuses to run beside it."
        )
    return report


def shadow_pass(ports: Ports, options: ScaleOptions, record: Recorder) -> dict[str, Any]:
    """A dry run that keeps its timers. The store must not be a real pass's."""

    def decide() -> dict[str, Any]:
        plan, contested = read_and_plan_beside(ports, options, is_strict=False)
        if not plan.is_foreign:
            ports.store.write(without_actions(plan.state, plan.snapshot.state))
        report = _predicted(plan, contested)
        report.update(changed=False, msg=shadow_message(report))
        if problems := record(MadePass(plan, predicted_outcome(plan)), ""):
            raise NodefitError(problems[0], **report)
        return report

    return _with_lock(ports, options, decide) | {"shadow": True}


def make_pass(
    ports: Ports, options: ScaleOptions, progress: Progress = no_progress, record: Recorder | None = None
) -> dict[str, Any]:
    """Returns the result. If the pass fails, its error holds the result of what it had done."""

    def work() -> dict[str, Any]:
        made, failure = plan_and_act(ports, options, progress)
        report = result(made.plan, made.outcome)
        report["warnings"] += record(made, failure) if record else []
        if failure:
            raise NodefitError(failure, **report)
        return report

    return _with_lock(ports, options, work)


def plan_and_act(ports: Ports, options: ScaleOptions, progress: Progress = no_progress) -> tuple[MadePass, str]:
    """Returns what was done, and the first action's failure, if any. The caller holds the lock."""
    state = ports.store.read()
    plan = (ports.watch and ports.watch.take_plan(state)) or read_and_plan(ports, options, state)
    context = PassContext(ports, options, plan, progress)
    failures = context.outcome.errors
    try:
        act(context)
    except (NodefitError, Overdue) as error:
        failures = [str(error)]
    return MadePass(context.plan, context.outcome), next(iter(failures), "")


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
