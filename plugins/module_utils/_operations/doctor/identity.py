"""Follows the pod's AWS identity to its role, in the order in which the SDK looks for credentials."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ..._aws import iam
from ..._aws.model.tags import EKS_CLUSTER
from ..._aws.role_policies import managed_policy, policies_of
from ..._cluster_autoscaler.iam import provider_arn
from ..._diagnosis import settings, trust
from ..._diagnosis.discovery import cluster_in_tags
from ..._diagnosis.findings import Finding, finding
from ..._diagnosis.policies import statements_of
from ..._diagnosis.role_policy import Grants, permissions
from ..._errors import NodefitError
from ..._options.names import AUDIENCE
from .cluster import Autoscaler
from .install import supported_version
from .report import Report, once

_ROLE_ARN = re.compile(r"arn:[\w-]+:iam::(\d{12}):role/(?:\S*/)?([\w+=,.@-]+)")
_WEBHOOK = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/pod-identity-webhook"
_AGENT = "eks-pod-identity-agent"
_OWN_CREDENTIALS = {"AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_SHARED_CREDENTIALS_FILE"}


def check_identity(report: Report, autoscaler: Autoscaler) -> None:
    identity = _Identity(autoscaler)
    report.check("AWS identity", identity.trust)
    report.check("IAM policy", identity.permissions)


class _Identity:
    def __init__(self, autoscaler: Autoscaler) -> None:
        self._autoscaler = autoscaler
        self._cluster, self._install = autoscaler.cluster, autoscaler.install

    def trust(self) -> Iterator[Finding]:
        if self._irsa_role():
            yield from self._web_identity()
        elif arn := self._associated_role():
            region = self._cluster.aws().region
            yield from trust.pod_identity_support(self._install, self._has_agent(), self._eks()["name"], region)
            yield from self._injection("AWS_CONTAINER_CREDENTIALS_FULL_URI", arn)
            yield from trust.role_exists(arn, self._role())
            yield from trust.pod_identity(self._install, self._role()) if self._role() else ()
        else:
            yield from self._node_role()

    def permissions(self) -> Iterator[Finding]:
        aws, role = self._cluster.aws(), self._role()
        if not role:
            raise NodefitError("No role of the pod's was found.")
        boundary = role.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn")
        grants = Grants(
            role["RoleName"],
            self._cluster.account(),
            statements_of(policies_of(aws, role["RoleName"])),
            statements_of([managed_policy(aws, boundary)]) if boundary else None,
        )
        version = supported_version(self._install)
        return permissions(self._install, version, grants, self._autoscaler.groups(), aws.region)

    def _web_identity(self) -> Iterator[Finding]:
        install, arn = self._install, self._irsa_role()
        yield from settings.token_access(install, self._cluster.version)
        yield from self._injection("AWS_ROLE_ARN", arn)
        yield from trust.role_exists(arn, self._role())
        if self._role():
            aws, issuer, audience = self._cluster.aws(), self._issuer(), self._audience()
            provider = provider_arn(issuer, aws.region, self._cluster.account())
            yield from trust.web_identity(install, self._role(), issuer, audience, provider)
            yield from trust.provider(issuer, iam.find_provider(aws, provider), audience, provider)

    def _node_role(self) -> Iterator[Finding]:
        instance_id, host = self._host()
        region, is_working = self._cluster.aws().region, self._autoscaler.is_working()
        yield from trust.node_access(self._install, instance_id, region, host.shares_credentials, is_working)
        if not host.profile and is_working:
            raise NodefitError("The autoscaler works, but where it gets its AWS credentials cannot be seen.")
        if not host.profile:
            evidence = f"The service account has no role, and {instance_id} has no instance profile."
            yield finding("credentials-missing", [evidence], severity="warning")

    def _injection(self, variable: str, arn: str) -> Iterator[Finding]:
        missed = list(trust.injection(self._install, self._autoscaler.pods(), variable, arn))
        # Without that webhook, something else that cannot be seen from here may hand out the role.
        return iter(missed if missed and self._cluster.kube.find(_WEBHOOK) else ())

    def _annotations(self) -> dict[str, str]:
        return (self._autoscaler.account() or {}).get("metadata", {}).get("annotations") or {}

    def _irsa_role(self) -> str:
        template = self._install.workload["spec"].get("template") or self._install.workload
        if settings.variables(self._install) & _OWN_CREDENTIALS:
            raise NodefitError("The pod has access keys or a profile of its own, which are not read.")
        if "iam.amazonaws.com/role" in (template["metadata"].get("annotations") or {}):
            raise NodefitError("The pod gets its role from kube2iam or kiam, which is not followed.")
        return self._install.env.get("AWS_ROLE_ARN") or self._annotations().get(trust.ROLE_ANNOTATION, "")

    @once
    def _associated_role(self) -> str:
        if not (eks := self._eks()):
            return ""
        account = (self._install.namespace, self._install.service_account)
        return str(iam.find_association(self._cluster.aws(), eks["name"], *account).get("roleArn", ""))

    @once
    def _role(self) -> dict[str, Any]:
        aws = self._cluster.aws()
        if not (arn := self._irsa_role() or self._associated_role()):
            profile = self._host()[1].profile
            return (
                next((iam.find_role(aws, name) for name in iam.roles_of_profile(aws, profile)), {}) if profile else {}
            )
        parts = _ROLE_ARN.fullmatch(arn)
        if parts and parts[1] != self._cluster.account():
            raise NodefitError(f"The role {arn} is not in the caller's account, {self._cluster.account()}.")
        return iam.find_role(aws, parts[2]) if parts else {}

    @once
    def _host(self) -> tuple[str, iam.Host]:
        pods = self._autoscaler.pods()
        injected = (each["name"] for pod in pods for one in pod["spec"]["containers"] for each in one.get("env") or ())
        if self._install.container.get("envFrom") or "AWS_CONTAINER_CREDENTIALS_FULL_URI" in injected:
            raise NodefitError("The pod may get its credentials through envFrom or Pod Identity. Set cluster_name.")
        names = {pod["spec"].get("nodeName") for pod in pods}
        for node in self._cluster.nodes():
            if node.name in names and node.instance_id:
                for host in iam.read_hosts(self._cluster.aws(), [node.instance_id]):
                    return node.instance_id, host
        raise NodefitError("The pod has no role of its own, and is not on an instance of the caller's account.")

    @once
    def _eks(self) -> dict[str, Any]:
        cluster = self._cluster
        workers = cluster.workers()
        tagged = (each.tags.get(EKS_CLUSTER) for each in cluster.groups() if each.name in workers)
        name = cluster.options.cluster_name or next(filter(None, tagged), "") or cluster_in_tags(self._install)
        is_eks_name = name and "." not in name  # kOps names are domains, which EKS refuses
        return dict(cluster.aws().find("eks:DescribeCluster", name=name).get("cluster", {})) if is_eks_name else {}

    def _issuer(self) -> str:
        issuer = self._eks().get("identity", {}).get("oidc", {}).get("issuer")
        issuer = issuer or (self._cluster.kube.find("/.well-known/openid-configuration") or {}).get("issuer", "")
        if not issuer or "kubernetes.default.svc" in issuer:
            raise NodefitError("The cluster's public OIDC issuer is not known. On EKS, set cluster_name.")
        return str(issuer)

    def _audience(self) -> str:
        """The audience of the token that the pod mounts, or else of the one that the webhook would give it."""
        specs = [*(pod["spec"] for pod in self._autoscaler.pods()), self._install.pod_spec]
        volumes = (volume for spec in specs for volume in spec.get("volumes") or ())
        sources = (each for volume in volumes for each in volume.get("projected", {}).get("sources", ()))
        mounted = {each.get("serviceAccountToken", {}).get("audience") for each in sources} - {None}
        usual = self._annotations().get("eks.amazonaws.com/audience", AUDIENCE)
        aws_audiences = sorted(each for each in mounted if "amazonaws" in each and not each.startswith("pods."))
        return usual if usual in mounted else next(iter(aws_audiences), usual)

    def _has_agent(self) -> bool:
        eks = self._eks()
        return bool(
            eks.get("computeConfig", {}).get("enabled")  # Auto Mode has it built in
            or self._cluster.kube.find(f"/apis/apps/v1/namespaces/kube-system/daemonsets/{_AGENT}")
            or self._cluster.aws().find("eks:DescribeAddon", clusterName=eks["name"], addonName=_AGENT)
        )
