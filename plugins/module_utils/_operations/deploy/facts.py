"""Reads what the manifests are rendered from: the cluster, and the settings of an adopted install."""

from __future__ import annotations

from typing import Any

from ..._cluster_autoscaler import marks
from ..._cluster_autoscaler.install import Install
from ..._kube.client import Kube
from ..._kube.installs import find_installs
from ..._kube.objects import label_selector
from ..._options.deploy import DeployOptions
from .cluster_info import describe_cluster
from .other_autoscalers import others_among, ours_among, refuse_other_autoscalers
from .request import Request


def gather_facts(kube: Kube, options: DeployOptions, request: Request) -> dict[str, Any]:
    """The result of cluster_info, plus `to_adopt` (an install to adopt now) or `adopted` (stored settings)."""
    installs = find_installs(kube)
    facts = describe_cluster(kube, options, installs)
    if options.state == "present" and (others := others_among(installs)):
        from .adoption import read_for_adoption

        refuse_other_autoscalers(others, options)
        region = options.region or facts["region"] or facts["environment_region"]
        return facts | {
            "to_adopt": read_for_adoption(kube, options, others, region if request.iam is not None else None)
        }
    return facts | {"adopted": _stored_settings(kube, options, ours_among(installs))}


def _stored_settings(kube: Kube, options: DeployOptions, ours: list[Install]) -> dict[str, str]:
    """Reads the settings of an earlier adoption. If the Deployment is gone, its binding gives the namespace."""
    selector = label_selector(marks.LABELS)
    bindings = kube.items("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", labelSelector=selector)
    bound = [subject.get("namespace") for each in bindings for subject in each.get("subjects", ())]
    for namespace in dict.fromkeys(filter(None, [*(each.namespace for each in ours), *bound, options.namespace])):
        if configmap := kube.find(f"/api/v1/namespaces/{namespace}/configmaps/{marks.ADOPTED_SETTINGS}"):
            return dict(configmap.get("data", {}))
    return {}
