"""Manages a dedicated role for the autoscaler, which its pod assumes by IRSA or Pod Identity."""

from __future__ import annotations

import json
from typing import Any

from ..._aws import iam as reader
from ..._cluster_autoscaler.iam import POD_IDENTITY_SERVICE, bare_issuer, normalised
from ..._cluster_autoscaler.releases import POD_IDENTITY
from ..._errors import NodefitError
from .changes import IamChanges
from .context import OWNER_TAG, IamContext

_AGENT = "eks-pod-identity-agent"


def ensure(context: IamContext, changes: IamChanges) -> str:
    """Plans the role with its policy, and its OIDC provider or Pod Identity association. Returns the role's ARN."""
    _check(context)
    role = reader.find_role(context.aws, context.role_name)
    if role and not _is_ours(context, role):
        raise NodefitError(
            f"The role {context.role_name} exists, and nodefit did not make it for this cluster and purpose. "
            "Choose another role_name, or delete that role."
        )
    if context.identity == "irsa":
        _ensure_provider(context, changes)
    wanted = (context.options.namespace, context.service_account) if context.identity == "pod_identity" else None
    if _trusted_account(role) != wanted:
        _remove_association(context, changes, role)
    if role:
        _update_role(context, changes, role)
    else:
        _create_role(context, changes)
    changes.inline_policy(context.role_name, context.policy_name, context.policy)
    if wanted:
        _ensure_association(context, changes, context.role_arn(role))
    return context.role_arn(role)


def remove(context: IamContext, changes: IamChanges) -> None:
    name = context.role_name
    role = reader.find_role(context.aws, name)
    leaving = []
    if _is_ours(context, role):
        _remove_association(context, changes, role)
        changes.inline_policy(name, context.policy_name, {})
        if others := [each for each in reader.attachments(context.aws, name) if each != context.policy_name]:
            changes.warnings.append(f"The role {name} stays, because someone attached {', '.join(others)} to it.")
        else:
            changes.add(f"role {name}", role["AssumeRolePolicyDocument"], None, "iam:DeleteRole", RoleName=name)
            leaving.append(role["RoleName"])
    elif role and context.identity != "node_role":
        changes.warnings.append(f"The role {name} stays, because nodefit did not make it for this cluster and purpose.")
    current = context.provider_arn if context.identity == "irsa" and context.issuer else ""
    if arn := _trusted_provider(role if leaving else {}) or current:
        _remove_provider(context, changes, arn, leaving)


def _check(context: IamContext) -> None:
    if context.identity == "irsa":
        if not context.issuer and context.eks_cluster:
            raise NodefitError("The EKS cluster has no OIDC issuer yet. Run again when it is active.")
        if not context.issuer:
            raise context.no_such_cluster("For IRSA on another kind of cluster, set oidc_issuer.")
    elif not context.eks_cluster:
        raise context.no_such_cluster("Pod Identity works only on EKS.")
    elif context.release and not context.release.within(POD_IDENTITY):
        raise NodefitError(
            f"The AWS SDK of Cluster Autoscaler {context.release} is too old for Pod Identity. Set identity to irsa."
        )


def _is_ours(context: IamContext, role: dict[str, Any]) -> bool:
    return reader.tags_of(role).get(OWNER_TAG) == context.owner


def _tags(context: IamContext) -> dict[str, str]:
    return {**context.options.role_tags, OWNER_TAG: context.owner}


def _create_role(context: IamContext, changes: IamChanges) -> None:
    options = context.options
    boundary = {"PermissionsBoundary": options.permissions_boundary} if options.permissions_boundary else {}
    changes.add(
        f"role {context.role_name}",
        None,
        {"TrustPolicy": context.trust_policy, "Tags": _tags(context), **boundary},
        "iam:CreateRole",
        RoleName=context.role_name,
        Description=f"Scales the node groups of {options.cluster_name}. Made by nodefit.",
        AssumeRolePolicyDocument=json.dumps(context.trust_policy),
        Tags=reader.tag_list(_tags(context)),
        **boundary,
    )


def _update_role(context: IamContext, changes: IamChanges, role: dict[str, Any]) -> None:
    def update(part: str, before: Any, after: Any, action: str, **parameters: Any) -> None:
        if after and normalised(before) != normalised(after):
            changes.add(f"{part} of the role {name}", before, after, action, RoleName=name, **parameters)

    name, trust, boundary = context.role_name, context.trust_policy, context.options.permissions_boundary
    present = role.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn")
    update("permissions boundary", present, boundary, "iam:PutRolePermissionsBoundary", PermissionsBoundary=boundary)
    present = role["AssumeRolePolicyDocument"]
    update("trust policy", present, trust, "iam:UpdateAssumeRolePolicy", PolicyDocument=json.dumps(trust))
    present = reader.tags_of(role)
    update("tags", present, present | _tags(context), "iam:TagRole", Tags=reader.tag_list(_tags(context)))


def _ensure_provider(context: IamContext, changes: IamChanges) -> None:
    arn, audience, issuer = context.provider_arn, context.options.oidc_audience, bare_issuer(context.issuer)
    provider = reader.find_provider(context.aws, arn)
    what, audiences = f"OIDC provider {issuer}", provider.get("ClientIDList", [])
    if not provider:
        details = {"Url": f"https://{issuer}", "Tags": reader.tag_list({OWNER_TAG: context.cluster_owner})}
        changes.add(what, None, [audience], "iam:CreateOpenIDConnectProvider", ClientIDList=[audience], **details)
    elif audience not in audiences:
        action = "iam:AddClientIDToOpenIDConnectProvider"
        changes.add(
            what, audiences or ["none"], [*audiences, audience], action, OpenIDConnectProviderArn=arn, ClientID=audience
        )


def _remove_provider(context: IamContext, changes: IamChanges, arn: str, leaving: list[str]) -> None:
    """Plans to delete the OIDC provider, if nodefit made it and no other role trusts it."""
    provider = reader.find_provider(context.aws, arn)
    is_ours = reader.tags_of(provider).get(OWNER_TAG) == context.cluster_owner
    if is_ours and set(reader.roles_trusting(context.aws, arn)) <= set(leaving):
        what = f"OIDC provider {arn.partition('/')[2]}"
        changes.add(what, arn, None, "iam:DeleteOpenIDConnectProvider", OpenIDConnectProviderArn=arn)


def _ensure_association(context: IamContext, changes: IamChanges, role_arn: str) -> None:
    cluster, namespace, account = context.options.cluster_name, context.options.namespace, context.service_account
    association = reader.find_association(context.aws, cluster, namespace, account)
    if association.get("roleArn", role_arn) != role_arn:
        raise NodefitError(
            f"The service account {namespace}/{account} already has a Pod Identity association with the role "
            f"{association['roleArn']}. Delete that association, or choose another service_account."
        )
    if not association:
        changes.add(
            f"Pod Identity association of {namespace}/{account}",
            None,
            role_arn,
            "eks:CreatePodIdentityAssociation",
            clusterName=cluster,
            namespace=namespace,
            serviceAccount=account,
            roleArn=role_arn,
            tags={OWNER_TAG: context.owner},
        )
    is_built_in = context.eks_cluster.get("computeConfig", {}).get("enabled")
    if not is_built_in and not context.aws.find("eks:DescribeAddon", clusterName=cluster, addonName=_AGENT):
        changes.warnings.append(f"Pod Identity needs its agent on the nodes, and the cluster has no add-on {_AGENT}.")


def _remove_association(context: IamContext, changes: IamChanges, role: dict[str, Any]) -> None:
    cluster, account = context.options.cluster_name, _trusted_account(role)
    association = reader.find_association(context.aws, cluster, *account) if account else {}
    is_ours = association.get("tags", {}).get(OWNER_TAG) == context.owner
    if account and is_ours and association["roleArn"] == role["Arn"]:
        what, action = f"Pod Identity association of {'/'.join(account)}", "eks:DeletePodIdentityAssociation"
        before = {key: association[key] for key in ("namespace", "serviceAccount", "roleArn", "tags")}
        changes.add(what, before, None, action, clusterName=cluster, associationId=association["associationId"])


def _statement(role: dict[str, Any]) -> dict[str, Any]:
    """The single statement of the role's trust policy. It shows how the role was set up, whatever the options say."""
    statement = normalised(role.get("AssumeRolePolicyDocument", {}).get("Statement"))
    return statement if isinstance(statement, dict) else {}


def _trusted_provider(role: dict[str, Any]) -> str:
    return str(_statement(role).get("Principal", {}).get("Federated", ""))


def _trusted_account(role: dict[str, Any]) -> tuple[str, str] | None:
    """The namespace and service account, if the role is set up for Pod Identity."""
    statement = _statement(role)
    session = statement.get("Condition", {}).get("StringEquals", {})
    namespace, name = (session.get(f"aws:RequestTag/kubernetes-{part}") for part in ("namespace", "service-account"))
    is_pod_identity = statement.get("Principal") == {"Service": POD_IDENTITY_SERVICE}
    return (namespace, name) if is_pod_identity and namespace and name else None
