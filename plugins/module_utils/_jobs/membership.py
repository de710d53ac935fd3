"""The proof that a cluster and its AWS resources belong together. Every job asks for it before its first write."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from .._aws.client import Aws, AwsError
from .._aws.groups import all_groups, groups_with_any_key
from .._errors import NodefitError
from .._kube.client import Kube, tolerating
from .._libraries import msgspec
from .._scaling.machines.tags import cluster_tag
from .._scaling.model.groups import Group
from .._scaling.model.identity import Identity, Membership, claimed_by, why_not_own
from .._scaling.model.nodes import Node

_EKS_NAME = re.compile(r"[0-9A-Za-z][\w-]{0,99}", re.ASCII)
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----([^-]+)")
_REMEDY = "Check the kubeconfig's context, cluster_name, the AWS account, and that the nodes have provider IDs."


def require_membership(
    kube: Kube, aws: Aws, cluster_name: str | None, nodes: Sequence[Node], groups: Sequence[Group] | None = None
) -> None:
    """Fails if the name, or one of the groups, may be another cluster's. By default, the groups tagged for the name."""
    if groups is None:
        keys = (cluster_tag(cluster_name), f"kubernetes.io/cluster/{cluster_name}") if cluster_name else ()
        groups = groups_with_any_key(aws, *keys) if keys else []
    identity = identify(kube, aws, nodes, groups, filter(None, [cluster_name]))
    if cluster_name in identity.other_clusters and cluster_name not in (*identity.names, *identity.aliases):
        raise NodefitError(
            f"The kubeconfig leads to {kube.server}, which is not the EKS cluster {cluster_name}. "
            f"Nothing was changed. {_REMEDY}"
        )
    joined = {node.instance_id for node in nodes}
    for group in groups:
        if why := why_not_own(group, identity.membership(group, joined)):
            raise NodefitError(
                f"The group {group.name} may not be part of the cluster at {kube.server}: {why}. "
                f"Nothing was changed. {_REMEDY}"
            )


def identify(
    kube: Kube, aws: Aws, nodes: Sequence[Node], groups: Sequence[Group], names: Iterable[str] = ()
) -> Identity:
    """Finds out enough about the cluster to judge these groups and cluster names. It asks only while one is open."""
    joined = {node.instance_id for node in nodes} - {""}
    identity, asked = Identity().including(groups, joined), set(names)

    def open_names() -> set[str]:
        unproved = (group for group in groups if identity.membership(group, joined) is Membership.UNPROVED)
        return asked.difference(identity.names, identity.aliases).union(*map(claimed_by, unproved))

    if joined and open_names():
        identity = identity.including(all_groups(aws), joined)
    answers = {name: _is_eks_cluster(kube, aws, name) for name in sorted(open_names())}
    return msgspec.structs.replace(
        identity,
        names=(*identity.names, *(name for name, answer in answers.items() if answer)),
        other_clusters=tuple(name for name, answer in answers.items() if answer is False),
    )


def _is_eks_cluster(kube: Kube, aws: Aws, name: str) -> bool | None:
    """None if EKS has no such cluster or does not say, as to a role that may not ask."""
    cluster: dict[str, Any] = {}
    with suppress(AwsError):
        if _EKS_NAME.fullmatch(name):
            cluster = aws.call("eks:DescribeCluster", once=True, name=name)["cluster"]
    if cluster.get("endpoint", "").lower() == kube.server.lower().removesuffix(":443"):
        return True
    theirs = _certificates(base64.b64decode(cluster.get("certificateAuthority", {}).get("data", "")).decode())
    if not theirs:
        return None
    return bool(theirs & _certificates(kube.ca_certificates()) or theirs & _certificates(_published_ca(kube)))


def _published_ca(kube: Kube) -> str:
    """Behind a gateway such as Teleport or Rancher, the kubeconfig has the gateway's address and CA."""
    with tolerating(403, 404):
        return str(kube.get("/api/v1/namespaces/kube-system/configmaps/kube-root-ca.crt")["data"]["ca.crt"])
    return ""


def _certificates(pem: str) -> set[str]:
    return {"".join(body.split()) for body in _CERTIFICATE.findall(pem)}
