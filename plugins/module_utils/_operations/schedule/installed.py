"""Reads what a cluster's installed schedule runs with, for a new install and for a switch."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._options.loading import load
from ..._options.scale import MAY_BE_SECRET, ScaleOptions
from ..._options.schedule import ScheduleOptions
from ..switch.record import read_record
from . import cluster, machine
from .launcher import cluster_uid_of
from .paths import SchedulePaths
from .systemd import has_service

# Schedules that differ in one of these are taken to be for different clusters.
_OF_THE_CLUSTER = ("cluster_name", "context", "kubeconfig", "host")


def read_inherited(options: ScheduleOptions, scale: dict[str, Any]) -> dict[str, Any]:
    each_pass = load(ScaleOptions, scale)
    if options.is_in_cluster:
        inherited = cluster.read_installed(options, each_pass.namespace)[1].get("inherited")
    else:
        inherited = machine.read_installed(SchedulePaths(options)).get("inherited")
    if inherited is None:  # the schedule may have moved here from another method
        with suppress(NodefitError):
            record = read_record(Kube(each_pass), each_pass.namespace)
            inherited = record and record.inherited
    return {"inherited": inherited}


def find_schedule(
    options: ScheduleOptions, scale: dict[str, Any], collections: str | None, cluster_uid: str
) -> dict[str, Any]:
    """On a machine, a shadow of this cluster is found under any name. A UID that could not be read is empty."""
    if options.is_in_cluster:
        return _described(None, *cluster.read_installed(options, load(ScaleOptions, scale).namespace))

    def uid_of(paths: SchedulePaths) -> str:
        return cluster_uid and cluster_uid_of(paths, machine.installed_files(paths), collections)

    paths = SchedulePaths(options)
    if not machine.read_installed(paths):
        paths = next((each for each in _shadows(paths, scale) if cluster_uid and uid_of(each) == cluster_uid), paths)
    elif uid_of(paths) not in ("", cluster_uid):
        return {"schedule": None, "is_another_clusters": True}
    method = "systemd" if has_service(paths) else "cron"
    return _described(paths.options.schedule_name, method, machine.read_installed(paths))


def _shadows(own: SchedulePaths, scale: dict[str, Any]) -> Iterator[SchedulePaths]:
    """Those that may be this cluster's. To ask each of a fleet's would take long."""
    for file in sorted(own.folder.parent.glob("*/options.yml")):
        with suppress(NodefitError):  # it is another user's
            found = machine.read_installed(paths := SchedulePaths(replace(own.options, schedule_name=file.parent.name)))
            shared = found.keys() & scale.keys() & {*_OF_THE_CLUSTER}
            if machine.is_shadow(found) and all(found[name] == scale[name] for name in shared):
                yield paths


def _described(name: str | None, method: str, found: dict[str, Any]) -> dict[str, Any]:
    schedule = {
        "name": name,
        "method": method,
        "is_shadow": machine.is_shadow(found),
        "has_heartbeat": "heartbeat_url" in found,
        "options": {option: value for option, value in found.items() if option not in MAY_BE_SECRET},
    }
    return {"schedule": schedule if found else None}
