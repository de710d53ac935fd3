"""Renders the CronJob or the Deployment that runs passes inside the cluster, with its RBAC."""

from __future__ import annotations

import base64
from dataclasses import replace
from typing import Any

import yaml

from ...module_utils._cluster_autoscaler.versions import Version
from ...module_utils._digest import digest
from ...module_utils._operations.schedule.cron import cron_times
from ...module_utils._operations.schedule.rbac import LABELS, NAME, rules
from ...module_utils._options.connection import AwsConnection, KubeConnection
from ...module_utils._options.loading import load
from ...module_utils._options.render import Rendering
from ...module_utils._options.scale import ScaleOptions
from ...module_utils._options.schedule import InCluster, ScheduleOptions
from ...module_utils._options.spec import options_of
from ...module_utils._units import MIB, format_quantity
from .clouds import cloud_access
from .manifests import Objects, env_values, placement, rule_values
from .patches import apply_patches
from .templating import render_template

# These are the installer's, or name its files. The pod has its own credentials, and knows its node.
_NOT_FOR_THE_POD = {*options_of(KubeConnection), *options_of(AwsConnection), "metrics_file", "node_name"} - {"region"}
_HISTORY_DIR = "/var/lib/nodefit"
_MEMORY_REQUEST = 256 * MIB  # by judgement, small enough to fit on a busy node


def render_schedule(
    schedule: ScheduleOptions, scale: dict[str, Any], settings: dict[str, Any], kubernetes: Version
) -> Objects:
    """`scale` holds the options of a pass, as the user wrote them. `settings` are only stored."""
    each_pass = load(ScaleOptions, scale)
    shared = {name: getattr(schedule, name) for name in options_of(InCluster).keys() & options_of(Rendering).keys()}
    options = load(Rendering, {**shared, "name": NAME, "namespace": each_pass.namespace, "region": scale["region"]})
    if options.identity == "pod_identity":  # EKS injects all that it needs, whatever the version
        options = replace(options, identity="auto", role_arn=None)
    access = cloud_access(options, kubernetes, {})
    config = {name: scale[name] for name in scale.keys() - _NOT_FOR_THE_POD - {"heartbeat_url"}}
    config |= {"history_dir": _HISTORY_DIR} if schedule.history_claim else {}
    variables, listen = env_values(access, schedule.extra_env), schedule.listen or ":5000"
    if url := each_pass.heartbeat_url:
        variables["secrets"]["NODEFIT_HEARTBEAT_URL"] = base64.b64encode(url.encode()).decode()
    loop = ["--interval", f"{schedule.interval}m", "--listen", listen] * schedule.loops
    watches = each_pass.watch != 0 if schedule.loops else bool(each_pass.watch)
    values = {
        "is_deployment": schedule.loops,
        "command": ["nodefit", "scale", "--config", "/etc/nodefit/options.yml", *loop],
        "port": int(listen.rpartition(":")[2]),
        # These are read only when a pod starts.
        "checksum": digest(config, variables, access.account_annotations),
        "overlaps": not schedule.history_claim and (schedule.loops or (each_pass.watch or 0) > schedule.interval * 60),
        "options": options,
        "kubernetes": kubernetes,
        "labels": LABELS,
        "loop_labels": LABELS | {"app.kubernetes.io/component": "loop"},
        "account_annotations": access.account_annotations,
        **rule_values(rules(shadow=each_pass.shadow, watch=watches), options),
        "config": yaml.safe_dump(config),
        "settings": yaml.safe_dump(settings),
        "history_claim": schedule.history_claim,
        "history_dir": _HISTORY_DIR,
        "times": cron_times(schedule.interval),
        "timeout": each_pass.longest_pass,
        **variables,
        "memory": format_quantity("memory", schedule.memory),
        "memory_request": format_quantity("memory", min(schedule.memory, _MEMORY_REQUEST)),
        **placement(options),
    }
    values["pod"] = render_template("pass_pod", values)[0]
    objects = [each for name in ("rbac", "settings", "schedule") for each in render_template(name, values)]
    return apply_patches(objects, options.patches)
