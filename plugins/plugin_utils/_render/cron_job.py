"""Renders the CronJob that runs passes inside the cluster, with its RBAC."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import yaml

from ...module_utils._cluster_autoscaler.versions import Version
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


def render_cron_job(
    schedule: ScheduleOptions, scale: dict[str, Any], namespace: str, kubernetes: Version, timeout: int
) -> Objects:
    """Renders the schedule's objects. `scale` holds the options of a pass, as the user wrote them."""
    shared = {name: getattr(schedule, name) for name in options_of(InCluster).keys() & options_of(Rendering).keys()}
    options = load(Rendering, {**shared, "name": NAME, "namespace": namespace, "region": scale["region"]})
    if options.identity == "pod_identity":  # EKS injects all that it needs, whatever the version
        options = replace(options, identity="auto", role_arn=None)
    access, each_pass = cloud_access(options, kubernetes, {}), load(ScaleOptions, scale)
    config = {name: scale[name] for name in scale.keys() - _NOT_FOR_THE_POD}
    values = {
        "options": options,
        "kubernetes": kubernetes,
        "labels": LABELS,
        "account_annotations": access.account_annotations,
        **rule_values(rules(shadow=each_pass.shadow, watch=bool(each_pass.watch)), options),
        "config": yaml.safe_dump(config | ({"history_dir": _HISTORY_DIR} if schedule.history_claim else {})),
        "history_claim": schedule.history_claim,
        "history_dir": _HISTORY_DIR,
        "times": cron_times(schedule.interval),
        "timeout": timeout,
        **env_values(access, schedule.extra_env),
        "memory": format_quantity("memory", schedule.memory),
        "memory_request": format_quantity("memory", min(schedule.memory, _MEMORY_REQUEST)),
        **placement(options),
    }
    objects = [each for name in ("rbac", "settings", "cron_job") for each in render_template(name, values)]
    return apply_patches(objects, options.patches)
