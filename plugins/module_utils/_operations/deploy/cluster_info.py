"""What a deploy needs to know about a cluster."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any

from ..._aws.identity import region_of
from ..._cluster_autoscaler import marks
from ..._cluster_autoscaler.command_line import value_of
from ..._cluster_autoscaler.install import Install
from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._kube.cluster_facts import count_pods
from ..._kube.installs import find_installs
from ..._kube.nodes import read_nodes
from ..._model.nodes import Node
from ..._options.deploy import ClusterInfoOptions
from ..._options.render import Location
from ..._threads import in_background

_PLATFORM_LABELS = {
    "eks.amazonaws.com/": "eks",
    "kops.k8s.io/": "kops",
    "kubernetes.azure.com/": "aks",
    "cloud.google.com/gke-": "gke",
}


def cluster_info(options: ClusterInfoOptions, check_mode: bool) -> dict[str, Any]:
    kube = Kube(options)
    return describe_cluster(kube, options, find_installs(kube))


def describe_cluster(kube: Kube, options: Location, installs: list[Install]) -> dict[str, Any]:
    version = kube.version
    pods = in_background(count_pods, kube)
    nodes = read_nodes(kube)
    account = kube.find(f"/api/v1/namespaces/{options.namespace}/serviceaccounts/{options.service_account}")
    return {
        "changed": False,
        "kubernetes_version": version,
        "platform": _platform(version, nodes),
        "cloud_providers": sorted({node.provider_id.partition(":")[0] for node in nodes} - {""}),
        "region": _region(nodes),
        "environment_region": os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"),
        "nodes": len(nodes),
        "control_plane_nodes": sum(node.is_control_plane for node in nodes),
        "pods": pods.result(),
        "role_arn": account["metadata"].get("annotations", {}).get(marks.ROLE_ARN) if account else None,
        "autoscalers": [_describe(install) for install in installs],
    }


def _platform(version: str, nodes: list[Node]) -> str:
    labels = {label for node in nodes for label in node.labels}
    named = (name for prefix, name in _PLATFORM_LABELS.items() if any(label.startswith(prefix) for label in labels))
    return "eks" if "-eks-" in version else next(named, "other")


def _region(nodes: list[Node]) -> str | None:
    with suppress(NodefitError):
        return region_of(nodes)
    return None


def _describe(install: Install) -> dict[str, Any]:
    return {
        "kind": install.kind,
        "namespace": install.namespace,
        "name": install.name,
        "installer": install.installer,
        "image": install.image,
        "memory": install.container.get("resources", {}).get("limits", {}).get("memory"),
        "identity": marks.identity_of(install),
        "role_arn": install.env.get("AWS_ROLE_ARN"),
        "cloud_provider": value_of(install.flags, "cloud-provider"),
    }
