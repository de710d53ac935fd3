"""Imports the resources, placement and volumes of an existing install's pod."""

from __future__ import annotations

from typing import Any

from ....module_utils._cluster_autoscaler import marks
from ....module_utils._cluster_autoscaler.command_line import Flags
from ....module_utils._documents import walk
from ....module_utils._units import format_quantity, parse_quantity
from ..._render.manifests import CONTROL_PLANE_AFFINITY
from .imported import Imported
from .source import Source


def import_pod(source: Source, flags: Flags, imported: Imported) -> None:
    """Imports the options that each replace a whole field of the pod."""
    pod = source.pod
    on_control_plane = source.is_ours and pod.get("affinity") == CONTROL_PLANE_AFFINITY
    pod_labels = source.template["metadata"]["labels"]
    _import_resources(source, imported)
    imported.set(
        replicas=source.install.replicas,
        image_pull_secrets=[each["name"] for each in pod.get("imagePullSecrets", ())],
        control_plane=on_control_plane,
        affinity=None if on_control_plane else pod.get("affinity"),
        priority_class=pod.get("priorityClassName"),
        host_network=pod.get("hostNetwork"),
        labels=dict(
            each for each in source.settings["Deployment"]["metadata"]["labels"].items() if each in pod_labels.items()
        ),
    )
    # nodefit's own user and read-only root are known to suit only the autoscaler by itself.
    has_other_containers = len(pod["containers"]) > 1 or "initContainers" in pod
    if has_other_containers or any("hostPath" in each for each in pod.get("volumes", ())):
        pod.setdefault("securityContext", None)
    if flags.keys() & {"log-file", "log-dir"} or flags.get("logtostderr") == ["false"]:
        source.container.setdefault("securityContext", None)


def import_additions(source: Source, env: dict[str, str], rendered: dict[str, Any], imported: Imported) -> None:
    """Imports the options that add to what nodefit renders. `rendered` is the pod template without them."""
    pod, container = rendered["spec"], rendered["spec"]["containers"][0]
    ours = {each["name"]: each.get("value") for each in container.get("env", ())}
    ours["ARM_CLIENT_SECRET"] = imported.options.get("azure_client_secret")
    volumes = {each["name"] for each in pod.get("volumes", ())}
    imported.set(
        node_selector=_additions(source.pod.get("nodeSelector", {}), pod["nodeSelector"]),
        tolerations=[each for each in source.pod.get("tolerations", ()) if each not in pod["tolerations"]],
        pod_annotations=_additions(source.template["metadata"]["annotations"], rendered["metadata"]["annotations"]),
        extra_env=_additions(env, ours),
        extra_volumes=[each for each in source.pod.get("volumes", ()) if each["name"] not in volumes],
        extra_volume_mounts=[each for each in source.container.get("volumeMounts", ()) if each["name"] not in volumes],
    )


def update_label_selectors(source: Source, name: str) -> None:
    """Points the pod's affinity and spread selectors at the labels that nodefit will give it."""
    old = source.install.pod_metadata.get("labels") or {}
    new = {**marks.LABELS, "app.kubernetes.io/instance": name}
    renamed = {(key, old[key]): value for key, value in new.items() if key in old}
    for selector in [each["labelSelector"] for each in walk(source.pod) if "labelSelector" in each]:
        for key, value in selector.get("matchLabels", {}).items():
            selector["matchLabels"][key] = renamed.get((key, value), value)
        for term in selector.get("matchExpressions", ()):
            if "values" in term:
                term["values"] = [renamed.get((term["key"], value), value) for value in term["values"]]


def _import_resources(source: Source, imported: Imported) -> None:
    resources = source.container.get("resources", {})
    requests, limits = resources.get("requests", {}), resources.get("limits", {})
    memory, cpu = limits.get("memory", requests.get("memory")), requests.get("cpu", limits.get("cpu"))
    imported.set(memory=memory and str(memory), cpu=None if cpu is None else str(cpu))
    for amounts in (requests, limits):
        for name in amounts.keys() & {"cpu", "memory"}:
            amounts[name] = format_quantity(name, parse_quantity(name, str(amounts[name])))
    if "memory" in requests and "memory" not in limits and not source.is_ours:  # a request says nothing of the peak
        resources["limits"] = limits | {"memory": None}


def _additions(theirs: dict[str, Any], ours: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in theirs.items() if ours.get(key) != value}
