"""One pass: lock, observe, plan, act."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from ..._aws.client import Aws
from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._kube.lease import Lease
from ..._kube.pods import PodReader
from ..._kube.state import StateStore
from ..._options.scale import ScaleOptions
from ..._scaling.down.removals import last_doubtful_termination
from ..._scaling.model.state import State
from ..._scaling.planner import Plan, plan
from ..._scaling.result import idle_result, result
from .act import act
from .deadline import Overdue, deadline
from .metrics import with_metrics_file
from .observe import observe, read_load_balancers, read_refreshes
from .rivals import refuse_contested
from .status import write_status
from .writer import Writer

# A termination that got no answer may take this long to arrive and to show. Only then is it sent again.
DOUBT_SECONDS = 20.0


def scale(
    options: ScaleOptions, check_mode: bool, progress: Callable[[dict[str, int]], None] = lambda remaining: None
) -> dict[str, Any]:
    if check_mode:
        with deadline(options.max_pass_time):
            kube = Kube(options)
            return result(_look(kube, options, StateStore(kube, options.namespace).read())[0])
    return with_metrics_file(options, lambda: _locked_pass(options, progress))


def _locked_pass(options: ScaleOptions, progress: Callable[[dict[str, int]], None]) -> dict[str, Any]:
    outcome: dict[str, Any] = {}
    with ExitStack() as at_end:
        try:
            with deadline(options.deadline):
                kube = Kube(options)
                lease = Lease(kube, options.namespace)
                at_end.callback(
                    lambda: lease.release(partial(write_status, kube, options.namespace, outcome) if outcome else None)
                )
                if holder := lease.acquire():
                    why = f"Another pass holds the lock ({holder}), so this one changed nothing."
                    return idle_result(why, locked_by=holder)
                outcome = _pass(kube, lease, options, progress)
        except NodefitError as error:
            outcome = error.as_result()
            raise
    return outcome


def _pass(
    kube: Kube, lease: Lease, options: ScaleOptions, progress: Callable[[dict[str, int]], None]
) -> dict[str, Any]:
    store = StateStore(kube, options.namespace)
    state = store.read()
    made, aws = _look(kube, options, state)
    if (doubt := last_doubtful_termination(made.snapshot) + DOUBT_SECONDS - made.snapshot.now) > 0:
        time.sleep(min(doubt, DOUBT_SECONDS))
        made, aws = _look(kube, options, state)
    return _carry_out(Writer(options, kube, aws, lease, store, made, progress))


def _look(kube: Kube, options: ScaleOptions, state: State) -> tuple[Plan, Aws]:
    reader = PodReader(kube)
    snapshot, aws = observe(kube, options, state, reader)
    refuse_contested(kube, snapshot, reader)
    asked: set[str] = set()
    while True:
        made, known = plan(snapshot, options), (len(snapshot.refreshing), len(snapshot.failed_reads))
        shrinking = made.shrinking() - asked
        read_refreshes(aws, snapshot, sorted(shrinking))
        asked |= shrinking
        if made.drains:
            read_load_balancers(kube, snapshot)
        if known == (len(snapshot.refreshing), len(snapshot.failed_reads)):
            made.snapshot.traffic_policy = snapshot.traffic_policy
            return made, aws


def _carry_out(writer: Writer) -> dict[str, Any]:
    """A pass that fails still reports what it had done."""
    try:
        act(writer)
    except (NodefitError, Overdue) as error:
        raise NodefitError(str(error), **result(writer.plan)) from error
    if writer.errors:
        raise NodefitError(writer.errors[0], **result(writer.plan))
    return result(writer.plan)
