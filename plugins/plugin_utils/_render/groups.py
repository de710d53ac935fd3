"""The flags that tell Cluster Autoscaler which node groups it has."""

from __future__ import annotations

import re

from ...module_utils._aws.model.tags import ENABLED, cluster_tag
from ...module_utils._cluster_autoscaler.command_line import Flags
from ...module_utils._errors import NodefitError
from ...module_utils._options.render import NodeGroup, Rendering

DISCOVERY = "node-group-auto-discovery"
GROUP_FLAGS = ("nodes", DISCOVERY)

_COMPUTE_API = "https://www.googleapis.com/compute/v1/"
_INSTANCE_GROUP = re.compile(r"(.*/)?(projects/[^/]+/zones/[^/]+)/instanceGroup(?:Manager)?s/([^/]+)/?")
_SCALE_SET = re.compile(r"/subscriptions/.+/virtualMachineScaleSets/([^/]+)/?", re.IGNORECASE)


def group_flags(options: Rendering, extra: Flags) -> Flags:
    """The flags for the groups in `node_groups` and `extra_args`, or else for discovery by the cluster's name."""
    cloud = options.cloud_provider
    pairs = [_group_flag(group, cloud) for group in options.node_groups]
    pairs += [(name, value) for name in GROUP_FLAGS for value in extra.get(name, ())]
    if not pairs and options.cluster_name and (discovery := default_discovery(cloud, options.cluster_name)):
        pairs = [(DISCOVERY, discovery)]
    flags: Flags = {}
    for name, value in pairs:
        *sizes, group = value.split(":", 2)
        flags.setdefault(name, []).append(":".join([*sizes, _group_id(group, cloud)]) if name == "nodes" else value)
    return flags


def default_discovery(cloud: str, cluster: str) -> str | None:
    return {
        "aws": f"asg:tag={ENABLED},{cluster_tag(cluster)}",
        "azure": f"label:cluster-autoscaler-enabled=true,cluster-autoscaler-name={cluster}",
    }.get(cloud)


def _group_flag(group: NodeGroup, cloud: str) -> tuple[str, str]:
    if group.min_size > group.max_size:
        raise NodefitError(f"The min_size of {group.name} is above its max_size. Correct one.")
    if cloud == "gce" and "/" not in group.name:
        return DISCOVERY, f"mig:namePrefix={group.name},min={group.min_size},max={group.max_size}"
    return "nodes", f"{group.min_size}:{group.max_size}:{group.name}"


def _group_id(name: str, cloud: str) -> str:
    """Converts the ID that gcloud or az prints for a group into the form that Cluster Autoscaler takes."""
    if cloud == "gce" and (url := _INSTANCE_GROUP.fullmatch(name)):
        api = url[1] if re.fullmatch(r"https://.+/compute/v1/", url[1] or "") else _COMPUTE_API
        return f"{api}{url[2]}/instanceGroups/{url[3]}"
    if cloud == "azure" and (resource := _SCALE_SET.fullmatch(name)):
        return resource[1]
    return name
