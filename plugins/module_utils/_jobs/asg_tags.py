"""Tags groups for discovery and for scaling from zero."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._aws.client import Aws
from .._aws.discovery import named_groups
from .._aws.groups import groups_with_tags, read_groups
from .._aws.launch_specs import with_launch_specs
from .._aws.tags import cluster_groups, only_workers, untagged_worker_groups, write_tags
from .._errors import NodefitError
from .._kube.client import Kube
from .._kube.nodes import read_nodes, region_of
from .._options.tags import TagOptions
from .._scaling.machines.tag_ledger import LEDGER
from .._scaling.machines.tagging import Retagging, given_tags, tagging, untagging
from .._scaling.machines.tags import EKS_CLUSTER, ENABLED, cluster_tag, is_disabled
from .._scaling.model.groups import Group
from .._scaling.model.nodes import Node


def asg_tags(options: TagOptions, check_mode: bool) -> dict[str, Any]:
    given = given_tags(options)
    nodes, warnings = _nodes(options)
    aws = Aws(options, options.region or region_of(nodes))
    if options.state == "absent":
        plan = [untagging(group) for group in _by_name(_groups_to_untag(aws, options))]
    else:
        groups = with_launch_specs(aws, _by_name(_groups_to_tag(aws, options, nodes)))
        by_instance = {node.instance_id: node for node in nodes}
        plan = [
            tagging(group, [by_instance[each.id] for each in group.instances if each.id in by_instance], given, options)
            for group in groups
        ]
        warnings += _warnings(plan)
    changes = [each for each in plan if each.before != each.after]
    if not check_mode:
        write_tags(aws, changes)
    return {
        "changed": bool(changes),
        "region": aws.region,
        "groups": [_report(each) for each in plan],
        "diff": {
            "before": {each.group.name: each.before for each in changes},
            "after": {each.group.name: each.after for each in changes},
        },
        "warnings": warnings,
    }


def _nodes(options: TagOptions) -> tuple[list[Node], list[str]]:
    if options.region and options.state == "absent":
        return [], []
    try:
        return read_nodes(Kube(options)), []
    except NodefitError as error:
        if not options.region:
            raise NodefitError(f"{error} To tag without the cluster, set region.") from error
        return [], [f"The tags are derived from AWS alone, without live nodes. {error}"]


def _groups_to_tag(aws: Aws, options: TagOptions, nodes: list[Node]) -> list[Group]:
    name = options.cluster_name
    groups = named_groups(aws, options.groups)
    if options.match_tags:
        if not (matched := only_workers(groups_with_tags(aws, options.match_tags), nodes, name)):
            raise NodefitError(
                f"No worker group in {aws.region} has all of the tags {options.match_tags}. "
                "Check match_tags, in which letter case counts, and the region."
            )
        groups += matched
    groups = groups or only_workers(cluster_groups(aws, name), nodes, name) or untagged_worker_groups(aws, name, nodes)
    for group in groups:
        if (owner := group.tags.get(EKS_CLUSTER, name)) != name and cluster_tag(name) not in group.tags:
            raise NodefitError(
                f"The group {group.name} belongs to the EKS cluster {owner}, not {name}. "
                "Correct cluster_name, or leave that group out."
            )
    return [group for group in groups if not group.problem]


def _groups_to_untag(aws: Aws, options: TagOptions) -> list[Group]:
    matched = groups_with_tags(aws, options.match_tags) if options.match_tags else []
    if options.groups or options.match_tags:
        return read_groups(aws, options.groups) + matched
    return cluster_groups(aws, options.cluster_name)


def _by_name(groups: list[Group]) -> list[Group]:
    return list({group.name: group for group in sorted(groups, key=lambda group: group.name)}.values())


def _warnings(plan: list[Retagging]) -> Iterator[str]:
    for each in plan:
        group = each.group
        yield from (*group.warnings, *each.warnings)
        if group.problem:
            yield f"The node-template tags of the group {group.name} are not brought up to date: {group.problem}"
        if is_disabled(group):
            yield (
                f"The group {group.name} has the tag {ENABLED}=false, so it is not tagged for the cluster. "
                "Cluster Autoscaler ignores that value, and still scales it if someone else has."
            )
    if spread := [each.group.name for each in plan if len(each.group.zones) > 1 and each.group.min_size == 0]:
        yield (
            f"These groups span several zones, so a pod with an EBS volume cannot start them from zero: "
            f"{', '.join(spread)}. Give such pods one group for each zone."
        )


def _report(change: Retagging) -> dict[str, Any]:
    return {
        "name": change.group.name,
        "changed": change.before != change.after,
        "tags": {key: value for key, value in change.after.items() if key != LEDGER},
        "written": sorted(change.written.keys() - {LEDGER}),
        "removed": [key for key in change.removed if key != LEDGER],
    }
