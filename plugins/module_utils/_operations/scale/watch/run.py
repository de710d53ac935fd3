"""Makes passes as the cluster changes, until the time is up."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable, Iterator
from typing import Any

from ...._errors import NodefitError
from ...._options.scale import ScaleOptions
from ...._options.timings import longest_silence
from ...._ports import Ports
from .connection import KubeWatch

# Makes a pass. It is given a function that connects.
PassMaker = Callable[[Callable[[], Ports]], dict[str, Any]]


def watch(
    options: ScaleOptions, make_pass: PassMaker, seconds: float, interval: float, *, may_act: bool
) -> Iterator[dict[str, Any]]:
    """Yields the result of each pass, failed or not. Passes are at most `interval` apart.

    If the first pass cannot even plan, the run ends there. Its cause is most likely a mistake that will not go away.
    """
    end, has_planned, failures, timings = time.monotonic() + seconds, False, 0, options.timings
    connection, collected = KubeWatch(options, end, may_act=may_act), time.monotonic()
    try:
        while True:
            started = time.monotonic()
            # A long drain must not look like death.
            connection.pass_ends = started + longest_silence(interval) - interval - 1
            result = _when_unlocked(connection, make_pass, min(end, started + interval), timings.lock_retry)
            has_planned = has_planned or bool(result.get("summary"))
            if result.get("summary") and connection.failure:
                result["warnings"].append(f"Changes are not noticed between passes. {connection.failure}")
            yield result | {"seconds": round(time.monotonic() - started, 3)}
            failures = failures + 1 if result.get("failed") else 0
            if (failures and not has_planned) or time.monotonic() >= end:
                return
            if time.monotonic() > collected + interval:
                gc.collect()  # the clients are full of cycles, which would pile up between Python's own collections
                collected = time.monotonic()
            if failures:
                connection.recover(had_plan=bool(result.get("summary")))
            rest = timings.rest_after_failure * 2 ** min(failures - 1, 10) if failures else timings.rest
            time.sleep(max(0, min(rest, interval, end - time.monotonic())))
            timer = max(connection.timer, time.monotonic() + timings.others_turn)
            due = 0 if failures or "locked_by" in result else min(timer, started + interval)
            if not _await_work(connection, due, started + timings.scan, end):
                return
    finally:
        connection.stop()


def _await_work(connection: KubeWatch, due: float, looks_until: float, end: float) -> bool:
    """Waits until a pass is due, or returns False if the run is over first.

    Most changes call for no action. So soon after a pass they get only a look, and the pass that stores them waits.
    """
    triggers = connection.triggers
    while True:
        # A pod that has just come gets its node now, and not when the next run has started.
        is_triggered = triggers.wait(min(due, end)) or (time.monotonic() >= end and triggers.has_urgent)
        triggers.clear()
        if is_triggered and (time.monotonic() >= min(due, looks_until) or connection.finds_work()):
            return True
        if not is_triggered or time.monotonic() >= end:
            return time.monotonic() < end
        due = min(due, looks_until)


def _when_unlocked(connection: KubeWatch, make_pass: PassMaker, until: float, retry: float) -> dict[str, Any]:
    while True:
        try:
            result = make_pass(connection.ports)
        except NodefitError as error:
            return error.as_result()
        if "locked_by" not in result or time.monotonic() + retry >= until:
            return result
        time.sleep(retry)
        connection.triggers.clear()
