"""Whether the role's policies allow what the autoscaler calls, on each of its groups."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from .._aws.model.groups import EKS_NODEGROUP, AutoScalingGroup
from .._aws.model.tags import EKS_CLUSTER
from .._cluster_autoscaler.command_line import is_on
from .._cluster_autoscaler.iam import DESCRIBE_NODEGROUP, WRITES, actions
from .._cluster_autoscaler.install import Install
from .._cluster_autoscaler.partitions import partition_of
from .._cluster_autoscaler.versions import Version
from .._errors import NodefitError
from .._text import some
from .actions import refused
from .commands import tag_group
from .findings import Finding, finding
from .policies import Request, Statement, allows, conditions, names_action, names_resource

_GROUP_TAG_KEYS = ("aws:ResourceTag/", "autoscaling:ResourceTag/")
_SERVICE_TAG_KEYS = ("autoscaling:ResourceTag/", "ec2:ResourceTag/")


@dataclass(frozen=True)
class Grants:
    """A role's policies. If it has a permissions boundary, that must allow a request too."""

    role: str
    account: str
    statements: list[Statement]
    boundary: list[Statement] | None = None

    def allow(self, request: Request) -> bool | None:
        answers = [allows(each, request) for each in (self.statements, self.boundary) if each is not None]
        return False if False in answers else None if None in answers else True


def permissions(
    install: Install, version: Version, grants: Grants, groups: list[AutoScalingGroup], region: str
) -> Iterator[Finding]:
    """Checks the role's policies. If an answer depends on what is not known, it ends with an error."""
    missing: dict[str, str] = {}
    narrow: dict[str, Finding] = {}
    undecided = []
    for action in actions(version):
        for group, request in _requests(action, groups, region, grants.account):
            allowed = grants.allow(request)
            if allowed is None:
                undecided.append(action)
            elif not allowed and group and (mismatch := _mismatch(grants, group, request)):
                narrow.setdefault(group.name, mismatch)
            elif not allowed:
                missing[action] = f"The role {grants.role} may not call {action}{_obstacle(grants, request)}."
    yield from narrow.values()
    unused = {action: line for action, line in missing.items() if not _is_used(action, install, groups)}
    if used := {action: line for action, line in missing.items() if action not in unused}:
        yield from refused(used)
    if unused:
        summary = f"The role lacks {some(unused)}, which no present group needs."
        yield from (replace(each, severity="info", summary=summary) for each in refused(unused))
    if undecided:
        raise NodefitError(f"The policies allow {some(undecided)} under conditions that cannot be judged from here.")


def _requests(
    action: str, groups: list[AutoScalingGroup], region: str, account: str
) -> Iterator[tuple[AutoScalingGroup | None, Request]]:
    def arn(service: str, resource: str) -> str:
        return f"arn:{partition_of(region)}:{service}:{region}:{account}:{resource}"

    where = {"aws:RequestedRegion": region, "ec2:Region": region}
    if action in WRITES:
        for group in groups:
            tags = {start + key: value for start in _GROUP_TAG_KEYS for key, value in group.tags.items()}
            resource = arn("autoscaling", f"autoScalingGroup:id:autoScalingGroupName/{group.name}")
            yield group, Request(action, resource, where | tags, (*_GROUP_TAG_KEYS, *_SERVICE_TAG_KEYS))
    elif action == DESCRIBE_NODEGROUP:
        for tags in (group.tags for group in groups if EKS_NODEGROUP in group.tags):
            resource = arn("eks", f"nodegroup/{tags.get(EKS_CLUSTER)}/{tags[EKS_NODEGROUP]}/id")
            yield None, Request(action, resource, where, _SERVICE_TAG_KEYS)
    else:  # these name no resource, so no tag condition can hold
        yield None, Request(action, "*", where, (*_GROUP_TAG_KEYS, *_SERVICE_TAG_KEYS))


def _allowing(grants: Grants, action: str) -> list[Statement]:
    return [each for each in grants.statements if each.get("Effect") == "Allow" and names_action(each, action)]


def _unmet(grants: Grants, request: Request) -> dict[str, list[str]]:
    statements = (each for each in _allowing(grants, request.action) if names_resource(each, request.resource))
    return dict(condition for each in statements for condition, holds in conditions(each, request) if holds is False)


def _obstacle(grants: Grants, request: Request) -> str:
    if not _allowing(grants, request.action):
        return ""
    if allows(_allowing(grants, request.action), request) is not False:
        return ": an explicit deny or its permissions boundary forbids it"
    if unmet := _unmet(grants, request):
        return f": it is allowed only under a condition on {some(unmet)}, which this call does not meet"
    return f": it is not allowed on the resource {request.resource}"


def _mismatch(grants: Grants, group: AutoScalingGroup, request: Request) -> Finding | None:
    """Finds an action that is allowed, but only on other groups."""
    statements = _allowing(grants, request.action)
    if not statements or allows(statements, request) is not False:
        return None
    unmet = _unmet(grants, request)
    evidence = [
        f"The condition is {key}: {' or '.join(wanted)}; the group has {request.context.get(key, 'no such tag')}."
        for key, wanted in unmet.items()
    ]
    tags = {key.partition("/")[2]: wanted[0] for key, wanted in unmet.items() if key.startswith(_GROUP_TAG_KEYS)}
    # In a Null condition, false asks for the tag with any value.
    tags = {key: "owned" if value == "false" else value for key, value in tags.items()}
    return finding(
        "iam-condition",
        evidence or [f"No statement's Resource covers {group.name}."],
        f"The role {grants.role} may call {request.action}, but not on the group {group.name}.",
        f"Change the policy to match the group, or run {tag_group(group.name, group.zones, tags)}."
        if tags
        else f"Add `{request.resource.replace(':id:', ':*:')}` to the statement's Resource.",
    )


def _is_used(action: str, install: Install, groups: list[AutoScalingGroup]) -> bool:
    choices = [choice for group in groups for choice in group.overrides]
    by_attributes = any(choice.requirements for choice in choices)
    return {
        "autoscaling:DescribeLaunchConfigurations": any(choice.configuration for choice in choices),
        "autoscaling:DescribeTags": "node-group-auto-discovery" in install.flags,
        "ec2:DescribeImages": by_attributes,
        "ec2:DescribeInstanceTypes": not is_on(install.flags, "aws-use-static-instance-list"),
        "ec2:DescribeLaunchTemplateVersions": any(choice.template for choice in choices),
        "ec2:GetInstanceTypesFromInstanceRequirements": by_attributes,
    }.get(action, True)
