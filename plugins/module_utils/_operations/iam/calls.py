"""Writes to IAM and EKS, and how to undo each one."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from ..._aws import iam as reader
from ..._aws.client import Aws
from ..._cluster_autoscaler.iam import provider_arn


class Call(NamedTuple):
    """One write to IAM or EKS. `before` is the value that it replaces."""

    action: str
    parameters: dict[str, Any]
    before: Any = None


def inverse(aws: Aws, call: Call) -> list[Call]:
    """The calls that undo a call made to set up an identity. They are safe even if that call never arrived."""
    action, given, before = call
    if "RoleName" in given:
        return _inverse_on_role(call)
    if action == "iam:AddClientIDToOpenIDConnectProvider":
        return [Call("iam:RemoveClientIDFromOpenIDConnectProvider", given)]
    if action == "iam:CreateOpenIDConnectProvider":
        arn = provider_arn(given["Url"], aws.region, reader.account_id(aws))
        is_used = reader.roles_trusting(aws, arn)
        return [] if is_used else [Call("iam:DeleteOpenIDConnectProvider", {"OpenIDConnectProviderArn": arn})]
    cluster, account = {"clusterName": given["clusterName"]}, before or given
    found = reader.find_association(aws, given["clusterName"], account["namespace"], account["serviceAccount"])
    if action == "eks:DeletePodIdentityAssociation":
        return [] if found else [Call("eks:CreatePodIdentityAssociation", cluster | before)]
    if found.get("roleArn") != given["roleArn"]:
        return []
    return [Call("eks:DeletePodIdentityAssociation", cluster | {"associationId": found["associationId"]})]


def _inverse_on_role(call: Call) -> list[Call]:
    action, given, before = call
    role = {"RoleName": given["RoleName"]}
    match action.removeprefix("iam:"):
        case "CreateRole":
            return [Call("iam:DeleteRole", role)]
        case "PutRolePolicy" if not before:
            return [Call("iam:DeleteRolePolicy", role | {"PolicyName": given["PolicyName"]})]
        case "PutRolePolicy" | "DeleteRolePolicy":
            return [Call("iam:PutRolePolicy", given | {"PolicyDocument": json.dumps(before)})]
        case "UpdateAssumeRolePolicy":
            return [Call(action, role | {"PolicyDocument": json.dumps(before)})]
        case "PutRolePermissionsBoundary" if not before:
            return [Call("iam:DeleteRolePermissionsBoundary", role)]
        case "PutRolePermissionsBoundary":
            return [Call(action, role | {"PermissionsBoundary": before})]
        case "TagRole":
            added = [tag["Key"] for tag in given["Tags"] if tag["Key"] not in before]
            untag = [Call("iam:UntagRole", role | {"TagKeys": added})] if added else []
            return [*untag, Call(action, role | {"Tags": reader.tag_list(before)})]
    raise NotImplementedError(action)
