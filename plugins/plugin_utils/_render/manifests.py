"""Renders the Kubernetes objects of a Cluster Autoscaler install."""

from __future__ import annotations

import hashlib
import json
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

from ...module_utils._cluster_autoscaler import marks
from ...module_utils._cluster_autoscaler.command_line import Flags, is_on, value_of
from ...module_utils._cluster_autoscaler.install import PRIORITY_CONFIGMAP
from ...module_utils._cluster_autoscaler.rbac import Rule, needed_rules
from ...module_utils._cluster_autoscaler.sizing import MIN_MEMORY, cpu_for
from ...module_utils._errors import NodefitError
from ...module_utils._model.well_known import CONTROL_PLANE_LABELS
from ...module_utils._options.render import Rendering
from ...module_utils._units import format_quantity
from .arguments import build_flags, priority_table
from .clouds import AWS_TOKEN_FOLDER, Access, cloud_access
from .groups import GROUP_FLAGS
from .patches import apply_patches, merge
from .release import Release
from .templating import render_template

Objects = list[dict[str, Any]]

_RBAC_KINDS = ("serviceaccount", "clusterrole", "clusterrolebinding", "role", "rolebinding")
_CONTROL_PLANE_TERMS = [
    *({"matchExpressions": [{"key": key, "operator": "Exists"}]} for key in CONTROL_PLANE_LABELS),
    {"matchExpressions": [{"key": "kubernetes.io/role", "operator": "In", "values": ["master"]}]},
]
CONTROL_PLANE_AFFINITY = {
    "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": _CONTROL_PLANE_TERMS}}
}


def render_manifests(options: Rendering, release: Release) -> Objects:
    """Renders all the objects, in an order in which they can be applied."""
    if not options.cluster_name:
        raise NodefitError("The option cluster_name is required. Give the name in the groups' discovery tags.")
    flags = build_flags(options, release.version)
    if not any(flags.get(name) for name in GROUP_FLAGS):
        raise NodefitError(
            "GCE has no tags to find groups by. Set the option node_groups, like "
            f"[{{name: {options.cluster_name}-workers, min_size: 0, max_size: 10}}]."
        )
    access = cloud_access(options, release.version, flags)
    values = _shared_values(options, release, flags, access.account_annotations)
    values |= _pod_values(options, flags, access) | placement(options)
    values |= {"priorities": priority_table(options.priorities), "priority_configmap": PRIORITY_CONFIGMAP}
    templates = ("rbac", "settings", "deployment", "monitoring")
    return apply_patches([each for name in templates for each in render_template(name, values)], options.patches)


def render_rbac(options: Rendering, release: Release) -> Objects:
    """Renders only the service account, roles and bindings. It needs no option but the version."""
    flags = build_flags(options, release.version)
    is_known = options.cluster_name and (options.region or options.cloud_provider != "aws")
    annotations = cloud_access(options, release.version, flags).account_annotations if is_known else {}
    objects = render_template("rbac", _shared_values(options, release, flags, annotations))
    return apply_patches(objects, {kind: each for kind, each in options.patches.items() if kind.lower() in _RBAC_KINDS})


def _shared_values(options: Rendering, release: Release, flags: Flags, annotations: dict[str, str]) -> dict[str, Any]:
    selector = {**marks.LABELS, "app.kubernetes.io/instance": options.name}
    return {
        "options": options,
        "release": release,
        "selector": selector,
        "labels": options.labels | selector,
        "account_annotations": annotations,
        **rule_values(needed_rules(release.version, flags), options),
    }


def rule_values(rules: Sequence[Rule], options: Rendering) -> dict[str, Any]:
    return {
        "cluster_rules": [_rule_manifest(rule) for rule in rules if not rule.namespaced] + options.extra_rules,
        "namespace_rules": [_rule_manifest(rule) for rule in rules if rule.namespaced] + options.extra_namespace_rules,
    }


def env_values(access: Access, extra_env: dict[str, str]) -> dict[str, Any]:
    """The pod's environment variables, split into plain ones and those that go into a Secret."""
    env = access.env | extra_env
    secrets = {name: b64encode(value.encode()).decode() for name, value in env.items() if marks.is_secret(name, value)}
    return {
        "env": {name: value for name, value in env.items() if name not in secrets},
        "secrets": secrets,
        "token_folder": AWS_TOKEN_FOLDER if "AWS_ROLE_ARN" in access.env else None,
    }


def _rule_manifest(rule: Rule) -> dict[str, Any]:
    names = {"resourceNames": rule.names} if rule.names else {}
    return {"apiGroups": [rule.api_group], "resources": rule.resources, **names, "verbs": rule.verbs}


def _pod_values(options: Rendering, flags: Flags, access: Access) -> dict[str, Any]:
    env = env_values(access, options.extra_env)
    annotations = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", marks.IDENTITY: access.identity}
    if env["secrets"] or access.account_annotations:  # these are read only when a pod starts
        content = json.dumps([options.cluster_name, env["secrets"], access.account_annotations], sort_keys=True)
        annotations["nodefit.io/credentials"] = hashlib.sha256(content.encode()).hexdigest()[:8]
    memory = options.memory or MIN_MEMORY
    return {
        "annotations": {marks.CLUSTER: options.cluster_name},
        "command": ["/cluster-autoscaler", *(f"--{name}={value}" for name in flags for value in flags[name])],
        **env,
        "pod_labels": access.pod_labels,
        "pod_annotations": annotations | options.pod_annotations,
        "port": int(value_of(flags, "address").rpartition(":")[2]),
        "may_overlap": is_on(flags, "leader-elect") and not options.host_network,
        "memory": format_quantity("memory", memory),
        "min_memory": format_quantity("memory", MIN_MEMORY),
        "cpu": format_quantity("cpu", options.cpu or cpu_for(memory)),
    }


def placement(options: Rendering) -> dict[str, Any]:
    tolerations = [{"key": "CriticalAddonsOnly", "operator": "Exists"}]
    if options.control_plane:
        tolerations += [{"key": key, "operator": "Exists", "effect": "NoSchedule"} for key in CONTROL_PLANE_LABELS]
    return {
        "node_selector": {"kubernetes.io/os": "linux"} | options.node_selector,
        "tolerations": tolerations + options.tolerations,
        "affinity": merge(CONTROL_PLANE_AFFINITY if options.control_plane else {}, options.affinity),
    }
