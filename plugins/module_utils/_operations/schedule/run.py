"""Installs or removes a schedule, from what the action plugin prepared."""

from __future__ import annotations

import json
from typing import Any

from ..._options.schedule import ScheduleOptions
from . import cluster, machine

# What a later install may have to keep. None of it is secret.
_KEPT = ("inherited", "shadow", "history_dir", "history_claim")


def scale_schedule(options: ScheduleOptions, check_mode: bool) -> dict[str, Any]:
    payload = json.loads(options.payload or "{}")
    if payload.pop("job", None) == "read":
        installed = (
            cluster.read_installed(options, **payload) if options.is_in_cluster else machine.read_installed(options)
        )
        return {"changed": False, "installed": {name: installed[name] for name in _KEPT if name in installed}}
    job = cluster.schedule_in_cluster if options.is_in_cluster else machine.schedule_on_machine
    result = job(options, check_mode, **payload)
    if result["changes"]:
        msg = f"{'; '.join(result['changes'])}."
    elif options.state == "present":
        msg = "The schedule is up to date."
    else:
        msg = f"There is no such schedule for the method {options.method}, so nothing was removed."
    return {"changed": bool(result["changes"]), "msg": msg, **result}
