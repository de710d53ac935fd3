"""The scheduling part of a pod's spec, and what it means."""

from __future__ import annotations

from collections.abc import Iterator

from .._libraries import field
from .._model.labels import ANYWHERE, Alternatives, Requirement, Toleration, equal_to, matches
from .._model.pods import HostPort, PodAffinityTerm, PodSelector, TopologySpreadConstraint
from .wire import LabelSelector, NodeSelector, Wire, selector

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_OPERATORS = ("", "Equal", "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")

# The minor versions from which the scheduler does these things.
_COUNTS_SPREAD_BY_NODE = 24
_IGNORES_EMPTY_SPREAD = 27
_SEES_SIDECAR_PORTS = 33  # since a patch release
# For the pod that it is placing, it takes one made only of NotIn and DoesNotExist to match every namespace.
# See https://github.com/kubernetes/kubernetes/issues/141526.
_WIDENS_NAMESPACE_SELECTORS = 34


class Requirements(Wire):
    requests: dict[str, str] = field(default_factory=dict)
    limits: dict[str, str] = field(default_factory=dict)


class Port(Wire):
    container_port: int = 0
    host_port: int = 0
    protocol: str = "TCP"
    host_ip: str = field(default="", name="hostIP")


class Container(Wire):
    name: str = ""
    image: str = ""
    resources: Requirements | None = None
    restart_policy: str = ""
    ports: tuple[Port, ...] = ()


class _AffinityTerm(Wire):
    topology_key: str = ""
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None


class PodAffinity(Wire):
    required: tuple[_AffinityTerm, ...] = field(default=(), name=_REQUIRED)


class NodeAffinity(Wire):
    required: NodeSelector | None = field(default=None, name=_REQUIRED)


class Affinity(Wire):
    node_affinity: NodeAffinity | None = None
    pod_affinity: PodAffinity | None = None
    pod_anti_affinity: PodAffinity | None = None


class SpreadConstraint(Wire):
    max_skew: int = 1
    topology_key: str = ""
    when_unsatisfiable: str = ""
    label_selector: LabelSelector | None = None
    min_domains: int = 1
    node_affinity_policy: str = "Honor"
    node_taints_policy: str = "Ignore"
    match_label_keys: tuple[str, ...] = ()


class Source(Wire):
    """Of any volume: only these of their fields matter."""

    claim_name: str = ""
    medium: str = ""


class PodVolume(Wire):
    name: str = ""
    projected: Source | None = None
    secret: Source | None = None
    config_map: Source | None = None
    downward_api: Source | None = field(default=None, name="downwardAPI")
    image: Source | None = None
    csi: Source | None = None
    nfs: Source | None = None
    empty_dir: Source | None = None
    host_path: Source | None = None
    persistent_volume_claim: Source | None = None
    ephemeral: Source | None = None

    @property
    def is_portable(self) -> bool:
        return bool(
            self.projected
            or self.secret
            or self.config_map
            or self.downward_api
            or self.image
            or self.csi
            or self.nfs
            or (self.empty_dir and self.empty_dir.medium == "Memory")
        )

    @property
    def is_local(self) -> bool:
        return bool(self.host_path or self.empty_dir) and not self.is_portable


class PodSpec(Wire):
    node_name: str = ""
    restart_policy: str = ""
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Requirements | None = None
    overhead: dict[str, str] | None = None
    runtime_class_name: str = ""
    node_selector: dict[str, str] | None = None
    affinity: Affinity | None = None
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[SpreadConstraint, ...] = ()
    volumes: list[PodVolume] = field(default_factory=list)
    host_network: bool = False
    priority: int = 0
    preemption_policy: str = ""
    scheduler_name: str = ""
    scheduling_gates: tuple[Source, ...] = ()
    resource_claims: tuple[Source, ...] = ()
    scheduling_group: Source | None = None
    workload_ref: Source | None = None


def node_terms(spec: PodSpec) -> Alternatives:
    node_affinity = spec.affinity and spec.affinity.node_affinity
    terms = node_affinity.required.alternatives() if node_affinity and node_affinity.required else ANYWHERE
    return tuple((*equal_to(spec.node_selector or {}), *term) for term in terms)


def host_ports(spec: PodSpec, minor: int) -> tuple[HostPort, ...]:
    sidecars = (
        each for each in spec.init_containers if each.restart_policy == "Always" and minor >= _SEES_SIDECAR_PORTS
    )
    ports = (
        HostPort(each.host_port or each.container_port * spec.host_network, each.protocol, each.host_ip or "0.0.0.0")
        for container in (*spec.containers, *sidecars)
        for each in container.ports
    )
    return tuple(each for each in ports if each.port)


def pod_terms(rules: PodAffinity | None, namespace: str, minor: int) -> Iterator[PodAffinityTerm]:
    """The API server has already merged matchLabelKeys into these selectors."""
    for term in rules.required if rules else ():
        pods, scope = selector(term.label_selector), selector(term.namespace_selector)
        pod_selector = PodSelector(pods, term.namespaces or (() if term.namespace_selector else (namespace,)), scope)
        if scope and minor >= _WIDENS_NAMESPACE_SELECTORS and matches(scope, {}):
            yield PodAffinityTerm(PodSelector(pods, (), ()), term.topology_key, repelled=pod_selector)
        else:
            yield PodAffinityTerm(pod_selector, term.topology_key)


def spreads(spec: PodSpec, namespace: str, labels: dict[str, str], minor: int) -> Iterator[TopologySpreadConstraint]:
    for each in spec.topology_spread_constraints:
        if each.when_unsatisfiable == "DoNotSchedule":
            base = selector(each.label_selector)
            own = (Requirement(key, "In", (labels[key],)) for key in each.match_label_keys if key in labels)
            merged = None if base is None else (*base, *own)
            yield TopologySpreadConstraint(
                PodSelector(merged if merged or minor < _IGNORES_EMPTY_SPREAD else None, (namespace,)),
                each.topology_key,
                each.max_skew,
                each.min_domains,
                honor_affinity=each.node_affinity_policy == "Honor",
                honor_taints=each.node_taints_policy == "Honor",
                whole_domains=minor < _COUNTS_SPREAD_BY_NODE,
            )


def unmodelled(spec: PodSpec) -> str:
    rules: list[Requirement | Toleration] = [*spec.tolerations, *(each for term in node_terms(spec) for each in term)]
    strange = next((each.operator for each in rules if each.operator not in _OPERATORS), "")
    known = (
        each.is_portable or each.is_local or each.persistent_volume_claim or each.ephemeral for each in spec.volumes
    )
    constraints = {
        "resource claims": spec.resource_claims,
        "gang scheduling": spec.scheduling_group or spec.workload_ref,
        "an inline disk volume": not all(known),
        "a numeric toleration": any(each.operator in ("Gt", "Lt") for each in spec.tolerations),
        f"the operator {strange}": strange,
    }
    return next((name for name, used in constraints.items() if used), "")
