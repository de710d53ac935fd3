"""Small facts about a cluster, each read as cheaply as the API allows."""

from __future__ import annotations

import re

from .._libraries import Raw
from .client import Kube, Reader, tolerating
from .wire import Condition, Wire


class _Status(Wire):
    conditions: tuple[Condition, ...] = ()


class _Pod(Wire):
    status: _Status


def count_pods(kube: Kube) -> int:
    """Counts the pods of every phase, without listing them if the server can tell."""
    page = kube.get("/api/v1/pods", limit=1)
    if "continue" in page["metadata"] and "remainingItemCount" not in page["metadata"]:
        return sum(1 for __ in kube.items("/api/v1/pods", Raw))
    return len(page["items"] or ()) + int(page["metadata"].get("remainingItemCount", 0))


def count_finished_pods(kube: Kube) -> int:
    unfinished = ",".join(f"status.phase!={phase}" for phase in ("Pending", "Running", "Unknown"))
    return sum(1 for __ in kube.items("/api/v1/pods", Raw, fieldSelector=unfinished))


def cluster_uid(kube: Reader) -> str:
    """Identifies the cluster by the UID of kube-system. Empty if RBAC forbids reading it."""
    with tolerating(403):
        for namespace in kube.items("/api/v1/namespaces", fieldSelector="metadata.name=kube-system"):
            return str(namespace["metadata"]["uid"])
    return ""


def is_dns_down(kube: Kube) -> bool:
    """Whether the cluster has DNS pods and none of them is ready."""
    pods = list(kube.items("/api/v1/namespaces/kube-system/pods", _Pod, labelSelector="k8s-app=kube-dns"))
    conditions = (condition for pod in pods for condition in pod.status.conditions)
    return bool(pods) and not any(each.type == "Ready" and each.status == "True" for each in conditions)


def is_served_at(kube: Kube, endpoint: str, ca_certificates: str) -> bool | None:
    """Whether this cluster has that endpoint or that CA. None if the endpoint differs and no CA is given."""
    if endpoint.lower() == kube.server.lower().removesuffix(":443"):
        return True
    if not (theirs := _certificates(ca_certificates)):
        return None
    return bool(theirs & _certificates(kube.ca_certificates()) or theirs & _certificates(_published_ca(kube)))


def _published_ca(kube: Kube) -> str:
    """Reads the cluster's own CA. Behind a gateway such as Teleport or Rancher, the kubeconfig has the gateway's."""
    with tolerating(403, 404):
        return str(kube.get("/api/v1/namespaces/kube-system/configmaps/kube-root-ca.crt")["data"]["ca.crt"])
    return ""


def _certificates(pem: str) -> set[str]:
    return {"".join(body.split()) for body in re.findall(r"-----BEGIN CERTIFICATE-----([^-]+)", pem)}
