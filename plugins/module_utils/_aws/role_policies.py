"""Reads the permission policies of an IAM role."""

from __future__ import annotations

from typing import Any

from .._threads import concurrently
from .client import Aws
from .iam import find_inline_policy


def policies_of(aws: Aws, role_name: str) -> list[dict[str, Any]]:
    """The documents of the role's inline and attached policies."""
    inline = aws.items("iam:ListRolePolicies", "PolicyNames", RoleName=role_name)
    attached = aws.items("iam:ListAttachedRolePolicies", "AttachedPolicies", RoleName=role_name)
    return [
        *concurrently(lambda name: find_inline_policy(aws, role_name, name), inline),
        *concurrently(lambda each: managed_policy(aws, each["PolicyArn"]), attached),
    ]


def managed_policy(aws: Aws, arn: str) -> dict[str, Any]:
    version = aws.call("iam:GetPolicy", PolicyArn=arn)["Policy"]["DefaultVersionId"]
    return dict(aws.call("iam:GetPolicyVersion", PolicyArn=arn, VersionId=version)["PolicyVersion"]["Document"])
