"""Options of an autoscaler's AWS identity."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

from .connection import AwsConnection, KubeConnection
from .names import AUDIENCE, ClusterName, Identity, matching
from .spec import option

_ObjectName = Annotated[str, matching(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?", "a Kubernetes name, like kube-system")]
_RoleName = Annotated[str, matching(r"[\w+=,.@-]{1,64}", "a role's name. Use up to 64 letters, digits and _+=,.@-")]
_Issuer = Annotated[
    str, matching(r"(https://)?[\w.-]+(:\d+)?(/[\w./~-]*)?", "an issuer, like https://oidc.example.com")
]
_PolicyArn = Annotated[str, matching(r"arn:[\w-]+:iam::\w+:policy/\S+", "the ARN of a managed policy")]


@dataclass(frozen=True)
class IamOptions(AwsConnection, KubeConnection):
    cluster_name: ClusterName = option("Name of the cluster. Writes are limited to its groups.", required=True)
    state: Literal["present", "absent"] = option("`absent` removes only what this module made.", default="present")
    purpose: Literal["cluster_autoscaler", "scale", "shadow"] = option(
        "What uses the identity: Cluster Autoscaler, or nodefit's own pass. "
        "`shadow` is the same identity as `scale`, with a policy that only reads.",
        default="cluster_autoscaler",
    )
    identity: Identity = option(
        "How the pod gets credentials. `auto` is `irsa` on EKS or with `oidc_issuer`, and otherwise `node_role`. "
        "With `secret`, the policy is returned for you to attach to the keys' user.",
        default="auto",
    )
    namespace: _ObjectName = option("Namespace of the service account.", default="kube-system")
    service_account: _ObjectName | None = option(
        "Name of the service account. Unset, it is `cluster-autoscaler`, or `nodefit` for the purpose `scale`."
    )
    kubernetes_version: str | None = option(
        "Version of Kubernetes, which decides the actions that Cluster Autoscaler needs. Unset, the cluster is asked."
    )
    autoscaler_version: str | None = option("Release of Cluster Autoscaler, if it is not the one for the cluster.")
    control_plane: bool | None = option(
        "With `node_role`, whether the pod runs on a control-plane node. "
        "Unset, it is true for Cluster Autoscaler if there is such a node, and false for a pass."
    )
    node_selector: dict[str, str] = option("With `node_role`, labels that the pod's node must have.")
    groups: list[str] = option("Auto Scaling groups that may be scaled even without the cluster's discovery tag.")
    role_name: _RoleName | None = option(
        "Name of the role to create. Unset, it is derived from the cluster's name and region. "
        "With `node_role`, it names the nodes' existing role, which is otherwise found from the nodes."
    )
    permissions_boundary: _PolicyArn | None = option(
        "ARN of the role's permissions boundary. Unset, an existing boundary stays."
    )
    role_tags: dict[str, str] = option("Tags for the role. Other tags are left alone.", aliases=("tags",))
    oidc_issuer: _Issuer | None = option("URL of the cluster's OIDC issuer, for IRSA. Unset, EKS is asked.")
    oidc_audience: str = option("Audience of the service account's token, for IRSA.", default=AUDIENCE)
