"""Reads the settings of an installed Cluster Autoscaler from its workload's manifest."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .command_line import Flags, is_autoscaler, parse_flags, value_of
from .versions import Version, image_version

MANAGED_BY = "app.kubernetes.io/managed-by"
PRIORITY_CONFIGMAP = "cluster-autoscaler-priority-expander"
WORKLOAD_KINDS = ("Deployment", "StatefulSet", "DaemonSet", "Pod")


@dataclass(frozen=True)
class Install:
    """One Cluster Autoscaler container with its workload. The manifests may hold secrets: keep them out of results."""

    workload: dict[str, Any] = field(repr=False)
    pod_spec: dict[str, Any] = field(repr=False)
    container: dict[str, Any] = field(repr=False)

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"

    @property
    def kind(self) -> str:
        return str(self.workload["kind"])

    @property
    def metadata(self) -> dict[str, Any]:
        return self.workload.get("metadata") or {}

    @property
    def pod_metadata(self) -> dict[str, Any]:
        return self.metadata if self.kind == "Pod" else self.workload["spec"]["template"].get("metadata") or {}

    @property
    def name(self) -> str:
        return str(self.metadata.get("name", ""))

    @property
    def namespace(self) -> str:
        return str(self.metadata.get("namespace") or "default")

    @property
    def replicas(self) -> int:
        return int(self.workload["spec"].get("replicas", 1))

    @property
    def service_account(self) -> str:
        return str(self.pod_spec.get("serviceAccountName") or self.pod_spec.get("serviceAccount") or "default")

    @property
    def image(self) -> str:
        return str(self.container.get("image", ""))

    @property
    def version(self) -> Version | None:
        return image_version(self.image)

    @property
    def env(self) -> dict[str, str]:
        """The environment variables that have literal values."""
        return {each["name"]: str(each["value"]) for each in self.container.get("env") or () if "value" in each}

    @property
    def namespace_variables(self) -> dict[str, str]:
        """The variables that the downward API sets to the pod's namespace."""
        fields = {
            each["name"]: (each.get("valueFrom") or {}).get("fieldRef") for each in self.container.get("env") or ()
        }
        return {name: self.namespace for name, at in fields.items() if at and at["fieldPath"] == "metadata.namespace"}

    @property
    def flags(self) -> Flags:
        """The container's flags. $(NAME) is expanded as the kubelet would, if the manifest gives its value."""
        env = self.env | self.namespace_variables
        words = _argv(self.container)
        return parse_flags([re.sub(r"\$\$|\$\((\w+)\)", lambda at: _expand(at, env), word) for word in words])

    @property
    def unknown_arguments(self) -> list[str]:
        """The variables that stand for whole arguments, as in a shell's line. They may hold more flags."""
        names = re.findall(r"""(?:^|\s)["']?\$[{(]?([A-Za-z_]\w*)""", " ".join(_argv(self.container)))
        return [name for name in names if name not in self.namespace_variables]

    @property
    def status_namespace(self) -> str:
        """The namespace of its Lease and ConfigMaps, which may differ from the pod's."""
        return value_of(self.flags, "namespace")

    @property
    def status_path(self) -> str:
        return f"/api/v1/namespaces/{self.status_namespace}/configmaps/{value_of(self.flags, 'status-config-map-name')}"

    @property
    def installer(self) -> str:
        """What installed it: nodefit, Helm, kOps or manifest."""
        labels = self.metadata.get("labels") or {}
        manager = str(labels.get(MANAGED_BY) or labels.get("heritage")).lower()
        if manager == "kops" or "addon.kops.k8s.io/name" in labels:
            return "kOps"
        return {"nodefit": "nodefit", "helm": "Helm", "tiller": "Helm"}.get(manager, "manifest")


def installs_in(objects: Iterable[dict[str, Any]]) -> Iterator[Install]:
    for each in objects:
        if each.get("kind") in WORKLOAD_KINDS:
            pod = each if each["kind"] == "Pod" else (each.get("spec") or {}).get("template") or {}
            spec = pod.get("spec") or {}
            for container in spec.get("containers") or ():
                if is_autoscaler(str(container.get("image", "")), _argv(container)):
                    yield Install(each, spec, container)


def _argv(container: dict[str, Any]) -> list[str]:
    return [str(word) for key in ("command", "args") for word in container.get(key) or ()]


def _expand(reference: re.Match[str], env: dict[str, str]) -> str:
    return env.get(reference[1], reference[0]) if reference[1] else "$"
