"""One pass, from taking the lock to the result."""

from __future__ import annotations

from typing import Any

from ..._errors import NodefitError
from ..._options.scale import ScaleOptions
from ..._planner.outcome import predicted_outcome
from ..._planner.plan import Plan
from ..._planner.scale_down.earlier_removals import last_unconfirmed_termination
from ..._ports import Ports
from .act import act
from .connect import connect
from .context import PassContext, Progress, no_progress
from .deadline import Overdue, deadline
from .metrics import with_metrics_file
from .read import read_and_plan
from .result import idle_result, result
from .status import status

# A termination that got no answer may take this long to arrive and to show. Only then is it sent again.
UNCONFIRMED_SECONDS = 20.0


def scale(options: ScaleOptions, check_mode: bool, progress: Progress = no_progress) -> dict[str, Any]:
    """Makes a pass on the real cluster and on AWS."""
    if check_mode:
        with deadline(options.max_pass_time):
            return dry_run(connect(options), options)

    def in_time() -> dict[str, Any]:
        with deadline(options.deadline):
            return make_pass(connect(options), options, progress)

    return with_metrics_file(options, in_time)


def dry_run(ports: Ports, options: ScaleOptions) -> dict[str, Any]:
    plan = read_and_plan(ports, options, ports.store.read())
    return result(plan, predicted_outcome(plan))


def make_pass(ports: Ports, options: ScaleOptions, progress: Progress = no_progress) -> dict[str, Any]:
    """Returns the result. If the pass fails, its error holds the result of what it had done."""
    report: dict[str, Any] = {}
    try:
        if holder := ports.store.lock():
            return idle_result(
                f"Another pass holds the lock ({holder}), so this one changed nothing.", locked_by=holder
            )
        report = _act_and_report(PassContext(ports, options, _settled_plan(ports, options), progress))
    except (NodefitError, Overdue) as error:
        report = (error if isinstance(error, NodefitError) else NodefitError(str(error))).as_result()
        raise
    finally:
        warnings = ports.store.unlock(status(report, options) if report else None)
        report.get("warnings", []).extend(warnings)
    return report


def _settled_plan(ports: Ports, options: ScaleOptions) -> Plan:
    """Plans. If an earlier termination may still be on its way, it waits for that and plans again."""
    state = ports.store.read()
    plan = read_and_plan(ports, options, state)
    wait = last_unconfirmed_termination(plan.snapshot) + UNCONFIRMED_SECONDS - plan.snapshot.now
    if wait <= 0:
        return plan
    ports.clock.sleep(min(wait, UNCONFIRMED_SECONDS))
    return read_and_plan(ports, options, state)


def _act_and_report(context: PassContext) -> dict[str, Any]:
    try:
        act(context)
    except (NodefitError, Overdue) as error:
        raise NodefitError(str(error), **result(context.plan, context.outcome)) from error
    report = result(context.plan, context.outcome)
    if context.outcome.errors:
        raise NodefitError(context.outcome.errors[0], **report)
    return report
