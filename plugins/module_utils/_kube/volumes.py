"""Reads claims, volumes and storage classes, as what each claim asks of a node."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from .._libraries import field
from .._scaling.labels import (
    ANYWHERE,
    BETA_REGION,
    BETA_ZONE,
    NODE_NAME,
    REGION,
    ZONE,
    Alternatives,
    Requirement,
    matches,
)
from .._scaling.pods import Volume
from .._units import parse_quantity
from .client import Kube
from .wire import LabelSelector, Metadata, NodeSelector, Wire, selector

_STORAGE = "/apis/storage.k8s.io/v1"
_EBS_DRIVER = "ebs.csi.aws.com"
_NO_PROVISIONER = "kubernetes.io/no-provisioner"
_SUCCESSORS = {BETA_ZONE: ZONE, BETA_REGION: REGION}
_TOPOLOGY_LABELS = (*_SUCCESSORS, *_SUCCESSORS.values())


class _Required(Wire):
    required: NodeSelector | None = None


class _Csi(Wire):
    driver: str = ""


class _Requests(Wire):
    requests: dict[str, str] = field(default_factory=dict)


class _Spec(Wire):
    """Of a claim, a volume or a driver."""

    access_modes: tuple[str, ...] = ()
    storage_class_name: str = ""
    volume_mode: str = "Filesystem"
    volume_name: str = ""
    selector: LabelSelector | None = None
    resources: _Requests = field(default_factory=_Requests)
    capacity: dict[str, str] = field(default_factory=dict)
    claim_ref: _Csi | None = None
    node_affinity: _Required = field(default_factory=_Required)
    csi: _Csi | None = None
    aws_elastic_block_store: _Csi | None = None
    storage_capacity: bool = False


class _Object(Wire):
    metadata: Metadata
    spec: _Spec


class _Topology(Wire):
    key: str
    values: tuple[str, ...] = ()


class _TopologyTerm(Wire):
    match_label_expressions: tuple[_Topology, ...] = ()


class _StorageClass(Wire):
    metadata: Metadata
    provisioner: str = ""
    volume_binding_mode: str = "Immediate"
    allowed_topologies: tuple[_TopologyTerm, ...] = ()


class _Count(Wire):
    count: int | None = None


class _NodeDriver(Wire):
    name: str
    allocatable: _Count | None = None


class _NodeDrivers(Wire):
    drivers: list[_NodeDriver] | None = None


class _CsiNode(Wire):
    metadata: Metadata
    spec: _NodeDrivers


def read_attach_limits(kube: Kube) -> dict[str, dict[str, int]]:
    """By node and driver."""
    return {
        node.metadata.name: {
            driver.name: driver.allocatable.count
            for driver in node.spec.drivers or ()
            if driver.allocatable and driver.allocatable.count is not None
        }
        for node in kube.items(f"{_STORAGE}/csinodes", _CsiNode)
    }


def read_volumes(kube: Kube, wanted: Iterable[str]) -> dict[str, Volume]:
    """For these claims, each named NAMESPACE/NAME."""
    volumes = dict.fromkeys(sorted(wanted), Volume(problem="does not exist"))
    if not volumes:
        return {}
    claims = list(kube.items("/api/v1/persistentvolumeclaims", _Object))
    storage = _Storage(kube)
    for claim in claims:
        if (key := f"{claim.metadata.namespace}/{claim.metadata.name}") in volumes:
            volumes[key] = storage.volume(claim)
    return volumes


class _Storage:
    def __init__(self, kube: Kube) -> None:
        self._volumes = {each.metadata.name: each for each in kube.items("/api/v1/persistentvolumes", _Object)}
        self._classes = {each.metadata.name: each for each in kube.items(f"{_STORAGE}/storageclasses", _StorageClass)}
        drivers = kube.items(f"{_STORAGE}/csidrivers", _Object) if kube.minor >= 21 else ()
        self._capacity_aware = {each.metadata.name for each in drivers if each.spec.storage_capacity}
        self._unclaimed = defaultdict(list)
        for volume in self._volumes.values():
            if not volume.spec.claim_ref and not volume.metadata.deletion_timestamp:
                self._unclaimed[volume.spec.storage_class_name].append(volume)

    def volume(self, claim: _Object) -> Volume:
        exclusive = "ReadWriteOncePod" in claim.spec.access_modes
        if claim.metadata.deletion_timestamp:
            return Volume(problem="is being deleted")
        if not claim.spec.volume_name:
            return self._unbound(claim, exclusive)
        bound = self._volumes.get(claim.spec.volume_name)
        if not bound or "pv.kubernetes.io/bind-completed" not in claim.metadata.annotations:
            return Volume(problem=f"is not bound to its volume {claim.spec.volume_name}")
        driver = bound.spec.csi.driver if bound.spec.csi else _EBS_DRIVER if bound.spec.aws_elastic_block_store else ""
        return Volume((_affinity(bound), *_zone_terms(bound.metadata.labels)), driver, exclusive)

    def _unbound(self, claim: _Object, exclusive: bool) -> Volume:
        storage_class = self._classes.get(claim.spec.storage_class_name)
        if not storage_class or storage_class.volume_binding_mode != "WaitForFirstConsumer":
            return Volume(problem="is not bound yet, and waits for a volume rather than a node")
        provisioner = storage_class.provisioner
        if provisioner in self._capacity_aware:
            return Volume(problem=f"depends on the storage capacity of {provisioner}, which is not modelled")
        places = [
            term
            for each in self._unclaimed[claim.spec.storage_class_name]
            if _suits(each, claim)
            for term in _affinity(each)
        ]
        if provisioner != _NO_PROVISIONER:
            places += [
                tuple(Requirement(each.key, "In", each.values) for each in term.match_label_expressions)
                for term in storage_class.allowed_topologies
            ] or ANYWHERE
        if not places:
            return Volume(problem="matches no free volume, and its class provisions none")
        node = claim.metadata.annotations.get("volume.kubernetes.io/selected-node")
        pinned = ((Requirement(NODE_NAME, "In", (node,)),),) if node else ANYWHERE
        driver = {_NO_PROVISIONER: "", "kubernetes.io/aws-ebs": _EBS_DRIVER}.get(provisioner, provisioner)
        return Volume((tuple(places), pinned), driver, exclusive)


def _affinity(volume: _Object) -> Alternatives:
    required = volume.spec.node_affinity.required
    return required.alternatives() if required else ANYWHERE


def _zone_terms(labels: dict[str, str]) -> Iterator[Alternatives]:
    """A node passes if it has the volume's value, under the label or its successor, or no topology label at all."""
    unlabelled = tuple(Requirement(key, "DoesNotExist") for key in _TOPOLOGY_LABELS)
    for key in _TOPOLOGY_LABELS:
        if key in labels:
            values = tuple(labels[key].split("__"))
            successor = (Requirement(key, "DoesNotExist"), Requirement(_SUCCESSORS.get(key, key), "In", values))
            yield (Requirement(key, "In", values),), successor, unlabelled


def _suits(volume: _Object, claim: _Object) -> bool:
    has, wants = volume.spec, claim.spec
    size, asked = (
        parse_quantity("storage", each.get("storage", "0")) for each in (has.capacity, wants.resources.requests)
    )
    return (
        size >= asked
        and has.volume_mode == wants.volume_mode
        and set(has.access_modes) >= set(wants.access_modes)
        and matches(selector(wants.selector) or (), volume.metadata.labels)
    )
