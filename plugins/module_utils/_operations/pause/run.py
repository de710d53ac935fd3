"""Writes or deletes the ConfigMap that pauses passes, and does at once what the next pass would."""

from __future__ import annotations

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
    kube, namespace = Kube(options), options.namespace
    if options.until and options.duration is not None:
        raise NodefitError("The options until and duration both say when the pause ends. Keep one.")
    until = options.until if options.duration is None else float(int(kube.now() + options.duration))
    if until is not None and until <= kube.now():
        raise NodefitError("That pause would be over already. Give a later end, or none.")
    switch = PauseSwitch(options.removals_only, until, None, options.reason)
    data = {key: str(value).lower() if value is True else value for key, value in as_given(PauseSwitch, switch).items()}
    wanted, present = {key: value for key, value in data.items() if value}, kube.find(pause_path(namespace))
    is_new = present is None or present.get("data", {}) != wanted
    if is_new and not check_mode:
        body = {"metadata": {"name": NAME}, "data": wanted}
        if present:
            kube.replace(pause_path(namespace), body)
        else:
            kube.create(pause_path(namespace).rpartition("/")[0], body)
    reopened, warnings = reopen_nodes(kube, namespace, check_mode=check_mode)
    if not KubeStateStore(kube, namespace).read_status():
        warnings.append(f"No pass has left a status in {namespace} at {kube.server}. Check the context and namespace.")
    text = describe(Pause(f"the ConfigMap {namespace}/{NAME}", until, options.removals_only))
    return _result(f"{text[0].upper()}{text[1:]}.", ["pause the passes"] * is_new + reopened, warnings)


def resume(options: ResumeOptions, check_mode: bool) -> dict[str, Any]:
    kube, namespace = Kube(options), options.namespace
    store, was_paused, warnings = KubeStateStore(kube, namespace), bool(read_pause(kube, namespace)), []
    # The pause ends first, since nothing below may keep it.
    if was_paused and not check_mode:
        kube.delete(pause_path(namespace))
    cleared = _back_offs(store.read())
    if cleared and not check_mode:
        with between_passes(store, kube.timings.lease_lasts + 5) as holder:
            if holder:
                raise NodefitError(f"The back-offs stay, since {holder} keeps the lock. Try again.", changed=was_paused)
            cleared = _back_offs(state := store.read())
            store.write(msgspec.structs.replace(state, retries=[each for each in state.retries if each not in cleared]))
    if (store.read_status().get("options") or {}).keys() & {"paused", "paused_until"}:
        warnings.append("The schedule has the option paused or paused_until. Install it again without that.")
    changes = ["end the pause"] * was_paused + [f"clear the back-off: {each.reason or each.cause}" for each in cleared]
    message = "The pause has ended." if was_paused else "There was no pause."
    return _result(message + f" {counted(len(cleared), 'back-off')} cleared." * bool(cleared), changes, warnings)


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
