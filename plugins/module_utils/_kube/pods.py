"""Reads pods, working out each distinct shape only once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any

from .._errors import NodefitError
from .._libraries import Raw, field, msgspec
from .._model.pods import Pod, PodClass
from .._units import parse_duration
from . import pod_requests, pod_specs, protobuf
from .client import Kube, page_decoder
from .pod_requests import ContainerStatus
from .pod_specs import Affinity, PodSpec
from .wire import Wire, seconds

_AUTOSCALER = "cluster-autoscaler.kubernetes.io/"
_DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
_MIRROR = "kubernetes.io/config.mirror"
_ANNOTATIONS = (_AUTOSCALER, _DO_NOT_DISRUPT, _MIRROR)
_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"
# Binding a pod records no field manager. So if the controller manager owns nodeName, it took it from the template.
_NODE_NAME, _CONTROLLER_MANAGERS = b'"f:nodeName"', ("kube-controller-manager", "k3s")


class _Annotations(Wire):
    safe_to_evict: str = field(default="", name=_AUTOSCALER + "safe-to-evict")
    evictable_volumes: str = field(default="", name=_AUTOSCALER + "safe-to-evict-local-volumes")
    daemon: str = field(default="", name=_AUTOSCALER + "daemonset-pod")
    evict_daemon: str = field(default="", name=_AUTOSCALER + "enable-ds-eviction")
    scale_up_delay: str = field(default="", name=_AUTOSCALER + "pod-scale-up-delay")
    do_not_disrupt: str = field(default="", name=_DO_NOT_DISRUPT)
    mirror: str | None = field(default=None, name=_MIRROR)


class Owner(Wire):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    controller: bool = False


class PodMetadata(Wire):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    annotations: _Annotations | None = None
    owner_references: tuple[Owner, ...] = ()
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None


class _Condition(Wire):
    type: str = ""
    status: str = ""
    reason: str = ""


class _Status(Wire):
    conditions: tuple[_Condition, ...] = ()
    nominated_node_name: str = ""
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()

    @property
    def is_resize_infeasible(self) -> bool:
        return any(each.reason == "Infeasible" for each in self.conditions)


class _ManagedFields(Wire):
    manager: str = ""
    fields_v1: Raw = field(default_factory=Raw)


class _ManagedMetadata(Wire):
    uid: str = ""
    managed_fields: tuple[_ManagedFields, ...] = ()


class _ManagedPod(Wire):
    metadata: _ManagedMetadata


class WirePod(Wire):
    metadata: PodMetadata
    spec: PodSpec
    status: _Status = field(default_factory=_Status)


class PodReader:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._shapes: dict[bytes, PodClass] = {}
        self._firsts: dict[bytes, Pod] = {}
        self._encode = msgspec.msgpack.Encoder().encode
        self.images: dict[PodClass, list[str]] = {}

    @cached_property
    def _minor(self) -> int:
        return self._kube.minor

    def read(self, node: str = "") -> list[Pod]:
        fields = _UNFINISHED + (f",spec.nodeName={node}" if node else "")
        accept = f"{protobuf.MEDIA_TYPE}, application/json"
        return list(self._kube.paged("/api/v1/pods", self._page, accept, fieldSelector=fields))

    def _page(self, content: bytes) -> tuple[Iterable[Pod], str]:
        if content.startswith(protobuf.MAGIC):
            page = protobuf.parse_pod_list(content)
            pods, token = list(map(self._replica, page.items)), page.metadata.token
        else:
            wires, token = page_decoder(WirePod)(content)
            pods = list(map(self._pod, wires))
        if pinned := _pinned(content):
            for pod in pods:
                pod.pinned = pod.uid in pinned
        return pods, token

    def _replica(self, message: Any) -> Pod:
        """The hot path of a pass. With what differs between replicas blanked, only the first of them is worked out."""
        metadata, spec = message.metadata, message.spec
        name, uid, version, node = metadata.name, metadata.uid, metadata.resourceVersion, spec.nodeName
        created, deleted = metadata.creationTimestamp.seconds, metadata.deletionTimestamp.seconds
        for key in ("name", "uid", "resourceVersion", "creationTimestamp", "deletionTimestamp"):
            metadata.ClearField(key)
        for entry in metadata.annotations:
            if not entry.key.startswith(_ANNOTATIONS):
                entry.Clear()
        for volume in spec.volumes:
            if volume.source.HasField("projected"):
                volume.name = ""
            elif volume.source.HasField("ephemeral"):  # its claim is named after the pod
                metadata.name = name
        if node:
            spec.nodeName = "any"
            if spec.HasField("affinity") and any(owner.kind == "DaemonSet" for owner in metadata.ownerReferences):
                spec.affinity.ClearField("nodeAffinity")
        first = self._firsts.get(blanked := message.SerializeToString())
        if first is None:
            first = self._firsts[blanked] = self._pod(msgspec.convert(protobuf.as_json(message), WirePod))
        queued = _queued(node, version)
        return Pod(name, first.pod_class, uid, created, node or first.node, first.state, deleted, queued, first.ready)

    def _pod(self, wire: WirePod) -> Pod:
        """What is left of it, without what differs between replicas, names its shape."""
        metadata, spec, status = wire.metadata, wire.spec, wire.status
        node, spec.node_name = spec.node_name, ""
        spec.volumes = [volume for volume in spec.volumes if not volume.projected]
        if node and spec.affinity and metadata.owner_references and metadata.owner_references[0].kind == "DaemonSet":
            spec.affinity.node_affinity = None
        key = self._encode(
            (
                spec,
                metadata.namespace,
                metadata.labels,
                metadata.annotations,
                metadata.owner_references,
                status.container_statuses,
                status.init_container_statuses,
                status.is_resize_infeasible,
                spec.volumes and any(volume.ephemeral for volume in spec.volumes) and metadata.name,
            )
        )
        pod_class = self._shapes.get(key)
        if pod_class is None:
            pod_class = self._shapes[key] = shape_of(wire, self._minor)
            self.images[pod_class] = [container.image for container in spec.containers]
        return Pod(
            metadata.name,
            pod_class,
            metadata.uid,
            seconds(metadata.creation_timestamp),
            node or status.nominated_node_name,
            "bound" if node else _unbound_state(wire),
            seconds(metadata.deletion_timestamp),
            _queued(node, metadata.resource_version),
            any(each.type == "Ready" and each.status == "True" for each in status.conditions),
        )


def shape_of(wire: WirePod, minor: int) -> PodClass:
    """`minor` is the cluster's version, since the scheduler's rules have changed over time."""
    metadata, spec = wire.metadata, wire.spec
    namespace, affinity = metadata.namespace, spec.affinity or Affinity()
    owner = next((each for each in metadata.owner_references if each.controller), Owner())
    group = owner.api_version.rpartition("/")[0]
    # A custom controller may call itself a Job or a StatefulSet.
    kind = owner.kind if group in ("", "apps", "batch", "extensions") else f"{owner.kind}.{group}"
    statuses = (*wire.status.container_statuses, *wire.status.init_container_statuses)
    own_claims = tuple(f"{namespace}/{metadata.name}-{each.name}" for each in spec.volumes if each.ephemeral)
    claims = (f"{namespace}/{source.claim_name}" for each in spec.volumes if (source := each.persistent_volume_claim))
    requests = pod_requests.requests(spec, statuses, wire.status.is_resize_infeasible)
    return PodClass(
        namespace=namespace,
        requests=requests,
        not_overcommitted=pod_requests.not_overcommitted(spec, requests, minor),
        labels=metadata.labels,
        priority=spec.priority,
        preempts=spec.preemption_policy != "Never",
        node_terms=pod_specs.node_terms(spec),
        tolerations=spec.tolerations,
        host_ports=pod_specs.host_ports(spec, minor),
        affinity=tuple(pod_specs.pod_terms(affinity.pod_affinity, namespace, minor)),
        anti_affinity=tuple(pod_specs.pod_terms(affinity.pod_anti_affinity, namespace, minor)),
        spread=tuple(pod_specs.spreads(spec, namespace, metadata.labels, minor)),
        claims=tuple(dict.fromkeys((*claims, *own_claims))),
        own_claims=own_claims,
        unmodelled=pod_specs.unmodelled(spec),
        custom_scheduler="" if spec.scheduler_name == "default-scheduler" else spec.scheduler_name,
        runs_to_completion=spec.restart_policy in ("Never", "OnFailure"),
        owner_kind=kind,
        owner_name=owner.name,
        **_wishes(metadata.annotations or _Annotations(), spec, kind),
    )


def _wishes(annotations: _Annotations, spec: PodSpec, owner_kind: str) -> dict[str, Any]:
    """What the pod's annotations say about moving it. A protection counts in any letter case."""
    daemon = owner_kind in ("DaemonSet", "Node") or annotations.daemon == "true" or annotations.mirror is not None
    protected_by = ""
    if annotations.do_not_disrupt.lower() not in ("", "false"):
        protected_by = f"{_DO_NOT_DISRUPT}={annotations.do_not_disrupt}"
    elif not daemon and annotations.safe_to_evict.strip().lower() in ("false", "on-completion"):
        protected_by = f"{_AUTOSCALER}safe-to-evict={annotations.safe_to_evict}"
    evictable = {name.strip() for name in annotations.evictable_volumes.split(",")}
    delay = 0.0
    with suppress(NodefitError):  # one pod's typo must not stop a pass
        delay = parse_duration(annotations.scale_up_delay) if annotations.scale_up_delay else 0
    return {
        "daemon": daemon,
        "evicted": not daemon or annotations.evict_daemon == "true",
        "safe_to_evict": annotations.safe_to_evict == "true",
        "protected_by": protected_by,
        "local_volumes": tuple(each.name for each in spec.volumes if each.is_local and each.name not in evictable),
        "scale_up_delay": delay,
    }


def _pinned(content: bytes) -> set[str]:
    """The UIDs of a page's pods whose templates name a node. Most pages need no decoding to show none."""
    if _NODE_NAME not in content or not any(name.encode() in content for name in _CONTROLLER_MANAGERS):
        return set()
    entries = protobuf.managed_fields(content) if content.startswith(protobuf.MAGIC) else _managed_fields(content)
    return {
        uid for uid, manager, fields in entries if manager.startswith(_CONTROLLER_MANAGERS) and _NODE_NAME in fields
    }


def _managed_fields(content: bytes) -> Iterator[tuple[str, str, bytes]]:
    for pod in page_decoder(_ManagedPod)(content)[0]:
        yield from ((pod.metadata.uid, each.manager, bytes(each.fields_v1)) for each in pod.metadata.managed_fields)


def _queued(node: str, resource_version: str) -> int:
    return int(resource_version) if not node and resource_version.isdecimal() else 0


def _unbound_state(wire: WirePod) -> Any:
    if wire.spec.scheduling_gates:
        return "gated"
    if wire.status.nominated_node_name:
        return "nominated"
    return "unschedulable" if any(each.reason == "Unschedulable" for each in wire.status.conditions) else "untried"
