"""The names, policies and cluster facts behind an AWS identity. Each fact is looked up on first use."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cached_property
from typing import Any

from ..._aws import iam as reader
from ..._aws.client import Aws, AwsError
from ..._aws.discovery import find_groups
from ..._aws.identity import region_of
from ..._cluster_autoscaler import iam
from ..._cluster_autoscaler.releases import release_for
from ..._cluster_autoscaler.versions import Version, parse_kubernetes_version, parse_version
from ..._digest import digest
from ..._errors import NodefitError, did_you_mean
from ..._kube.client import Kube
from ..._kube.nodes import read_nodes
from ..._model.nodes import Node
from ..._options.iam import IamOptions

OWNER_TAG = "nodefit.io/owner"

_OWNER_FORMAT = "1"
_MAX_ROLE_NAME = 64  # IAM's limit


class IamContext:
    def __init__(self, options: IamOptions, aws: Aws | None = None) -> None:
        self.options = options
        self.aws = aws or Aws(options, options.region or region_of(self.nodes))
        # A schedule keeps its role when it leaves shadow, and only the policy changes.
        purpose = "scale" if options.purpose == "shadow" else options.purpose
        self.service_account = options.service_account or iam.SERVICE_ACCOUNTS[purpose]
        self.policy_name = default_name(purpose, options.cluster_name, self.aws.region)
        self.role_name = options.role_name or self.policy_name
        # The OIDC provider serves both purposes, so it belongs to the cluster.
        self.cluster_owner = f"{_OWNER_FORMAT}:{self.aws.region}:{options.cluster_name}"
        self.owner = f"{self.cluster_owner}:{purpose}"

    @cached_property
    def kube(self) -> Kube:
        return Kube(self.options)

    @cached_property
    def nodes(self) -> list[Node]:
        return read_nodes(self.kube)

    @cached_property
    def account_id(self) -> str:
        return reader.account_id(self.aws)

    @cached_property
    def eks_cluster(self) -> dict[str, Any]:
        """EKS's description of the cluster, or {}. A name with dots, as in kOps, is never an EKS cluster's."""
        name = self.options.cluster_name
        return {} if "." in name else dict(self.aws.find("eks:DescribeCluster", name=name).get("cluster", {}))

    @cached_property
    def issuer(self) -> str:
        return self.options.oidc_issuer or self.eks_cluster.get("identity", {}).get("oidc", {}).get("issuer", "")

    @cached_property
    def identity(self) -> str:
        if self.options.identity != "auto":
            return self.options.identity
        return "irsa" if self.issuer or self.eks_cluster else "node_role"

    @cached_property
    def release(self) -> Version | None:
        """The Cluster Autoscaler release that the policy is for. None if it is for nodefit's own pass."""
        if self.options.purpose != "cluster_autoscaler":
            return None
        if self.options.autoscaler_version:
            return parse_version(self.options.autoscaler_version)
        given = self.options.kubernetes_version
        version = parse_kubernetes_version(given) if given else parse_version(self._cluster_version())
        return release_for(version) or version

    @cached_property
    def policy(self) -> iam.Document:
        scope = {"cluster_name": self.options.cluster_name, "region": self.aws.region, "account_id": self.account_id}
        if self.options.purpose == "shadow":
            return iam.read_only_policy(**scope)
        return iam.permission_policy(self.release, groups=self.groups, **scope)

    @cached_property
    def groups(self) -> list[str]:
        """The named groups, as IAM knows them. A policy may name one that has yet to be made."""
        given, found = self.options.groups, []
        with suppress(AwsError):
            found = find_groups(self.aws, given, self.options.cluster_name, [])
        real = {name: group.name for group in found for name in group.names}
        return [real.get(name, name) for name in given]

    @cached_property
    def trust_policy(self) -> iam.Document:
        return iam.trust_policy(
            self.identity,
            namespace=self.options.namespace,
            service_account=self.service_account,
            region=self.aws.region,
            account_id=self.account_id,
            oidc_issuer=self.issuer,
            audience=self.options.oidc_audience,
        )

    @property
    def provider_arn(self) -> str:
        return iam.provider_arn(self.issuer, self.aws.region, self.account_id)

    def role_arn(self, role: dict[str, Any]) -> str:
        return role.get("Arn") or iam.iam_arn(f"role/{self.role_name}", self.aws.region, self.account_id)

    def no_such_cluster(self, remedy: str) -> NodefitError:
        name = self.options.cluster_name
        hint = did_you_mean(name, self.aws.items("eks:ListClusters", "clusters"))
        return NodefitError(f"EKS has no cluster {name} in {self.aws.region}.{hint} {remedy}")

    def _cluster_version(self) -> str:
        uses_eks = self.identity == "pod_identity" or (self.identity == "irsa" and not self.options.oidc_issuer)
        try:
            return str((uses_eks and self.eks_cluster.get("version")) or self.kube.version)
        except NodefitError as error:
            raise NodefitError(f"{error} To run without the cluster, set kubernetes_version.") from error


def default_name(purpose: str, cluster_name: str, region: str) -> str:
    """The name of the role and its policy. IAM is global and ignores case, so the region and a hash keep it unique."""
    name = f"nodefit-{purpose.replace('_', '-')}-{cluster_name}-{region}"
    if len(name) <= _MAX_ROLE_NAME and not re.search("[A-Z]", name):
        return name
    return f"{name[: _MAX_ROLE_NAME - 9]}-{digest(name)[:8]}"
