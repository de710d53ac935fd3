"""Reads and writes whole Kubernetes objects, for the kinds that make up an install."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from .._cluster_autoscaler.install import Install
from .._documents import walk
from .._threads import concurrently
from .client import APPLY_PATCH, Kube, tolerating

Manifest = dict[str, Any]

FIELD_MANAGER = "nodefit"

RBAC_API = "rbac.authorization.k8s.io/v1"
# Each kind with the API versions to try. A kind comes after those that it depends on.
_KINDS = {
    "ServiceAccount": ("v1",),
    "ClusterRole": (RBAC_API,),
    "ClusterRoleBinding": (RBAC_API,),
    "Role": (RBAC_API,),
    "RoleBinding": (RBAC_API,),
    "Secret": ("v1",),
    "ConfigMap": ("v1",),
    "Deployment": ("apps/v1",),
    "PodDisruptionBudget": ("policy/v1", "policy/v1beta1"),
    "VerticalPodAutoscaler": ("autoscaling.k8s.io/v1",),
    "Service": ("v1",),
    "ServiceMonitor": ("monitoring.coreos.com/v1",),
    "PrometheusRule": ("monitoring.coreos.com/v1",),
    "CronJob": ("batch/v1", "batch/v1beta1"),
}
_DEPLOY_KINDS = [kind for kind in _KINDS if kind != "CronJob"]
SCHEDULE_KINDS = [*list(_KINDS)[: list(_KINDS).index("Deployment") + 1], "CronJob"]
# API groups that add-ons define. A cluster may not have them.
_CUSTOM_APIS = ("monitoring.", "autoscaling.")
_SOURCES = {
    **dict.fromkeys(("secret", "secretRef", "secretKeyRef"), "Secret"),
    **dict.fromkeys(("configMap", "configMapRef", "configMapKeyRef"), "ConfigMap"),
    "persistentVolumeClaim": "PersistentVolumeClaim",
}
_SET_BY_SERVER = ("creationTimestamp", "generation", "resourceVersion", "selfLink", "uid")


def title_of(manifest: Manifest) -> str:
    """Identifies an object in any API version, such as `Deployment kube-system/cluster-autoscaler`."""
    metadata = manifest["metadata"]
    return f"{manifest['kind']} {'/'.join(filter(None, (metadata.get('namespace'), metadata['name'])))}"


def path_of(manifest: Manifest) -> str:
    return f"{_list_path(manifest)}/{manifest['metadata']['name']}"


def label_selector(labels: dict[str, str]) -> str:
    return ",".join(map("=".join, labels.items()))


def with_metadata(manifest: Manifest, **fields: Any) -> Manifest:
    return {**manifest, "metadata": {**manifest["metadata"], **fields}}


def without_server_fields(live: Manifest) -> Manifest:
    """A copy of a live object without its status and the metadata that the API server sets."""
    metadata = {key: value for key, value in live["metadata"].items() if key not in _SET_BY_SERVER}
    return {**{key: value for key, value in live.items() if key != "status"}, "metadata": metadata}


def references(install: Install) -> list[Manifest]:
    """The objects that the install's pod refers to, as manifests with only a kind and a name."""
    named = [("ServiceAccount", install.service_account), *_mounted(install.pod_spec)]
    named += [("Secret", each["name"]) for each in install.pod_spec.get("imagePullSecrets") or ()]
    return [
        {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": install.namespace}}
        for kind, name in dict.fromkeys(named)
    ]


def _mounted(pod_spec: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yields the kind and name of each object that a pod's variables and volumes are read from."""
    for key, value in (item for part in walk(pod_spec) for item in part.items()):
        if key in _SOURCES and isinstance(value, dict):
            yield _SOURCES[key], value.get("name") or value.get("secretName") or value.get("claimName") or ""


def apply(kube: Kube, manifest: Manifest, **query: Any) -> Manifest:
    """Applies an object server-side, and takes over any field that someone else has changed."""
    return dict(kube.patch(path_of(manifest), manifest, APPLY_PATCH, fieldManager=FIELD_MANAGER, force="true", **query))


def restore(kube: Kube, earlier: Manifest) -> None:
    """Returns an object to an earlier state, including who manages each field."""
    manifest = without_server_fields(earlier)
    if live := kube.find(path_of(earlier)):
        # Kubernetes's own kinds take an update without a version, so a busy controller cannot make it conflict.
        is_custom = earlier["apiVersion"].startswith(_CUSTOM_APIS)
        version = {"resourceVersion": live["metadata"]["resourceVersion"]} if is_custom else {}
        kube.replace(path_of(earlier), with_metadata(manifest, **version))
    else:
        kube.create(_list_path(earlier), manifest)
    # That write made us an owner of its fields, which the next apply, Helm's or ours, could neither change nor drop.
    if owners := earlier["metadata"].get("managedFields"):
        kube.patch(path_of(earlier), {"metadata": {"managedFields": owners}})


def find_labelled(
    kube: Kube, labels: dict[str, str], namespaces: Iterable[str], kinds: Iterable[str] = _DEPLOY_KINDS
) -> list[Manifest]:
    """Lists the objects that have all the labels, in the given namespaces and at cluster scope."""
    selector = label_selector(labels)

    def find(kind: str, namespace: str) -> list[Manifest]:
        for version in _KINDS[kind]:
            header = {"apiVersion": version, "kind": kind}
            # Whoever may not even list an add-on's kind cannot have made such an object.
            with tolerating(404, *([403] if version.startswith(_CUSTOM_APIS) else [])):
                path = _list_path({**header, "metadata": {"namespace": namespace}})
                return [{**header, **item} for item in kube.items(path, labelSelector=selector)]
        return []

    lists = [(kind, each) for kind in kinds for each in ([""] if kind.startswith("Cluster") else sorted(namespaces))]
    return [manifest for found in concurrently(lambda each: find(*each), lists) for manifest in found]


def _list_path(manifest: Manifest) -> str:
    version, namespace = manifest["apiVersion"], manifest["metadata"].get("namespace")
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{manifest['kind'].lower()}s"
