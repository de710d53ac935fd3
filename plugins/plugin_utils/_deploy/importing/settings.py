"""Reduces an object to what someone chose, without what the API server and the installer added."""

from __future__ import annotations

import re
from typing import Any

from ....module_utils._cluster_autoscaler.versions import split_image
from ....module_utils._kube.objects import Manifest

_BOOKKEEPING = re.compile(
    r"([\w.-]+\.)?(helm\.sh|fluxcd\.io|argoproj\.io|kops\.k8s\.io|nodefit\.io|kapp\.k14s\.io)/.*"
    r"|(kubectl|deployment|addonmanager|applyset)\.kubernetes\.io/(?!default-container).*"
    r"|app\.kubernetes\.io/(name|instance|managed-by|version)|heritage|chart|deprecated\.daemonset\..*"
)
_SERVER_DEFAULTS = {
    **{key: {} for key in ("resources", "securityContext")},
    "apiVersion": "v1",
    "defaultMode": 0o644,
    "divisor": "0",
    "failureThreshold": 3,
    "internalTrafficPolicy": "Cluster",
    "ipFamilyPolicy": "SingleStack",
    "periodSeconds": 10,
    "progressDeadlineSeconds": 600,
    "protocol": "TCP",
    "restartPolicy": "Always",
    "revisionHistoryLimit": 10,
    "schedulerName": "default-scheduler",
    "scheme": "HTTP",
    "sessionAffinity": "None",
    "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}},
    "successThreshold": 1,
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "timeoutSeconds": 1,
    "type": "",
}
_USERS_KEYS = ("labels", "annotations", "matchLabels", "nodeSelector", "volumeAttributes", "options")
# The renderer ties the objects together with these, or other options stand for them.
_NOT_SETTINGS = ("apiVersion", "kind", "status", "rules", "aggregationRule", "roleRef", "subjects", "secrets")
_NOT_IN_SPEC = ("selector", "targetRef", "namespaceSelector", "clusterIPs", "healthCheckNodePort")


def settings_of(manifest: Manifest) -> Manifest:
    """The object's chosen settings. They are the same whether it comes from a file or from the API server."""
    settings: Manifest = _without_defaults({key: each for key, each in manifest.items() if key not in _NOT_SETTINGS})
    settings["metadata"] = _metadata(manifest)
    spec = settings.get("spec", {})
    for key in _NOT_IN_SPEC:
        spec.pop(key, None)
    if manifest["kind"] == "ServiceAccount":
        _drop(settings, automountServiceAccountToken=True)
    if manifest["kind"] == "Service":
        _drop(spec, type="ClusterIP", externalTrafficPolicy="Cluster", allocateLoadBalancerNodePorts=True)
        if spec.get("clusterIP") != "None":
            spec.pop("clusterIP", None)
        if "ipFamilyPolicy" not in spec:
            spec.pop("ipFamilies", None)
        for port in spec.get("ports", ()):
            port.pop("nodePort", None)
            port.setdefault("targetPort", port["port"])
    if manifest["kind"] == "Deployment":
        spec["template"]["metadata"] = _metadata(manifest["spec"]["template"])
        _normalise_pod(spec["template"]["spec"])
    return settings


def _metadata(manifest: Manifest) -> dict[str, Any]:
    metadata = manifest.get("metadata") or {}
    return {
        part: {key: value for key, value in (metadata.get(part) or {}).items() if not _BOOKKEEPING.fullmatch(key)}
        for part in ("labels", "annotations")
    }


def _normalise_pod(pod: dict[str, Any]) -> None:
    pod.pop("serviceAccount", None)
    pod.setdefault("dnsPolicy", "ClusterFirst")
    for container in pod["containers"] + pod.get("initContainers", []):
        image = container.get("image", "")
        is_latest = split_image(image)[1] in ("", "latest") and "@" not in image
        _drop(container, imagePullPolicy="Always" if is_latest else "IfNotPresent")
        for port in container.get("ports", ()) if pod.get("hostNetwork") else ():
            _drop(port, hostPort=port.get("containerPort"))
        if "env" in container:  # of two with one name, the last counts
            variables = (each if "valueFrom" in each else {"value": ""} | each for each in container["env"])
            container["env"] = list({each["name"]: {"name": each["name"]} | each for each in variables}.values())


def _without_defaults(value: Any, key: str = "") -> Any:
    if isinstance(value, list):
        return [_without_defaults(each, key) for each in value]
    if not isinstance(value, dict):
        return value
    defaults = {} if key in _USERS_KEYS else _SERVER_DEFAULTS
    if key == "initContainers":  # here, Always makes a sidecar
        defaults = defaults | {"restartPolicy": None}
    kept = {name: _without_defaults(each, name) for name, each in value.items()}
    return {name: each for name, each in kept.items() if each not in (None, [], defaults.get(name))}


def _drop(mapping: dict[str, Any], **defaults: Any) -> None:
    for key, default in defaults.items():
        if mapping.get(key) == default:
            mapping.pop(key, None)
