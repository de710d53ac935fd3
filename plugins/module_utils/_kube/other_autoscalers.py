"""Finds the groups that a live Cluster Autoscaler manages."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from .._cluster_autoscaler.command_line import Flags, is_autoscaler, manages, parse_flags
from .._cluster_autoscaler.status import parse_status
from .._model.pods import PodClass
from .._model.snapshot import Snapshot
from .client import Reader
from .lease import holder_of

_STATUS, _LEASE = "cluster-autoscaler-status", "cluster-autoscaler"


def contested_groups(kube: Reader, snapshot: Snapshot, images: Mapping[PodClass, Collection[str]]) -> set[str]:
    """Goes by its pods' flags and by its status, since it may run outside the cluster or write no status."""
    names = {group.name for group in snapshot.groups}
    command_lines = list(_command_lines(kube, snapshot, images))
    statuses = map(parse_status, kube.items("/api/v1/configmaps", fieldSelector=f"metadata.name={_STATUS}"))
    fresh = [status for status in statuses if status.is_fresh(snapshot.now)]
    reported = {group.name for status in fresh for group in status.groups}
    if command_lines or reported:
        flagged = (
            group for group in snapshot.groups for flags in command_lines if manages(flags, group.name, group.tags)
        )
        return (reported & names) | {group.name for group in flagged}
    leases = kube.items("/apis/coordination.k8s.io/v1/leases", fieldSelector=f"metadata.name={_LEASE}")
    is_alive = fresh or any(holder_of(lease, snapshot.now) for lease in leases)
    return names if is_alive and not any(status.running for status in fresh) else set()


def _command_lines(kube: Reader, snapshot: Snapshot, images: Mapping[PodClass, Collection[str]]) -> Iterator[Flags]:
    suspects = {
        pod_class
        for pod_class, names in images.items()
        if any("autoscaler" in text for text in (*names, pod_class.owner_name))
    }
    pods = (
        {pod.pod_class: pod for pod in snapshot.pods if pod.pod_class in suspects and pod.state == "bound"}
        if suspects
        else {}
    )
    for pod in pods.values():
        manifest = kube.find(f"/api/v1/namespaces/{pod.pod_class.namespace}/pods/{pod.name}")
        for container in manifest["spec"]["containers"] if manifest else ():
            command = [*container.get("command", ()), *container.get("args", ())]
            if is_autoscaler(container["image"], command):
                yield parse_flags(command)
