"""Options for tagging Auto Scaling groups."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from .connection import AwsConnection, KubeConnection
from .names import ClusterName
from .spec import option


@dataclass(frozen=True)
class TagOptions(AwsConnection, KubeConnection):
    cluster_name: ClusterName = option("Name of the cluster, which goes into the discovery tag.", required=True)
    state: Literal["present", "absent"] = option("`absent` removes only the tags that it added.", default="present")
    groups: list[str] = option(
        "Auto Scaling groups to tag. Without it or `match_tags`, the cluster's worker groups are found. If some of "
        "those have discovery tags, the others are left out."
    )
    match_tags: dict[str, str] = option("Also tag the groups that have all of these tags. An empty value matches any.")
    exclude_groups: list[str] = option(
        "Groups to keep out, by name, EKS node group or a pattern such as `db-*`. "
        "They lose the discovery tags that nodefit added."
    )
    node_labels: dict[str, str] = option(
        "Extra node labels to put in the node-template tags. This does not label real nodes.",
        aliases=("labels",),
    )
    node_taints: list[str] = option(
        "Extra taints for the node-template tags, each like `dedicated=gpu:NoSchedule`.", aliases=("taints",)
    )
    node_resources: dict[str, str] = option(
        "Allocatable resources for the node-template tags, such as `ephemeral-storage: 50Gi`.", aliases=("resources",)
    )
    purge_given: bool = option(
        "Remove the tags for labels, taints and resources that only an earlier run was given.", default=False
    )
    ignore_labels: list[str] = option(
        "Patterns of node labels that get no tag, such as `example.com/*`. A group holds only 50 tags."
    )
    startup_taints: list[str] = option("Keys of taints that a new node carries only until it is set up.")
