"""Gives an autoscaler its AWS identity, or takes it away."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..._aws.client import AwsError
from ..._aws.groups import groups_with_any_key, read_groups
from ..._aws.model.tags import cluster_tag
from ..._errors import NodefitError
from ..._options.iam import IamOptions
from . import node_role, own_role
from .changes import IamChanges
from .context import IamContext
from .membership import check_identity

_TAG_TEXT = r"[\w .:/=+@-]"
# Of IAM's 50, one marks the role as ours.
_MAX_TAGS = 49


def autoscaler_iam(options: IamOptions, check_mode: bool) -> dict[str, Any]:
    context = IamContext(options)
    changes, result = plan_identity(context)
    if changes.calls:
        result["warnings"] += check_identity(context)
    if not check_mode:
        changes.apply()
    return result


def plan_identity(context: IamContext) -> tuple[IamChanges, dict[str, Any]]:
    """Plans the changes, and returns them with the result that the module gives once they are applied."""
    _check_tags(context.options.role_tags)
    changes = IamChanges(context.aws)
    details = _ensure(context, changes) if context.options.state == "present" else _remove(context, changes)
    return changes, {
        "changed": bool(changes.calls),
        "changes": changes.descriptions,
        "identity": context.identity,
        "region": context.aws.region,
        "role_arn": None,
        **details,
        "diff": {"before": changes.before, "after": changes.after},
        "warnings": changes.warnings,
    }


def _ensure(context: IamContext, changes: IamChanges) -> dict[str, Any]:
    details: dict[str, Any] = {"service_account": context.service_account}
    if context.identity == "node_role":
        details["node_role_arns"] = node_role.ensure(context, changes)
    elif context.identity != "secret":
        details |= {"role_arn": own_role.ensure(context, changes), "trust_policy": context.trust_policy}
    changes.warnings += _scope_warnings(context)
    return {**details, "policy": context.policy}


def _remove(context: IamContext, changes: IamChanges) -> dict[str, Any]:
    """Plans the removal. It always looks for a dedicated role, since `auto` changes once the EKS cluster is deleted."""
    if context.identity == "secret":
        return {}
    own_role.remove(context, changes)
    if context.identity == "node_role":
        try:
            node_role.remove(context, changes)
        except NodefitError as error:
            if context.options.identity != "auto" or isinstance(error, AwsError):
                raise
            changes.warnings.append(f"A policy on the nodes' role, if there is one, stays. {error}")
    return {}


def _scope_warnings(context: IamContext) -> Iterator[str]:
    """Warns if the policy depends on the discovery tag, and a pass would manage groups that lack it."""
    options, tag = context.options, cluster_tag(context.options.cluster_name)
    if options.purpose == "scale" and any("Condition" in each for each in context.policy["Statement"]):
        with suppress(AwsError):
            tagged = {group.name for group in groups_with_any_key(context.aws, tag)}
            known = {group.name for group in read_groups(context.aws, context.groups)}
            for name in sorted(set(context.groups) - known):
                yield f"There is no group {name} in {context.aws.region}. Check the option groups."
            if not tagged or known - tagged:
                untagged = ", ".join(sorted(known - tagged)) or "any group"
                yield f"The policy allows scaling groups with the tag {tag}, which is not on {untagged}. Run asg_tags."


def _check_tags(tags: dict[str, str]) -> None:
    if len(tags) > _MAX_TAGS:
        raise NodefitError(f"The option role_tags has {len(tags)} tags, and {_MAX_TAGS} fit. Remove some.")
    for key, value in tags.items():
        if not (
            re.fullmatch(rf"(?!(?i:aws):){_TAG_TEXT}{{1,128}}", key) and re.fullmatch(rf"{_TAG_TEXT}{{0,256}}", value)
        ):
            raise NodefitError(
                f"IAM does not allow the tag {key!r} with the value {value!r}. Correct role_tags. "
                "Use letters, digits, spaces and _.:/=+-@. A key takes up to 128 characters, and a value 256. "
                "No key may start with aws:."
            )
