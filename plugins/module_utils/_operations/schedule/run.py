"""Installs, removes or reads a schedule, from what the action plugin prepared."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._options.connection import AwsConnection, KubeConnection
from ..._options.loading import load
from ..._options.scale import ScaleOptions
from ..._options.schedule import ScheduleOptions
from ..._options.spec import options_of
from ..switch.record import read_record
from . import cluster, machine


def scale_schedule(options: ScheduleOptions, check_mode: bool) -> dict[str, Any]:
    payload = json.loads(options.payload or "{}")
    if payload.pop("job", None) == "read":
        return {"changed": False, **_read(options, **payload)}
    job = cluster.schedule_in_cluster if options.is_in_cluster else machine.schedule_on_machine
    result = job(options, check_mode, **payload)
    if result["changes"]:
        msg = f"{'; '.join(result['changes'])}."
    elif options.state == "present":
        msg = "The schedule is up to date."
    else:
        msg = f"There is no such schedule for the method {options.method}, so nothing was removed."
    return {"changed": bool(result["changes"]), "msg": msg, **result}


def _read(options: ScheduleOptions, scale: dict[str, Any], collections: str | None, identifies: bool) -> dict[str, Any]:
    """The installed options, of which those that may be secret are only named. `identifies` asks for their cluster."""
    each_pass = load(ScaleOptions, scale)
    found = (
        cluster.read_installed(options, each_pass.namespace)
        if options.is_in_cluster
        else machine.read_installed(options)
    )
    secret = found.keys() & {*options_of(KubeConnection), *options_of(AwsConnection), "heartbeat_url"}
    inherited = found.get("inherited")
    if inherited is None:  # the schedule may have moved here from another method
        with suppress(NodefitError):
            record = read_record(Kube(each_pass), each_pass.namespace)
            inherited = record and record.inherited
    is_asked = identifies and found and not options.is_in_cluster
    return {
        "installed": {name: None if name in secret else value for name, value in found.items()},
        "inherited": inherited,
        "cluster_uid": machine.read_cluster_uid(options, collections) if is_asked else "",
    }
