"""Reads IAM roles, OIDC providers and Pod Identity associations. Each `find_` function returns {} if there is none."""

from __future__ import annotations

from typing import Any

from .._libraries import Struct
from .client import Aws
from .instances import describe_instances


class Host(Struct, frozen=True):
    """The AWS credentials that an EC2 instance offers to its pods. `profile` names its instance profile."""

    profile: str
    # Whether a pod outside the host's network can reach the instance's credentials.
    shares_credentials: bool


def account_id(aws: Aws) -> str:
    return str(aws.call("sts:GetCallerIdentity")["Account"])


def find_role(aws: Aws, name: str) -> dict[str, Any]:
    return dict(aws.find("iam:GetRole", RoleName=name).get("Role", {}))


def find_inline_policy(aws: Aws, role_name: str, name: str) -> dict[str, Any]:
    return dict(aws.find("iam:GetRolePolicy", RoleName=role_name, PolicyName=name).get("PolicyDocument", {}))


def find_provider(aws: Aws, arn: str) -> dict[str, Any]:
    return aws.find("iam:GetOpenIDConnectProvider", OpenIDConnectProviderArn=arn)


def find_association(aws: Aws, cluster_name: str, namespace: str, service_account: str) -> dict[str, Any]:
    which = {"namespace": namespace, "serviceAccount": service_account}
    for each in aws.find("eks:ListPodIdentityAssociations", clusterName=cluster_name, **which).get("associations", ()):
        found = aws.find(
            "eks:DescribePodIdentityAssociation", clusterName=cluster_name, associationId=each["associationId"]
        )
        return dict(found.get("association", {}))
    return {}


def attachments(aws: Aws, role_name: str) -> list[str]:
    """Names of everything that keeps the role from being deleted."""
    managed = aws.items("iam:ListAttachedRolePolicies", "AttachedPolicies", RoleName=role_name)
    profiles = aws.items("iam:ListInstanceProfilesForRole", "InstanceProfiles", RoleName=role_name)
    return [
        *aws.items("iam:ListRolePolicies", "PolicyNames", RoleName=role_name),
        *(each["PolicyName"] for each in managed),
        *(each["InstanceProfileName"] for each in profiles),
    ]


def roles_trusting(aws: Aws, provider_arn: str) -> list[str]:
    roles = aws.items("iam:ListRoles", "Roles", MaxItems=1000)
    return [role["RoleName"] for role in roles if provider_arn in str(role.get("AssumeRolePolicyDocument"))]


def read_hosts(aws: Aws, instance_ids: list[str]) -> list[Host]:
    return [_host(instance) for instance in describe_instances(aws, instance_ids)]


def roles_of_profile(aws: Aws, name: str) -> list[str]:
    profile = aws.find("iam:GetInstanceProfile", InstanceProfileName=name).get("InstanceProfile", {})
    return [role["RoleName"] for role in profile.get("Roles", ())]


def tags_of(resource: dict[str, Any]) -> dict[str, str]:
    return {tag["Key"]: tag["Value"] for tag in resource.get("Tags", ())}


def tag_list(tags: dict[str, str]) -> list[dict[str, str]]:
    return [{"Key": key, "Value": value} for key, value in sorted(tags.items())]


def _host(instance: dict[str, Any]) -> Host:
    metadata = instance.get("MetadataOptions", {})
    is_one_hop = metadata.get("HttpTokens") == "required" and metadata.get("HttpPutResponseHopLimit") == 1
    return Host(
        profile=instance.get("IamInstanceProfile", {}).get("Arn", "").rpartition("/")[2],
        shares_credentials=metadata.get("HttpEndpoint") != "disabled" and not is_one_hop,
    )
