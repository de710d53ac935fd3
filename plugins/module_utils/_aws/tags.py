"""Finds the groups to tag, and writes their tags."""

from __future__ import annotations

import re

from .._errors import NodefitError
from .._model.nodes import Node
from .._threads import concurrently
from .batches import batches
from .client import Aws
from .discovery import nothing_found, worker_groups
from .eks import nodegroup_names, read_nodegroup
from .groups import all_groups, groups_with_any_key, groups_with_tags, read_groups
from .model.groups import EKS_NODEGROUP, AutoScalingGroup
from .model.tag_ledger import TagChange
from .model.tags import OWNER_PREFIX, cluster_tag, is_discovered, tagged_clusters

_TAGS_PER_CALL = 25  # Auto Scaling's limit
# Kept low by judgement, because the whole account shares Auto Scaling's rate limit for writes.
_WRITERS = 3
_NOT_WORKERS = re.compile(r"master|control[-_ ]?plane|apiserver|etcd|bastion", re.IGNORECASE)
_ROLE_PREFIX = "k8s.io/role/"


def cluster_groups(aws: Aws, cluster_name: str) -> list[AutoScalingGroup]:
    """The groups that belong to the cluster, according to EKS, kOps, the cloud provider or the discovery tag."""
    groups = groups_with_any_key(aws, cluster_tag(cluster_name), OWNER_PREFIX + cluster_name)
    groups += groups_with_tags(aws, {"KubernetesCluster": cluster_name})
    missing = set(nodegroup_names(aws, cluster_name)) - {group.tags.get(EKS_NODEGROUP) for group in groups}
    nodegroups = concurrently(lambda name: read_nodegroup(aws, cluster_name, name), missing)
    return groups + read_groups(aws, (name for each in nodegroups for name in each.groups))


def untagged_worker_groups(aws: Aws, cluster_name: str, nodes: list[Node]) -> list[AutoScalingGroup]:
    everything = all_groups(aws)
    if not (groups := worker_groups(everything, nodes)):
        raise nothing_found(aws, everything, nodes, f"No group in {aws.region} is tagged for {cluster_name}, and none")
    for group in groups:
        if others := tagged_clusters(group):
            raise NodefitError(
                f"No group in {aws.region} is tagged for {cluster_name}. The workers' group {group.name} is tagged "
                f"for {', '.join(others)}. Correct cluster_name or the kubeconfig, or set the option groups."
            )
    return groups


def only_workers(groups: list[AutoScalingGroup], nodes: list[Node], cluster_name: str) -> list[AutoScalingGroup]:
    """Leaves out control-plane, etcd and bastion groups. It judges by nodes, else by a role tag, else by the name."""
    with_nodes = {group.name for group in worker_groups(groups, nodes, include_control_plane=True)}
    workers = {group.name for group in worker_groups(groups, nodes)}

    def is_worker(group: AutoScalingGroup) -> bool:
        if group.name in with_nodes:
            return group.name in workers
        roles = [key for key in group.tags if key.startswith(_ROLE_PREFIX)]
        roles += [value for key, value in group.tags.items() if key.lower().rpartition("/")[2] == "role"]
        if not roles and (EKS_NODEGROUP in group.tags or is_discovered(group, cluster_name)):
            return True
        return not _NOT_WORKERS.search(" ".join(roles) or group.name.replace(cluster_name, ""))

    return list(filter(is_worker, groups))


def write_tags(aws: Aws, changes: list[TagChange]) -> None:
    concurrently(lambda change: _write(aws, change), changes, _WRITERS)


def _write(aws: Aws, change: TagChange) -> None:
    """Changes one group's tags. It deletes first, to stay under AWS's limit on tags."""
    group = {"ResourceType": "auto-scaling-group", "ResourceId": change.group.name}
    for keys in batches(change.removed, _TAGS_PER_CALL):
        aws.call("autoscaling:DeleteTags", Tags=[{**group, "Key": key} for key in keys])
    for pairs in batches(change.written.items(), _TAGS_PER_CALL):
        tags = [{**group, "Key": key, "Value": value, "PropagateAtLaunch": False} for key, value in pairs]
        aws.call("autoscaling:CreateOrUpdateTags", Tags=tags)
