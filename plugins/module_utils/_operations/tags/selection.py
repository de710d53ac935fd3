"""Decides which groups get discovery tags, so that a group whose owner opted out stays out."""

from __future__ import annotations

from fnmatch import fnmatchcase

from ..._aws.model.groups import AutoScalingGroup
from ..._aws.model.tag_ledger import LEDGER
from ..._aws.model.tags import discovery_tags, is_disabled, is_discovered


def opted_out(groups: list[AutoScalingGroup], cluster_name: str) -> list[AutoScalingGroup]:
    """The groups that are disabled or deliberately untagged.

    A missing discovery tag counts as deliberate if another of the groups has it, or if nodefit has tagged one.
    """
    keys = discovery_tags(cluster_name).keys()
    variants = {frozenset(keys & each.tags.keys()) for each in groups if not is_disabled(each)}
    was_chosen = len(variants) > 1 or any(LEDGER in each.tags for each in groups)
    return [each for each in groups if is_disabled(each) or (was_chosen and not is_discovered(each, cluster_name))]


def untagged_by_owner(groups: list[AutoScalingGroup], cluster_name: str) -> list[AutoScalingGroup]:
    """The groups that nodefit tagged and that have since lost a discovery tag."""
    return [each for each in groups if LEDGER in each.tags and not is_discovered(each, cluster_name)]


def is_matched(group: AutoScalingGroup, patterns: list[str]) -> bool:
    """Whether a pattern matches the group's name, or the name of its EKS node group."""
    return any(name == pattern or fnmatchcase(name, pattern) for name in group.names for pattern in patterns)
