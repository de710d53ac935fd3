"""Finds every Cluster Autoscaler in a cluster, with its pods, their logs and its status."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._cluster_autoscaler.install import Install, installs_in
from .._cluster_autoscaler.status import Status, parse_status
from .._libraries import Raw, msgspec
from .._threads import concurrently
from .._units import MIB
from .client import Kube, KubeError

_LISTS = {
    "Deployment": "/apis/apps/v1/deployments",
    "StatefulSet": "/apis/apps/v1/statefulsets",
    "DaemonSet": "/apis/apps/v1/daemonsets",
    # Static and bare pods are sought only here, because listing every pod of a large cluster takes seconds.
    "Pod": "/api/v1/namespaces/kube-system/pods",
}
_OPERATORS = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}
# By judgement: enough for many loops, and quick to download.
_LOG_LINES, _LOG_BYTES = 20_000, 8 * MIB


def find_installs(kube: Kube) -> list[Install]:
    """Finds every Cluster Autoscaler. It includes those scaled to zero, but not those being deleted."""
    found = concurrently(lambda kind: list(installs_in(_candidates(kube, kind))), _LISTS)
    return [install for installs in found for install in installs]


def read_pods(kube: Kube, install: Install) -> list[dict[str, Any]]:
    """The manifests of the install's pods, newest first."""
    if install.kind == "Pod":
        return [install.workload]
    selector = install.workload["spec"]["selector"]
    terms = [f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()] + [
        _OPERATORS[each["operator"]].format(each["key"], ",".join(each.get("values", ())))
        for each in selector.get("matchExpressions", ())
    ]
    pods = kube.items(f"/api/v1/namespaces/{install.namespace}/pods", labelSelector=",".join(terms))
    return sorted(pods, key=lambda pod: pod["metadata"]["creationTimestamp"], reverse=True)


def read_log(kube: Kube, install: Install, pod: dict[str, Any], previous: bool = False, seconds: int = 0) -> str | None:
    """The end of a pod's autoscaler log, or with `previous` of its last container's. None if it cannot be read."""
    path = f"/api/v1/namespaces/{install.namespace}/pods/{pod['metadata']['name']}/log"
    query = {
        "container": install.container["name"],
        "previous": str(previous).lower(),
        "tailLines": _LOG_LINES,
        "limitBytes": _LOG_BYTES,
        **({"sinceSeconds": seconds} if seconds else {}),
    }
    try:
        return kube.request("GET", path, query=query, retry=False).decode(errors="replace")
    except KubeError:
        return None


def read_status(kube: Kube, install: Install) -> Status | None:
    configmap = kube.find(install.status_path)
    return parse_status(configmap) if configmap else None


def _candidates(kube: Kube, kind: str) -> Iterator[dict[str, Any]]:
    for raw in kube.items(_LISTS[kind], Raw):
        if b"cluster-autoscaler" not in bytes(raw):
            continue
        found = {"apiVersion": "v1" if kind == "Pod" else "apps/v1", "kind": kind, **msgspec.json.decode(raw)}
        metadata = found["metadata"]
        has_workload = kind == "Pod" and any(each["kind"] != "Node" for each in metadata.get("ownerReferences", ()))
        has_ended = found.get("status", {}).get("phase") in ("Succeeded", "Failed")
        if not (has_workload or has_ended or "deletionTimestamp" in metadata):
            yield found
