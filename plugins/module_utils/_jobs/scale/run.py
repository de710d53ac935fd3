"""One pass: lock, observe, plan, act."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from ..._aws.client import Aws
from ..._errors import NodefitError
from ..._kube.client import Kube, KubeError
from ..._kube.lease import Lease
from ..._kube.pods import PodReader
from ..._kube.state import StateStore
from ..._options.scale import ScaleOptions
from ..._scaling.planner import Plan, plan
from ..._scaling.result import idle_result, result
from ..._scaling.state import State
from .act import act
from .observe import observe, read_refreshes
from .rivals import refuse_contested
from .writer import Writer

# AWS may take this long to show that it has accepted a termination.
DOUBT_SECONDS = 10.0


def scale(
    options: ScaleOptions, check_mode: bool, progress: Callable[[dict[str, int]], None] = lambda remaining: None
) -> dict[str, Any]:
    kube = Kube(options)
    store = StateStore(kube, options.namespace)
    if check_mode:
        return result(_look(kube, options, store.read())[0])
    lease = Lease(kube, options.namespace)
    if holder := lease.acquire():
        return idle_result(f"Another pass holds the lock ({holder}), so this one changed nothing.", locked_by=holder)
    is_unreachable = False
    try:
        state = store.read()
        _wait_out_doubt(state, kube.now())
        made, aws = _look(kube, options, state)
        return _carry_out(Writer(options, kube, aws, lease, store, made, progress))
    except NodefitError as error:
        is_unreachable = any(isinstance(each, KubeError) and not each.status for each in (error, error.__cause__))
        raise
    finally:
        lease.release(quietly=is_unreachable)


def _look(kube: Kube, options: ScaleOptions, state: State) -> tuple[Plan, Aws]:
    reader = PodReader(kube)
    snapshot, aws = observe(kube, options, state, reader)
    refuse_contested(kube, snapshot, reader)
    asked: set[str] = set()
    while True:
        made, known = plan(snapshot, options), (len(snapshot.refreshing), len(snapshot.failed_reads))
        shrinking = {drain.member.group.name for drain in made.drains} - asked
        read_refreshes(aws, snapshot, sorted(shrinking))
        asked |= shrinking
        if known == (len(snapshot.refreshing), len(snapshot.failed_reads)):
            return made, aws


def _wait_out_doubt(state: State, now: float) -> None:
    """A termination whose reply was lost is sent again only if the instance is still in service after this."""
    in_doubt = [removal.sent for removal in state.removals.values() if removal.sent and not removal.done]
    if in_doubt:
        time.sleep(min(DOUBT_SECONDS, max(0, max(in_doubt) + DOUBT_SECONDS - now)))


def _carry_out(writer: Writer) -> dict[str, Any]:
    """A pass that fails still reports what it had done."""
    try:
        act(writer)
    except NodefitError as error:
        raise NodefitError(str(error), **result(writer.plan)) from error
    if writer.errors:
        raise NodefitError(writer.errors[0], **result(writer.plan))
    return result(writer.plan)
