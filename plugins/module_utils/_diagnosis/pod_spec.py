"""What the autoscaler's pod template shows, before or after it is applied."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import NamedTuple

from .._cluster_autoscaler.command_line import is_on, value_of
from .._cluster_autoscaler.install import Install
from .._cluster_autoscaler.sizing import cpu_for, memory_for, memory_needed
from .._model.well_known import CONTROL_PLANE_LABELS
from .._units import format_quantity, parse_quantity
from .commands import change, patch_container, patch_pod
from .findings import Finding, finding

MANY_FINISHED = 1000
_CERTIFICATE_PATHS = ("/etc/ssl/", "/etc/pki/tls", "/etc/pki/ca-trust", "/usr/share/ca-certificates")


class ClusterSize(NamedTuple):
    """What the autoscaler's needs depend on. `pods` counts every phase."""

    nodes: int = 1
    pods: int = 0
    finished: int = 0

    def __str__(self) -> str:
        return f"The cluster has {self.nodes} nodes and {self.pods} pods, of which {self.finished} have finished."


def limits(install: Install, size: ClusterSize) -> Iterator[Finding]:
    given = (install.container.get("resources") or {}).get("limits") or {}
    memory, cpu = (parse_quantity(name, str(given.get(name, 0))) for name in ("memory", "cpu"))
    counted = [str(size)] if size.pods else []
    if 0 < memory < memory_needed(size.nodes, size.pods):
        evidence = [f"{install} has a memory limit of {given['memory']}.", *counted]
        yield finding("memory-too-low", evidence, fix=more_memory(install, size))
    # Leases are reported lost at 100m from about 200 nodes, however few their pods.
    if 0 < cpu < max(cpu_for(memory_for(size.nodes, size.pods)), min(size.nodes, 1000)):
        evidence = [f"{install} has a CPU limit of {given['cpu']}.", *counted]
        fix = f"Remove the CPU limit. {patch_container(install, resources={'limits': {'cpu': None}})}"
        yield finding("cpu-too-low", evidence, fix=fix)


def more_memory(install: Install, size: ClusterSize) -> str:
    """The fix for a low memory limit: what the cluster needs, and at least twice the present limit."""
    limit = ((install.container.get("resources") or {}).get("limits") or {}).get("memory", 0)
    amount = max(memory_for(size.nodes, size.pods), 2 * parse_quantity("memory", str(limit)))
    setting = f"memory={format_quantity('memory', amount)}"
    container = str(install.container.get("name"))
    return change(install, "set resources", "-c", container, f"--requests={setting}", f"--limits={setting}")


def finished_pods(size: ClusterSize) -> Iterator[Finding]:
    if size.finished >= MANY_FINISHED:
        summary = f"{size.finished} finished pods slow the autoscaler and fill its memory."
        yield finding("finished-pods", [str(size)], summary)


def host_certificates(install: Install) -> Iterator[Finding]:
    mounted = {mount["name"] for mount in install.container.get("volumeMounts") or ()}
    paths = {
        each["name"]: (each.get("hostPath") or {}).get("path", "") for each in install.pod_spec.get("volumes") or ()
    }
    for name, path in paths.items():
        if name in mounted and path.startswith(_CERTIFICATE_PATHS):
            fix = f"Remove the volume `{name}` and its mount from {install}. The image has its own certificates."
            yield finding("host-certificates", [f"{install} mounts {path} from the host."], fix=fix)


def dns_policy(install: Install, dns_is_down: bool = False) -> Iterator[Finding]:
    """Finds a pod that needs cluster DNS, although it can outlive the nodes that DNS runs on."""
    spec = install.pod_spec
    policy = spec.get("dnsPolicy") or "ClusterFirst"
    if policy != "ClusterFirstWithHostNet" and (policy != "ClusterFirst" or spec.get("hostNetwork")):
        return
    affinity = ((spec.get("affinity") or {}).get("nodeAffinity") or {}).get(
        "requiredDuringSchedulingIgnoredDuringExecution"
    )
    placement = json.dumps([spec.get("nodeSelector"), affinity], default=str)
    labels = (*CONTROL_PLANE_LABELS, '"kubernetes.io/role": "master"')
    on_control_plane = any(label in placement for label in labels) and "DoesNotExist" not in placement
    if dns_is_down or on_control_plane:
        why = "no cluster DNS pod is ready" if dns_is_down else "it runs on the control plane"
        evidence = [f"{install} has dnsPolicy {policy}, and {why}."]
        yield finding("dns-policy", evidence, fix=patch_pod(install, dnsPolicy="Default"))


def election(install: Install) -> Iterator[Finding]:
    if is_on(install.flags, "leader-elect") or "$" in value_of(install.flags, "leader-elect"):
        return
    strategy = install.workload["spec"].get("strategy") or {}
    surge = (strategy.get("rollingUpdate") or {}).get("maxSurge")
    if install.replicas > 1:
        evidence = f"{install} has {install.replicas} replicas and --leader-elect=false."
        yield finding("election-off", [evidence], severity="critical")
    elif install.kind == "Deployment" and strategy.get("type") != "Recreate" and surge not in (0, "0%"):
        yield finding("election-off", [f"{install} has --leader-elect=false and the strategy RollingUpdate."])
