"""The marks on a trial's node, and the pod that is led to it."""

from __future__ import annotations

from typing import Any

from .._model.well_known import EXCLUDED_LABEL, TRIAL_KEY
from .client import Kube
from .nodes import edit_node

_IMAGE = "registry.k8s.io/pause:3.10"
_EXCLUDED_FOR_A_TRIAL = "nodefit-trial"


def close_node(kube: Kube, node: str, until: float) -> None:
    """Keeps other pods and load balancers off the node."""
    taint = {"key": TRIAL_KEY, "value": f"{until:.0f}", "effect": "NoSchedule"}

    def edit(labels: dict[str, str]) -> dict[str, Any]:
        return {"metadata": {"labels": {EXCLUDED_LABEL: labels.get(EXCLUDED_LABEL, _EXCLUDED_FOR_A_TRIAL)}}}

    edit_node(kube, node, (TRIAL_KEY,), [taint], edit)


def open_node(kube: Kube, node: str) -> None:
    def edit(labels: dict[str, str]) -> dict[str, Any]:
        ours = [TRIAL_KEY] + [EXCLUDED_LABEL] * (labels.get(EXCLUDED_LABEL) == _EXCLUDED_FOR_A_TRIAL)
        return {"metadata": {"labels": dict.fromkeys(ours)}}

    edit_node(kube, node, (TRIAL_KEY,), [], edit)


def admit_pod(kube: Kube, node: str, instance: str) -> None:
    kube.patch(f"/api/v1/nodes/{node}", {"metadata": {"labels": {TRIAL_KEY: instance}}})


def pod_path(namespace: str, instance: str) -> str:
    return f"/api/v1/namespaces/{namespace}/pods/nodefit-trial-{instance}"


def create_pod(kube: Kube, namespace: str, instance: str, taint_keys: list[str], seconds: float) -> None:
    """It fits nowhere until `admit_pod`. It ends by itself, and any autoscaler may evict it."""
    collection, __, name = pod_path(namespace, instance).rpartition("/")
    security = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}, "readOnlyRootFilesystem": True}
    resources = dict.fromkeys(("requests", "limits"), {"cpu": "10m", "memory": "16Mi"})  # noqa: RUF024
    spec = {
        "containers": [{"name": "pause", "image": _IMAGE, "securityContext": security, "resources": resources}],
        "securityContext": {"runAsNonRoot": True, "runAsUser": 65534, "seccompProfile": {"type": "RuntimeDefault"}},
        "nodeSelector": {TRIAL_KEY: instance},
        "tolerations": [{"key": key, "operator": "Exists"} for key in taint_keys],
        "automountServiceAccountToken": False,
        "activeDeadlineSeconds": int(seconds),
        "terminationGracePeriodSeconds": 1,
    }
    annotations = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}
    kube.create(
        collection,
        {"metadata": {"name": name, "labels": {TRIAL_KEY: instance}, "annotations": annotations}, "spec": spec},
    )


def delete_pods(kube: Kube, namespace: str) -> None:
    path = f"/api/v1/namespaces/{namespace}/pods"
    for pod in kube.items(path, labelSelector=TRIAL_KEY):
        kube.delete(f"{path}/{pod['metadata']['name']}", gracePeriodSeconds=0)
