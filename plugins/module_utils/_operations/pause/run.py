"""Writes or deletes the ConfigMap that pauses passes, and does at once what the next pass would."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any

from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._kube.pause import NAME, pause_path, read_pause
from ..._kube.state import KubeStateStore
from ..._libraries import msgspec
from ..._model.snapshot import Pause
from ..._model.state import Retry, State
from ..._options.loading import as_given
from ..._options.pause import PauseModuleOptions, PauseOptions, ResumeOptions
from ..._options.timetable import PauseSwitch
from ..._planner.timetable import describe
from ..._text import counted
from .locking import between_passes
from .reopen import reopen_nodes


def pause_or_resume(options: PauseModuleOptions, check_mode: bool) -> dict[str, Any]:
    return (pause if options.state == "present" else resume)(options, check_mode)


def pause(options: PauseOptions, check_mode: bool) -> dict[str, Any]:
    kube, namespace, path = Kube(options), options.namespace, pause_path(options.namespace)
    status, now = _status_of_the_right_cluster(kube, options), kube.now()
    if options.until and options.duration is not None:
        raise NodefitError("The options until and duration both say when the pause ends. Keep one.")
    until = options.until if options.duration is None else float(int(now + options.duration))
    if until is not None and until <= now:
        raise NodefitError("That pause would be over already. Give a later end, or none.")
    given = as_given(PauseSwitch, PauseSwitch(options.removals_only, until, None, options.reason))
    data = {key: "true" if value is True else value for key, value in given.items() if value}
    present, earlier = kube.find(path), read_pause(kube, namespace)
    is_new = present is None or present.get("data", {}) != data
    if is_new and not check_mode:
        save, target = (kube.replace, path) if present else (kube.create, path.rpartition("/")[0])
        save(target, {"metadata": {"name": NAME}, "data": data})
    reopened, warnings = reopen_nodes(kube, namespace, check_mode=check_mode)
    if is_new and earlier and (earlier.until or math.inf) > now:
        warnings.append(f"This replaces another pause: {describe(earlier)}.")
    if not (status or reopened):
        warnings.append(f"No pass has left a status in {namespace}. Check the context and the namespace.")
    text = describe(Pause(f"the ConfigMap {namespace}/{NAME}", until, options.removals_only))
    return _result(f"At {kube.server}, {text}.", ["pause the passes"] * is_new + reopened, warnings)


def resume(options: ResumeOptions, check_mode: bool) -> dict[str, Any]:
    kube, namespace = Kube(options), options.namespace
    status, was_paused = _status_of_the_right_cluster(kube, options), bool(read_pause(kube, namespace))
    if was_paused and not check_mode:
        kube.delete(pause_path(namespace))
    cleared, warnings = list[Retry](), list[str]()
    try:
        cleared = _clear_back_offs(kube, namespace, check_mode)
    except NodefitError as error:
        warnings.append(f"The back-offs were not cleared. {error}")
    if {"paused", "paused_until"}.intersection(status.get("options") or ()):
        warnings.append("The schedule has the option paused or paused_until. Install it again without that.")
    changes = ["end the pause"] * was_paused + [f"clear the back-off: {each.reason or each.cause}" for each in cleared]
    message = f"At {kube.server}, {'the pause has ended' if was_paused else 'there was no pause'}."
    return _result(message + f" {counted(len(cleared), 'back-off')} cleared." * bool(cleared), changes, warnings)


def _status_of_the_right_cluster(kube: Kube, options: ResumeOptions) -> dict[str, Any]:
    """Empty if it cannot be read, which must not stand in the way of a pause."""
    status: dict[str, Any] = {}
    with suppress(NodefitError):
        status = KubeStateStore(kube, options.namespace).read_status()
    if options.cluster_name and status.get("cluster", options.cluster_name) != options.cluster_name:
        raise NodefitError(
            f"The passes at {kube.server} are for the cluster {status['cluster']}, not {options.cluster_name}. "
            "Nothing was changed. Check the kubeconfig's context."
        )
    return status


def _clear_back_offs(kube: Kube, namespace: str, check_mode: bool) -> list[Retry]:
    store = KubeStateStore(kube, namespace)
    if (cleared := _back_offs(store.read())) and not check_mode:
        with between_passes(store, kube.timings.lease_lasts + 5) as holder:
            if holder:
                raise NodefitError(f"The pass {holder} keeps the lock. Try again.")
            cleared = _back_offs(state := store.read())
            store.write(msgspec.structs.replace(state, retries=[each for each in state.retries if each not in cleared]))
    return cleared


def _back_offs(state: State) -> list[Retry]:
    """Those that wait for a fault to be mended. The others keep pods from being moved to and fro under one load."""
    # An order that AWS still fails to fill would be counted on again, and would hold its pods up.
    unfilled = {each.group for each in state.requests if each.failure == "capacity"}
    return [
        each
        for each in state.retries
        if each.cause not in ("flap", "consolidation") and not (each.cause == "capacity" and each.group in unfilled)
    ]


def _result(message: str, changes: list[str], warnings: list[str]) -> dict[str, Any]:
    return {"changed": bool(changes), "msg": message, "changes": changes, "warnings": warnings}
