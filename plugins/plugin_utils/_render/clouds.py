"""What the pod needs in order to reach each cloud."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ...module_utils._cluster_autoscaler.command_line import Flags
from ...module_utils._cluster_autoscaler.marks import ROLE_ARN
from ...module_utils._cluster_autoscaler.releases import POD_IDENTITY
from ...module_utils._cluster_autoscaler.versions import Version
from ...module_utils._errors import NodefitError
from ...module_utils._options.connection import parse_region
from ...module_utils._options.render import Rendering

AWS_TOKEN_FOLDER = "/var/run/secrets/eks.amazonaws.com/serviceaccount"
_AZURE_SECRETS = {"ARM_CLIENT_SECRET", "ARM_CLIENT_CERT_PATH"}


@dataclass(frozen=True)
class Access:
    identity: str
    env: dict[str, str] = field(default_factory=dict)
    account_annotations: dict[str, str] = field(default_factory=dict)
    pod_labels: dict[str, str] = field(default_factory=dict)


def cloud_access(options: Rendering, release: Version, flags: Flags) -> Access:
    if options.cloud_provider == "aws":
        return _aws(options, release)
    if options.cloud_provider == "azure":
        return _azure(options, release, flags)
    account = options.gce_service_account
    if account:
        return Access("workload_identity", account_annotations={"iam.gke.io/gcp-service-account": account})
    return Access("node_role")


def aws_region(options: Rendering) -> str:
    if not options.region:
        raise NodefitError("The AWS region is not known, and nodefit never guesses one. Set the option region.")
    return parse_region(options.region)


def aws_identity(options: Rendering) -> str:
    """Resolves `auto` from the other options. If it stays `auto`, the pod uses Pod Identity or its node's role."""
    if options.identity != "auto":
        return options.identity
    return "irsa" if options.role_arn else "secret" if options.credentials_secret else "auto"


def _aws(options: Rendering, release: Version) -> Access:
    identity, role = aws_identity(options), options.role_arn
    # The global STS endpoint cannot be reached through a VPC endpoint.
    env = {"AWS_REGION": aws_region(options), "AWS_STS_REGIONAL_ENDPOINTS": "regional"}
    if identity == "secret" and not options.credentials_secret:
        raise NodefitError("The identity secret needs the option credentials_secret, the name of an existing Secret.")
    if identity == "pod_identity" and not release.within(POD_IDENTITY):
        raise NodefitError(
            f"Cluster Autoscaler {release} cannot use Pod Identity, which needs {POD_IDENTITY.replace(',', ', ')} "
            "or a later minor. Use the identity irsa."
        )
    if role and not re.fullmatch(r"arn:aws[a-z-]*:iam::\d{12}:role/[!-~]+", role):
        raise NodefitError(f"{role!r} is not a role's ARN. Write role_arn like arn:aws:iam::123456789012:role/NAME.")
    if identity != "irsa" or not (role or options.create_service_account):
        return Access(identity, env)
    if not role:
        raise NodefitError("The identity irsa needs the option role_arn. The deploy playbook makes a role for you.")
    # What EKS's webhook would inject, so that clusters without it work too, and a new role restarts the pod.
    env |= {"AWS_ROLE_ARN": role, "AWS_WEB_IDENTITY_TOKEN_FILE": f"{AWS_TOKEN_FOLDER}/token"}
    return Access(identity, env, {ROLE_ARN: role})


def _azure(options: Rendering, release: Version, flags: Flags) -> Access:
    has_own_settings = bool(options.credentials_secret or "cloud-config" in flags)
    has_secret = options.azure_client_secret or options.extra_env.keys() & _AZURE_SECRETS
    identity = options.azure_identity or ("service_principal" if has_secret or has_own_settings else "managed_identity")
    _check_azure(options, identity, release, has_own_settings)
    client = options.azure_client_id
    by_identity: dict[str, dict[str, str | None]] = {
        "service_principal": {"ARM_CLIENT_ID": client, "ARM_CLIENT_SECRET": options.azure_client_secret},
        "managed_identity": {"ARM_USE_MANAGED_IDENTITY_EXTENSION": "true", "ARM_USER_ASSIGNED_IDENTITY_ID": client},
        "workload_identity": {
            "ARM_USE_WORKLOAD_IDENTITY_EXTENSION": "true",
            # The webhook passes it on from an annotation, which only a service account of our making gets.
            "ARM_CLIENT_ID": None if options.create_service_account else client,
        },
    }
    settings = {
        "ARM_SUBSCRIPTION_ID": options.azure_subscription_id,
        "ARM_RESOURCE_GROUP": options.azure_resource_group,
        "ARM_TENANT_ID": options.azure_tenant_id,
        "ARM_VM_TYPE": None if has_own_settings else "vmss",  # it would override them
        **by_identity[identity],
    }
    env = {name: value for name, value in settings.items() if value}
    if identity != "workload_identity":
        return Access(identity, env)
    ids = {"client-id": client, "tenant-id": options.azure_tenant_id}
    annotations = {f"azure.workload.identity/{name}": value for name, value in ids.items() if value}
    return Access(identity, env, annotations, {"azure.workload.identity/use": "true"})


def _check_azure(options: Rendering, identity: str, release: Version, has_own_settings: bool) -> None:
    needed = [] if has_own_settings else ["subscription_id", "resource_group"]
    if identity == "service_principal" and not has_own_settings:
        needed += ["tenant_id", "client_id"] + ([] if options.extra_env.keys() & _AZURE_SECRETS else ["client_secret"])
    if identity == "workload_identity" and options.create_service_account:
        needed.append("client_id")
    if missing := [f"azure_{name}" for name in needed if not getattr(options, f"azure_{name}")]:
        raise NodefitError(f"On Azure, {identity} needs {', '.join(missing)}. Set what is missing.")
    if options.azure_client_secret and identity != "service_principal":
        raise NodefitError(f"On Azure, {identity} takes no secret. Remove azure_client_secret.")
    first = {"workload_identity": "1.27", "managed_identity": "1.18" if options.azure_client_id else ""}.get(identity)
    if first and not release.within(first):
        raise NodefitError(f"That {identity} needs Cluster Autoscaler {first}, not {release}. Use service_principal.")
