"""Finds a live Cluster Autoscaler, with the groups that it manages and its settings."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from .._cluster_autoscaler.command_line import manages
from .._cluster_autoscaler.flags import expanders
from .._cluster_autoscaler.install import PRIORITY_CONFIGMAP, Install, installs_in
from .._cluster_autoscaler.status import parse_status
from .._cluster_autoscaler.translation import translate
from .._model.groups import NodeGroup
from .._model.pods import PodClass
from .._model.snapshot import Inheritance, Snapshot
from .client import Reader, tolerating
from .lease import holder_of

_STATUS, _LEASE = "cluster-autoscaler-status", "cluster-autoscaler"


def contested_groups(kube: Reader, snapshot: Snapshot, images: Mapping[PodClass, Collection[str]]) -> set[str]:
    """Goes by its pods' flags and by its status, since it may run outside the cluster or write no status."""
    names = {group.name for group in snapshot.groups}
    command_lines = [install.flags for install in running_installs(kube, snapshot, images)]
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


def read_inheritance(kube: Reader, install: Install, groups: Sequence[NodeGroup]) -> Inheritance | None:
    """None if it manages none of the groups."""
    flags, priorities = install.flags, None
    if not (own := [group.name for group in groups if manages(flags, group.name, group.tags, install.version)]):
        return None
    if "priority" in expanders(flags):
        with tolerating(403):
            found = kube.find(f"/api/v1/namespaces/{install.status_namespace}/configmaps/{PRIORITY_CONFIGMAP}")
            priorities = (found or {}).get("data", {}).get("priorities")
    found = translate(flags, priorities, own)
    unread = [f"The flags in ${name}, if it has any, are not read." for name in install.unknown_arguments]
    return Inheritance(({"groups": own} if len(own) < len(groups) else {}) | found.options, found.left_out + unread)


def running_installs(kube: Reader, snapshot: Snapshot, images: Mapping[PodClass, Collection[str]]) -> Iterator[Install]:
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
        yield from installs_in([manifest | {"kind": "Pod"}] if manifest else [])
