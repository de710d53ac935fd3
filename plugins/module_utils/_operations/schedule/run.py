"""Installs, removes or reads a schedule, from what the action plugin prepared."""

from __future__ import annotations

import json
from typing import Any

from ..._options.schedule import ScheduleOptions
from . import cluster, installed, machine


def scale_schedule(options: ScheduleOptions, check_mode: bool) -> dict[str, Any]:
    payload = json.loads(options.payload or "{}")
    if (job := payload.pop("job", None)) in ("read", "find"):
        read = installed.read_inherited if job == "read" else installed.find_schedule
        return {"changed": False, **read(options, **payload)}
    apply = cluster.schedule_in_cluster if options.is_in_cluster else machine.schedule_on_machine
    result = apply(options, check_mode, **payload)
    if result["changes"]:
        msg = f"{'; '.join(result['changes'])}."
    elif options.state == "present":
        msg = "The schedule is up to date."
    else:
        msg = f"There is no such schedule for the method {options.method}, so nothing was removed."
    return {"changed": bool(result["changes"]), "msg": msg, **result}
