"""A role of the autoscaler's own, which its pod assumes by IRSA or Pod Identity."""

from __future__ import annotations

import json
from typing import Any

from ..._aws import iam as reader
from ..._cluster_autoscaler.iam import POD_IDENTITY_SERVICE, bare_issuer, normalised
from ..._cluster_autoscaler.releases import POD_IDENTITY
from ..._errors import NodefitError
from .plan import Plan
from .setting import OWNER_TAG, Setting

_AGENT = "eks-pod-identity-agent"


def provide(setting: Setting, plan: Plan) -> str:
    """Returns the role's ARN."""
    _check(setting)
    role = reader.find_role(setting.aws, setting.role_name)
    if role and not _is_ours(setting, role):
        raise NodefitError(
            f"The role {setting.role_name} exists, and nodefit did not make it for this cluster and purpose. "
            "Choose another role_name, or delete that role."
        )
    if setting.identity == "irsa":
        _provide_provider(setting, plan)
    wanted = (setting.options.namespace, setting.service_account) if setting.identity == "pod_identity" else None
    if _trusted_account(role) != wanted:
        _remove_association(setting, plan, role)
    if role:
        _update_role(setting, plan, role)
    else:
        _create_role(setting, plan)
    plan.inline_policy(setting.role_name, setting.policy_name, setting.policy)
    if wanted:
        _provide_association(setting, plan, setting.role_arn(role))
    return setting.role_arn(role)


def remove(setting: Setting, plan: Plan) -> None:
    name = setting.role_name
    role = reader.find_role(setting.aws, name)
    leaving = []
    if _is_ours(setting, role):
        _remove_association(setting, plan, role)
        plan.inline_policy(name, setting.policy_name, {})
        if others := [each for each in reader.attachments(setting.aws, name) if each != setting.policy_name]:
            plan.warnings.append(f"The role {name} stays, because someone attached {', '.join(others)} to it.")
        else:
            plan.add(f"role {name}", role["AssumeRolePolicyDocument"], None, "iam:DeleteRole", RoleName=name)
            leaving.append(role["RoleName"])
    elif role and setting.identity != "node_role":
        plan.warnings.append(f"The role {name} stays, because nodefit did not make it for this cluster and purpose.")
    current = setting.provider_arn if setting.identity == "irsa" and setting.issuer else ""
    if arn := _trusted_provider(role if leaving else {}) or current:
        _remove_provider(setting, plan, arn, leaving)


def _check(setting: Setting) -> None:
    if setting.identity == "irsa":
        if not setting.issuer and setting.eks_cluster:
            raise NodefitError("The EKS cluster has no OIDC issuer yet. Run again when it is active.")
        if not setting.issuer:
            raise setting.no_such_cluster("For IRSA on another kind of cluster, set oidc_issuer.")
    elif not setting.eks_cluster:
        raise setting.no_such_cluster("Pod Identity works only on EKS.")
    elif setting.release and not setting.release.within(POD_IDENTITY):
        raise NodefitError(
            f"The AWS SDK of Cluster Autoscaler {setting.release} is too old for Pod Identity. Set identity to irsa."
        )


def _is_ours(setting: Setting, role: dict[str, Any]) -> bool:
    return reader.tags_of(role).get(OWNER_TAG) == setting.owner


def _tags(setting: Setting) -> dict[str, str]:
    return {**setting.options.role_tags, OWNER_TAG: setting.owner}


def _create_role(setting: Setting, plan: Plan) -> None:
    options = setting.options
    boundary = {"PermissionsBoundary": options.permissions_boundary} if options.permissions_boundary else {}
    plan.add(
        f"role {setting.role_name}",
        None,
        {"TrustPolicy": setting.trust_policy, "Tags": _tags(setting), **boundary},
        "iam:CreateRole",
        RoleName=setting.role_name,
        Description=f"Scales the node groups of {options.cluster_name}. Made by nodefit.",
        AssumeRolePolicyDocument=json.dumps(setting.trust_policy),
        Tags=reader.tag_list(_tags(setting)),
        **boundary,
    )


def _update_role(setting: Setting, plan: Plan, role: dict[str, Any]) -> None:
    def update(part: str, before: Any, after: Any, action: str, **parameters: Any) -> None:
        if after and normalised(before) != normalised(after):
            plan.add(f"{part} of the role {name}", before, after, action, RoleName=name, **parameters)

    name, trust, boundary = setting.role_name, setting.trust_policy, setting.options.permissions_boundary
    present = role.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn")
    update("permissions boundary", present, boundary, "iam:PutRolePermissionsBoundary", PermissionsBoundary=boundary)
    present = role["AssumeRolePolicyDocument"]
    update("trust policy", present, trust, "iam:UpdateAssumeRolePolicy", PolicyDocument=json.dumps(trust))
    present = reader.tags_of(role)
    update("tags", present, present | _tags(setting), "iam:TagRole", Tags=reader.tag_list(_tags(setting)))


def _provide_provider(setting: Setting, plan: Plan) -> None:
    arn, audience, issuer = setting.provider_arn, setting.options.oidc_audience, bare_issuer(setting.issuer)
    provider = reader.find_provider(setting.aws, arn)
    what, audiences = f"OIDC provider {issuer}", provider.get("ClientIDList", [])
    if not provider:
        details = {"Url": f"https://{issuer}", "Tags": reader.tag_list({OWNER_TAG: setting.cluster_owner})}
        plan.add(what, None, [audience], "iam:CreateOpenIDConnectProvider", ClientIDList=[audience], **details)
    elif audience not in audiences:
        action = "iam:AddClientIDToOpenIDConnectProvider"
        plan.add(
            what, audiences or ["none"], [*audiences, audience], action, OpenIDConnectProviderArn=arn, ClientID=audience
        )


def _remove_provider(setting: Setting, plan: Plan, arn: str, leaving: list[str]) -> None:
    """Other workloads' roles may have come to rely on it."""
    provider = reader.find_provider(setting.aws, arn)
    is_ours = reader.tags_of(provider).get(OWNER_TAG) == setting.cluster_owner
    if is_ours and set(reader.roles_trusting(setting.aws, arn)) <= set(leaving):
        what = f"OIDC provider {arn.partition('/')[2]}"
        plan.add(what, arn, None, "iam:DeleteOpenIDConnectProvider", OpenIDConnectProviderArn=arn)


def _provide_association(setting: Setting, plan: Plan, role_arn: str) -> None:
    cluster, namespace, account = setting.options.cluster_name, setting.options.namespace, setting.service_account
    association = reader.find_association(setting.aws, cluster, namespace, account)
    if association.get("roleArn", role_arn) != role_arn:
        raise NodefitError(
            f"The service account {namespace}/{account} already has a Pod Identity association with the role "
            f"{association['roleArn']}. Delete that association, or choose another service_account."
        )
    if not association:
        plan.add(
            f"Pod Identity association of {namespace}/{account}",
            None,
            role_arn,
            "eks:CreatePodIdentityAssociation",
            clusterName=cluster,
            namespace=namespace,
            serviceAccount=account,
            roleArn=role_arn,
            tags={OWNER_TAG: setting.owner},
        )
    is_built_in = setting.eks_cluster.get("computeConfig", {}).get("enabled")
    if not is_built_in and not setting.aws.find("eks:DescribeAddon", clusterName=cluster, addonName=_AGENT):
        plan.warnings.append(f"Pod Identity needs its agent on the nodes, and the cluster has no add-on {_AGENT}.")


def _remove_association(setting: Setting, plan: Plan, role: dict[str, Any]) -> None:
    cluster, account = setting.options.cluster_name, _trusted_account(role)
    association = reader.find_association(setting.aws, cluster, *account) if account else {}
    if (
        account
        and association.get("tags", {}).get(OWNER_TAG) == setting.owner
        and association["roleArn"] == role["Arn"]
    ):
        what, action = f"Pod Identity association of {'/'.join(account)}", "eks:DeletePodIdentityAssociation"
        before = {key: association[key] for key in ("namespace", "serviceAccount", "roleArn", "tags")}
        plan.add(what, before, None, action, clusterName=cluster, associationId=association["associationId"])


def _statement(role: dict[str, Any]) -> dict[str, Any]:
    """The one that we wrote. It tells what the role was set up for, whatever the options say now."""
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
