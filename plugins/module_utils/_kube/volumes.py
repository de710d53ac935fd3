"""Reads claims, volumes and storage classes, as what each claim asks of a node."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from .._libraries import field, msgspec
from .._model.labels import ANYWHERE, NODE_NAME, Alternatives, Requirement, matches
from .._model.pods import Pod, Volume
from .._model.well_known import BETA_REGION, BETA_ZONE, REGION, ZONE
from .client import Kube
from .wire import LabelSelector, Metadata, NodeSelector, Wire, amount, selector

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


class _Reference(Wire):
    namespace: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class _Metadata(Metadata):
    uid: str = ""
    owner_references: tuple[_Reference, ...] = ()


class _Status(Wire):
    phase: str = ""


class _Spec(Wire):
    """Of a claim, a volume or a driver."""

    access_modes: tuple[str, ...] = ()
    storage_class_name: str = ""
    volume_mode: str = "Filesystem"
    volume_name: str = ""
    volume_attributes_class_name: str = ""
    selector: LabelSelector | None = None
    resources: _Requests = field(default_factory=_Requests)
    capacity: dict[str, str] = field(default_factory=dict)
    claim_ref: _Reference | None = None
    node_affinity: _Required = field(default_factory=_Required)
    csi: _Csi | None = None
    aws_elastic_block_store: _Csi | None = None
    storage_capacity: bool = False


class _Object(Wire):
    metadata: _Metadata
    spec: _Spec
    status: _Status = field(default_factory=_Status)

    @property
    def storage_class(self) -> str:
        return self.metadata.annotations.get("volume.beta.kubernetes.io/storage-class", self.spec.storage_class_name)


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


def read_volumes(kube: Kube, pods: Sequence[Pod]) -> dict[str, Volume]:
    """For the claims of these pods, each named NAMESPACE/NAME."""
    users = [pod for pod in pods if pod.pod_class.claims]
    if not users:
        return {}
    owners = {claim: pod.uid for pod in users for claim in pod.pod_class.own_claims}
    wanted = sorted({claim for pod in users for claim in pod.pod_class.claims})
    volumes = dict.fromkeys(wanted, Volume(problem="does not exist"))
    claims = list(kube.items("/api/v1/persistentvolumeclaims", _Object))
    storage = _Storage(kube)
    for claim in claims:
        if (key := f"{claim.metadata.namespace}/{claim.metadata.name}") in volumes:
            volumes[key] = storage.volume(claim, owners.get(key))
    return volumes


class _Storage:
    def __init__(self, kube: Kube) -> None:
        self._volumes = {each.metadata.name: each for each in kube.items("/api/v1/persistentvolumes", _Object)}
        self._classes = {each.metadata.name: each for each in kube.items(f"{_STORAGE}/storageclasses", _StorageClass)}
        drivers = kube.items(f"{_STORAGE}/csidrivers", _Object) if kube.minor >= 21 else ()
        self._capacity_aware = {each.metadata.name for each in drivers if each.spec.storage_capacity}
        self._successors = _SUCCESSORS if kube.minor >= 29 else {}
        # By class, and by the claim that they are reserved for, if any.
        self._offered: dict[tuple[str, ...], list[_Object]] = defaultdict(list)
        for volume in self._volumes.values():
            if volume.metadata.deletion_timestamp:
                continue
            if claim := volume.spec.claim_ref:
                self._offered[volume.storage_class, claim.namespace, claim.name].append(volume)
            elif volume.status.phase == "Available":
                self._offered[volume.storage_class,].append(volume)

    def volume(self, claim: _Object, owner: str | None) -> Volume:
        """Even a claim that no new pod can use keeps its driver, since it may be attached already."""
        bound = self._volumes.get(claim.spec.volume_name)
        storage_class = self._classes.get(claim.storage_class)
        if bound and "pv.kubernetes.io/bind-completed" in claim.metadata.annotations:
            volume = Volume((_affinity(bound), *_zone_terms(bound.metadata.labels, self._successors)))
        elif claim.spec.volume_name:
            volume = Volume(problem=f"is not bound to its volume {claim.spec.volume_name}")
        elif storage_class and storage_class.volume_binding_mode == "WaitForFirstConsumer":
            volume = self._unbound(claim, storage_class)
        else:
            volume = Volume(problem="is not bound yet, and waits for a volume rather than a node")
        return msgspec.structs.replace(
            volume,
            driver=_driver(bound, storage_class),
            exclusive="ReadWriteOncePod" in claim.spec.access_modes,
            problem=_defect(claim, owner) or volume.problem,
        )

    def _unbound(self, claim: _Object, storage_class: _StorageClass) -> Volume:
        if storage_class.provisioner in self._capacity_aware:
            return Volume(
                problem=f"depends on the storage capacity of {storage_class.provisioner}, which is not modelled"
            )
        places = _provisioned(storage_class)
        if node := claim.metadata.annotations.get("volume.kubernetes.io/selected-node"):
            places = tuple((Requirement(NODE_NAME, "In", (node,)), *term) for term in places)
        else:
            places = (*self._existing(claim), *places)
        return Volume((places,)) if places else Volume(problem="matches no free volume, and its class provisions none")

    def _existing(self, claim: _Object) -> Alternatives:
        """Where there is a volume that it could be bound to. One that is reserved for it rules out the rest."""
        reserved = [
            each
            for each in self._offered[claim.storage_class, claim.metadata.namespace, claim.metadata.name]
            if each.spec.claim_ref and each.spec.claim_ref.uid in ("", claim.metadata.uid) and _holds(each, claim)
        ]
        free = (each for each in self._offered[claim.storage_class,] if _holds(each, claim) and _suits(each, claim))
        return tuple(term for each in reserved or free for term in _affinity(each))


def _defect(claim: _Object, owner: str | None) -> str:
    if claim.metadata.deletion_timestamp:
        return "is being deleted"
    if claim.status.phase == "Lost":
        return "has lost its volume"
    if owner and not any(each.controller and each.uid == owner for each in claim.metadata.owner_references):
        return "was not made for this pod"
    return ""


def _driver(bound: _Object | None, storage_class: _StorageClass | None) -> str:
    if bound:
        return bound.spec.csi.driver if bound.spec.csi else _EBS_DRIVER if bound.spec.aws_elastic_block_store else ""
    provisioner = storage_class.provisioner if storage_class else ""
    return {_NO_PROVISIONER: "", "kubernetes.io/aws-ebs": _EBS_DRIVER}.get(provisioner, provisioner)


def _provisioned(storage_class: _StorageClass) -> Alternatives:
    """Where the class can make a volume."""
    if storage_class.provisioner == _NO_PROVISIONER:
        return ()
    terms = (term.match_label_expressions for term in storage_class.allowed_topologies)
    selectors = (tuple(Requirement(each.key, "In", each.values) for each in term) for term in terms if term)
    return tuple(selectors) if storage_class.allowed_topologies else ANYWHERE


def _affinity(volume: _Object) -> Alternatives:
    required = volume.spec.node_affinity.required
    return required.alternatives() if required else ANYWHERE


def _zone_terms(labels: dict[str, str], successors: dict[str, str]) -> Iterator[Alternatives]:
    """A node passes if it has the volume's value, under the label or its successor, or no topology label at all."""
    unlabelled = tuple(Requirement(key, "DoesNotExist") for key in _TOPOLOGY_LABELS)
    for key in _TOPOLOGY_LABELS:
        if key in labels:
            values = tuple(labels[key].split("__"))
            successor = (Requirement(key, "DoesNotExist"), Requirement(successors.get(key, key), "In", values))
            yield (Requirement(key, "In", values),), successor, unlabelled


def _holds(volume: _Object, claim: _Object) -> bool:
    has, wants = volume.spec, claim.spec
    size, asked = (amount("storage", each.get("storage", "0")) for each in (has.capacity, wants.resources.requests))
    return (
        size >= asked
        and has.volume_mode == wants.volume_mode
        and has.volume_attributes_class_name == wants.volume_attributes_class_name
    )


def _suits(volume: _Object, claim: _Object) -> bool:
    has_modes = set(volume.spec.access_modes) >= set(claim.spec.access_modes)
    return has_modes and matches(selector(claim.spec.selector) or (), volume.metadata.labels)
