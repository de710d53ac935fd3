"""Gives an autoscaler its AWS identity, or takes it away."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..._aws.client import AwsError
from ..._aws.groups import groups_with_any_key
from ..._aws.model.tags import cluster_tag
from ..._errors import NodefitError
from ..._options.iam import IamOptions
from . import node_role, own_role
from .membership import check_identity
from .plan import Plan
from .setting import Setting

_TAG_TEXT = r"[\w .:/=+@-]"
# Of IAM's 50, one marks the role as ours.
_MAX_TAGS = 49


def autoscaler_iam(options: IamOptions, check_mode: bool) -> dict[str, Any]:
    setting = Setting(options)
    plan, result = plan_identity(setting)
    if plan.calls:
        result["warnings"] += check_identity(setting)
    if not check_mode:
        plan.carry_out()
    return result


def plan_identity(setting: Setting) -> tuple[Plan, dict[str, Any]]:
    """With the module's result, once the plan is carried out."""
    _check_tags(setting.options.role_tags)
    plan = Plan(setting.aws)
    details = _provide(setting, plan) if setting.options.state == "present" else _remove(setting, plan)
    return plan, {
        "changed": bool(plan.calls),
        "changes": plan.changes,
        "identity": setting.identity,
        "region": setting.aws.region,
        "role_arn": None,
        **details,
        "diff": {"before": plan.before, "after": plan.after},
        "warnings": plan.warnings,
    }


def _provide(setting: Setting, plan: Plan) -> dict[str, Any]:
    details: dict[str, Any] = {"service_account": setting.service_account}
    if setting.identity == "node_role":
        details["node_role_arns"] = node_role.provide(setting, plan)
    elif setting.identity != "secret":
        details |= {"role_arn": own_role.provide(setting, plan), "trust_policy": setting.trust_policy}
    plan.warnings += _scope_warnings(setting)
    return {**details, "policy": setting.policy}


def _remove(setting: Setting, plan: Plan) -> dict[str, Any]:
    """A role of our own goes whatever the identity, since `auto` means another once the EKS cluster is deleted."""
    if setting.identity == "secret":
        return {}
    own_role.remove(setting, plan)
    if setting.identity == "node_role":
        try:
            node_role.remove(setting, plan)
        except NodefitError as error:
            if setting.options.identity != "auto" or isinstance(error, AwsError):
                raise
            plan.warnings.append(f"A policy on the nodes' role, if there is one, stays. {error}")
    return {}


def _scope_warnings(setting: Setting) -> Iterator[str]:
    """A pass may manage groups that have no tags, which a policy that goes by the tag would not let it scale."""
    options, tag = setting.options, cluster_tag(setting.options.cluster_name)
    if options.purpose == "scale" and any("Condition" in each for each in setting.policy["Statement"]):
        with suppress(AwsError):
            tagged = {group.name for group in groups_with_any_key(setting.aws, tag)}
            if not tagged or set(options.groups) - tagged:
                untagged = ", ".join(sorted(set(options.groups) - tagged)) or "any group"
                yield f"The policy allows scaling groups with the tag {tag}, which is not on {untagged}. Run asg_tags."


def _check_tags(tags: dict[str, str]) -> None:
    if len(tags) > _MAX_TAGS:
        raise NodefitError(f"The option role_tags has {len(tags)} tags, and {_MAX_TAGS} fit. Remove some.")
    for key, value in tags.items():
        if not (
            re.fullmatch(rf"(?!(?i:aws):){_TAG_TEXT}{{1,128}}", key) and re.fullmatch(rf"{_TAG_TEXT}{{0,256}}", value)
        ):
            raise NodefitError(
                f"IAM does not allow the tag {key!r} with the value {value!r}. In role_tags, use letters, digits, "
                "spaces and _.:/=+-@, up to 128 in a key and 256 in a value, and start no key with aws:."
            )
