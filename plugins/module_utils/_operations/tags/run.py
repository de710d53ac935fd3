"""Tags groups for discovery and for scaling from zero."""

from __future__ import annotations

import json
from collections.abc import Iterator
from shlex import quote
from typing import Any

from ..._aws.client import Aws
from ..._aws.discovery import find_groups, named_groups
from ..._aws.groups import all_groups, groups_with_tags
from ..._aws.identity import region_of
from ..._aws.launch_specs import with_launch_specs
from ..._aws.model.groups import AutoScalingGroup
from ..._aws.model.tag_ledger import LEDGER, TagChange
from ..._aws.model.tags import EKS_CLUSTER, ENABLED, cluster_tag, discovery_tags, is_disabled
from ..._aws.tags import cluster_groups, only_workers, untagged_worker_groups, write_tags
from ..._errors import NodefitError, did_you_mean
from ..._kube.client import Kube
from ..._kube.nodes import read_nodes
from ..._model.nodes import Node
from ..._options.tags import TagOptions
from ..membership import require_membership
from .selection import is_matched, opted_out, untagged_by_owner
from .wanted_tags import given_tags, plan_exclusion, plan_tagging, plan_untagging


def asg_tags(options: TagOptions, check_mode: bool) -> dict[str, Any]:
    given = given_tags(options)
    kube, nodes, warnings = _cluster(options)
    aws = Aws(options, options.region or region_of(nodes))
    left_out: list[AutoScalingGroup] = []
    if options.state == "absent":
        plan = [plan_untagging(group) for group in _by_name(_groups_to_untag(aws, options))]
    else:
        groups, left_out = _groups_to_tag(aws, options, nodes)
        by_instance = {node.instance_id: node for node in nodes}
        plan = [
            plan_tagging(
                group, [by_instance[each.id] for each in group.instances if each.id in by_instance], given, options
            )
            for group in with_launch_specs(aws, groups)
        ]
        warnings += _warnings(plan, left_out, options)
        plan += _exclusions(left_out, options, aws.region)
    if kube:
        require_membership(
            kube, aws, options.cluster_name, nodes, [each.group for each in plan if each.before or each.after]
        )
    changes = [each for each in plan if each.before != each.after]
    if not check_mode:
        write_tags(aws, changes)
    return {
        "changed": bool(changes),
        "region": aws.region,
        "groups": [_report(each) for each in plan],
        "left_out": [group.name for group in left_out],
        "diff": {
            "before": {each.group.name: each.before for each in changes},
            "after": {each.group.name: each.after for each in changes},
        },
        "warnings": warnings,
    }


def _cluster(options: TagOptions) -> tuple[Kube | None, list[Node], list[str]]:
    """Connects and reads the nodes. If a region is given, an unreachable cluster is only a warning."""
    try:
        kube = Kube(options)
        return kube, read_nodes(kube), []
    except NodefitError as error:
        if not options.region:
            raise NodefitError(f"{error} To tag without the cluster, set region.") from error
        warning = f"The tags are derived from AWS alone, without live nodes. {error}"
        return None, [], [warning] if options.state == "present" else []


def _groups_to_tag(
    aws: Aws, options: TagOptions, nodes: list[Node]
) -> tuple[list[AutoScalingGroup], list[AutoScalingGroup]]:
    """Selects the groups to tag. Also returns those that are left out."""
    name = options.cluster_name
    named = named_groups(aws, options.groups, name, nodes)
    if options.match_tags:
        if not (found := only_workers(groups_with_tags(aws, options.match_tags), nodes, name)):
            raise NodefitError(
                f"No worker group in {aws.region} has all of the tags {options.match_tags}. "
                "Check the region and match_tags. Tags are case-sensitive."
            )
        left_out = untagged_by_owner(found, name)
    elif named:
        found, left_out = [], []
    else:
        found = only_workers(cluster_groups(aws, name), nodes, name) or untagged_worker_groups(aws, name, nodes)
        left_out = opted_out(found, name)
    left_out = [each for each in left_out if each not in named] + _excluded(aws, options, named, found)
    unwanted = {group.name for group in left_out}
    groups = [group for group in named + found if group.name not in unwanted]
    for group in groups:
        if (owner := group.tags.get(EKS_CLUSTER, name)) != name and cluster_tag(name) not in group.tags:
            raise NodefitError(
                f"The group {group.name} belongs to the EKS cluster {owner}, not {name}. "
                "Correct cluster_name, or leave that group out."
            )
    return _by_name([group for group in groups if not group.problem]), _by_name(left_out)


def _excluded(
    aws: Aws, options: TagOptions, named: list[AutoScalingGroup], found: list[AutoScalingGroup]
) -> list[AutoScalingGroup]:
    """The groups in `exclude_groups`. An entry with no match is an error, since the intended group would be scaled."""
    everything = all_groups(aws) if options.exclude_groups else []
    for entry in options.exclude_groups:
        if not any(is_matched(group, [entry]) for group in everything):
            hint = did_you_mean(entry, (group.name for group in everything)) or " Correct or remove it."
            raise NodefitError(f"{entry} in exclude_groups matches no group in {aws.region}.{hint}")
    if both := [group.name for group in named if is_matched(group, options.exclude_groups)]:
        raise NodefitError(f"Both groups and exclude_groups name {', '.join(both)}. Keep one of them.")
    tagged = [group for group in everything if cluster_tag(options.cluster_name) in group.tags]
    return [group for group in found + tagged if is_matched(group, options.exclude_groups)]


def _exclusions(left_out: list[AutoScalingGroup], options: TagOptions, region: str) -> Iterator[TagChange]:
    """Removes discovery tags from excluded and disabled groups. Cluster Autoscaler ignores the tags' values."""
    name = options.cluster_name
    for group in left_out:
        is_excluded = is_matched(group, options.exclude_groups)
        if not ((is_excluded or is_disabled(group)) and discovery_tags(name).keys() <= group.tags.keys()):
            continue
        change = plan_exclusion(group, name)
        if discovery_tags(name).keys() & change.removed:
            yield change
        elif is_excluded:
            # As JSON, since the CLI's shorthand cannot hold a name with a comma.
            tag = json.dumps({"ResourceType": "auto-scaling-group", "ResourceId": group.name, "Key": cluster_tag(name)})
            raise NodefitError(
                f"The group {group.name} is in exclude_groups, but has discovery tags that nodefit did not add. "
                "Nothing was changed. Remove one where it is defined, or run "
                f"`aws autoscaling delete-tags --region {region} --tags {quote(tag)}`."
            )


def _groups_to_untag(aws: Aws, options: TagOptions) -> list[AutoScalingGroup]:
    matched = groups_with_tags(aws, options.match_tags) if options.match_tags else []
    if options.groups or options.match_tags:
        return find_groups(aws, options.groups, options.cluster_name, []) + matched
    return cluster_groups(aws, options.cluster_name)


def _by_name(groups: list[AutoScalingGroup]) -> list[AutoScalingGroup]:
    return list({group.name: group for group in sorted(groups, key=lambda group: group.name)}.values())


def _warnings(plan: list[TagChange], left_out: list[AutoScalingGroup], options: TagOptions) -> Iterator[str]:
    unasked = [group for group in left_out if not is_matched(group, options.exclude_groups)]
    if untagged := [group.name for group in unasked if not is_disabled(group)]:
        yield (
            f"These groups lack a discovery tag, so they are left alone and not autoscaled: {', '.join(untagged)}. "
            f"To scale one, give it the tags {' and '.join(discovery_tags(options.cluster_name))}, "
            "or name it in groups. To keep it out, name it in exclude_groups."
        )
    for each in plan:
        group = each.group
        yield from (*group.warnings, *each.warnings)
        if group.problem:
            yield f"The node-template tags of the group {group.name} are not brought up to date: {group.problem}"
    for group in (*(each.group for each in plan), *unasked):
        if is_disabled(group):
            yield (
                f"The group {group.name} has the tag {ENABLED}=false, so it is not tagged for the cluster. "
                "Cluster Autoscaler ignores that value. It still scales the group if someone adds the cluster's tag."
            )
    if spread := [each.group.name for each in plan if len(each.group.zones) > 1 and each.group.min_size == 0]:
        yield (
            f"These groups span several zones, so a pod with an EBS volume cannot start them from zero: "
            f"{', '.join(spread)}. Give such pods one group for each zone."
        )


def _report(change: TagChange) -> dict[str, Any]:
    return {
        "name": change.group.name,
        "changed": change.before != change.after,
        "tags": {key: value for key, value in change.after.items() if key != LEDGER},
        "written": sorted(change.written.keys() - {LEDGER}),
        "removed": [key for key in change.removed if key != LEDGER],
    }
