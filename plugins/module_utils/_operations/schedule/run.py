"""Installs or removes a schedule, from what the action plugin prepared."""

from __future__ import annotations

import json
from typing import Any

from ..._options.schedule import ScheduleOptions
from .cluster import schedule_in_cluster
from .machine import schedule_on_machine


def scale_schedule(options: ScheduleOptions, check_mode: bool) -> dict[str, Any]:
    job = schedule_in_cluster if options.method == "cronjob" else schedule_on_machine
    result = job(options, check_mode, **json.loads(options.payload or "{}"))
    if result["changes"]:
        msg = f"{'; '.join(result['changes'])}."
    elif options.state == "present":
        msg = "The schedule is up to date."
    else:
        msg = f"There is no such schedule for the method {options.method}, so nothing was removed."
    return {"changed": bool(result["changes"]), "msg": msg, **result}
