"""Keeps a pass off the groups that a live Cluster Autoscaler manages."""

from __future__ import annotations

from collections.abc import Iterator

from ..._catalog.command_line import Flags, is_autoscaler, manages, parse_flags
from ..._catalog.status import parse_status
from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._kube.lease import holder_of
from ..._kube.pods import PodReader
from ..._scaling.model.snapshot import Snapshot

_STATUS, _LEASE = "cluster-autoscaler-status", "cluster-autoscaler"


def refuse_contested(kube: Kube, snapshot: Snapshot, reader: PodReader) -> None:
    """Takes those groups out of the snapshot, and fails if none is left."""
    contested = _contested(kube, snapshot, reader)
    if not contested:
        return
    message = (
        f"A live Cluster Autoscaler manages {', '.join(sorted(contested))}, and two autoscalers would fight. "
        "Remove it, scale it to zero, or give each its own groups."
    )
    snapshot.groups = [group for group in snapshot.groups if group.name not in contested]
    if not snapshot.groups:
        raise NodefitError(message)
    snapshot.warnings.append(message)


def _contested(kube: Kube, snapshot: Snapshot, reader: PodReader) -> set[str]:
    """By its pods' flags and by its status, since it may run outside the cluster or write no status."""
    names = {group.name for group in snapshot.groups}
    command_lines = list(_command_lines(kube, snapshot, reader))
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


def _command_lines(kube: Kube, snapshot: Snapshot, reader: PodReader) -> Iterator[Flags]:
    suspects = {
        shape
        for shape, images in reader.images.items()
        if any("autoscaler" in text for text in (*images, shape.owner_name))
    }
    pods = (
        {pod.shape: pod for pod in snapshot.pods if pod.shape in suspects and pod.state == "bound"} if suspects else {}
    )
    for pod in pods.values():
        manifest = kube.find(f"/api/v1/namespaces/{pod.shape.namespace}/pods/{pod.name}")
        for container in manifest["spec"]["containers"] if manifest else ():
            command = [*container.get("command", ()), *container.get("args", ())]
            if is_autoscaler(container["image"], command):
                yield parse_flags(command)
