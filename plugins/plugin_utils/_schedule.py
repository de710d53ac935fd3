"""The controller's half of the module scale_schedule: check the pass's options, and prepare what is installed."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from ..module_utils._cluster_autoscaler.versions import parse_version
from ..module_utils._errors import NodefitError
from ..module_utils._options.connection import KubeConnection
from ..module_utils._options.loading import canonical, load
from ..module_utils._options.scale import ScaleOptions
from ..module_utils._options.schedule import ScheduleOptions
from ..module_utils._options.spec import options_of
from ._deploy.action import Execute
from ._render.cron_job import render_cron_job

_CONNECTION = set(options_of(KubeConnection))
# A run has to end before the next is due, or systemd and a CronJob would put that one off.
_HANDOVER_SECONDS = 5


def schedule(arguments: Mapping[str, Any], execute: Execute, collections: str | None) -> dict[str, Any]:
    """Prepares the schedule and runs the module. `collections` is this collection's root, for a local task."""
    given = canonical(ScheduleOptions, arguments)
    if "payload" in given:
        raise NodefitError("The option payload is internal. Remove it.")
    options = load(ScheduleOptions, given)
    scale = {name: given[name] for name in given.keys() & _CONNECTION} | canonical(ScaleOptions, options.scale)
    each_pass = load(ScaleOptions, scale)
    if each_pass.watch is None and not each_pass.shadow:
        scale["watch"] = f"{options.interval * 60 - _HANDOVER_SECONDS}s"
        each_pass = load(ScaleOptions, scale)
    _check(options, each_pass)
    timeout = each_pass.longest_pass
    # Only the payload is hidden from logs, so whatever may hold a secret travels in it.
    forwarded = {name: given[name] for name in given.keys() - _CONNECTION - {"scale", "extra_env", "patches"}}
    payload: dict[str, Any]
    if options.method == "cronjob":
        connection = {name: scale[name] for name in scale.keys() & _CONNECTION}
        forwarded |= connection
        payload = {"scale": scale, "manifests": []}
        if options.state == "present":
            facts = execute("cluster_info", connection | {"namespace": each_pass.namespace})
            if facts.get("failed"):
                return facts
            scale["region"] = scale.get("region") or facts["region"] or facts["environment_region"]
            version = parse_version(facts["kubernetes_version"])
            payload["manifests"] = render_cron_job(options, scale, each_pass.namespace, version, timeout)
    else:
        name = options.schedule_name or each_pass.cluster_name or "default"
        payload = {"name": name, "scale": scale, "env": options.extra_env, "timeout": timeout}
        payload |= {"collections": collections, "is_shadow": each_pass.shadow}
    return execute("scale_schedule", {**forwarded, "payload": json.dumps(payload)})


def _check(options: ScheduleOptions, each_pass: ScaleOptions) -> None:
    if options.history_claim and options.method != "cronjob":
        raise NodefitError("The option history_claim is for a CronJob. On a machine, set history_dir.")
    if (
        options.state == "present"
        and options.method == "cronjob"
        and each_pass.history_dir
        and not options.history_claim
    ):
        raise NodefitError("A pod's files go with it. To keep the history, name a claim in the option history_claim.")
    if options.state == "present" and options.method == "cronjob" and not options.image:
        raise NodefitError("A CronJob needs the option image. Build one from the repository's Containerfile.")
    if options.image and options.method != "cronjob":
        raise NodefitError(f"The option image is for a CronJob, and the method is {options.method}. Set it to cronjob.")
    for name in options.extra_env:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise NodefitError(f"{name!r} in extra_env is not a variable's name. Use letters, digits and underscores.")
