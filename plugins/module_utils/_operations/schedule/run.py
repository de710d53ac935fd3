"""Installs, removes or reads a schedule, from what the action plugin prepared."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._options.loading import load
from ..._options.scale import ScaleOptions
from ..._options.schedule import ScheduleOptions
from ..switch.record import read_record
from . import cluster, identity, machine
from .paths import SchedulePaths


def scale_schedule(options: ScheduleOptions, check_mode: bool) -> dict[str, Any]:
    payload = json.loads(options.payload or "{}")
    if (job := payload.pop("job", None)) in ("read", "find"):
        return {"changed": False, **(_read if job == "read" else _find)(options, **payload)}
    apply = cluster.schedule_in_cluster if options.is_in_cluster else machine.schedule_on_machine
    result = apply(options, check_mode, **payload)
    if result["changes"]:
        msg = f"{'; '.join(result['changes'])}."
    elif options.state == "present":
        msg = "The schedule is up to date."
    else:
        msg = f"There is no such schedule for the method {options.method}, so nothing was removed."
    return {"changed": bool(result["changes"]), "msg": msg, **result}


def _read(options: ScheduleOptions, scale: dict[str, Any]) -> dict[str, Any]:
    each_pass = load(ScaleOptions, scale)
    old = (
        cluster.read_installed(Kube(options), each_pass.namespace)
        if options.is_in_cluster
        else identity.read_installed(SchedulePaths(options))
    )
    if (inherited := old.options.get("inherited")) is None:  # the schedule may have moved here from another method
        with suppress(NodefitError):
            record = read_record(Kube(each_pass), each_pass.namespace)
            inherited = record and record.inherited
    return {"inherited": inherited}


def _find(options: ScheduleOptions, scale: dict[str, Any], collections: str | None, uid: str) -> dict[str, Any]:
    """On a machine: the cluster's schedule of this name, its shadows, and those for the same groups. Real ones lead."""
    each_pass = load(ScaleOptions, scale)
    if options.is_in_cluster:
        found = [cluster.read_installed(Kube(options), each_pass.namespace)]
    else:
        found = identity.schedules_of(SchedulePaths(options), uid, each_pass.cluster_name, collections)
        found = [
            each for each in found if each.name == options.schedule_name or each.is_shadow or each.has_scope_of(scale)
        ]
    return {"schedules": [each.described() for each in sorted(found, key=lambda each: each.is_shadow) if each.options]}
