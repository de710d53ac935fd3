"""Decides which groups get discovery tags, so that a group that its owner kept out stays out."""

from __future__ import annotations

from fnmatch import fnmatchcase

from ..._aws.model.groups import AutoScalingGroup
from ..._aws.model.tag_ledger import LEDGER
from ..._aws.model.tags import EKS_NODEGROUP, discovery_tags, is_disabled, is_discovered


def opted_out(groups: list[AutoScalingGroup], cluster_name: str) -> list[AutoScalingGroup]:
    """The lack of a discovery tag is a choice if another of the cluster's groups has it, or if we have tagged one."""
    keys = discovery_tags(cluster_name).keys()
    variants = {frozenset(keys & each.tags.keys()) for each in groups if not is_disabled(each)}
    was_chosen = len(variants) > 1 or any(LEDGER in each.tags for each in groups)
    return [each for each in groups if is_disabled(each) or (was_chosen and not is_discovered(each, cluster_name))]


def untagged_by_owner(groups: list[AutoScalingGroup], cluster_name: str) -> list[AutoScalingGroup]:
    """Those that we tagged, and that have lost a discovery tag since."""
    return [each for each in groups if LEDGER in each.tags and not is_discovered(each, cluster_name)]


def is_matched(group: AutoScalingGroup, patterns: list[str]) -> bool:
    """EKS makes up the names of its groups, so their node groups' names count too."""
    names = (group.name, group.tags.get(EKS_NODEGROUP, group.name))
    return any(name == pattern or fnmatchcase(name, pattern) for name in names for pattern in patterns)
