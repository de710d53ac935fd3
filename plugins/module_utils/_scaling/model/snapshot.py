"""Everything that a plan is made from, and its file format."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal

from ..._errors import NodefitError
from ..._libraries import Struct, field, msgspec
from .groups import Group
from .identity import Identity
from .nodes import Node
from .pods import NO_SHAPE, Budget, Pod, Shape, Volume
from .state import State

FORMAT = 1
MAX_NODES = 20_000
_YEAR_3000 = 32_503_680_000


class Pause(Struct, frozen=True):
    by: str
    until: float | None = None


class Snapshot(Struct, omit_defaults=True):
    now: float
    nodes: list[Node] = field(default_factory=list)
    # Finished pods hold nothing, and are left out.
    pods: list[Pod] = field(default_factory=list)
    daemon_sets: list[Shape] = field(default_factory=list)
    budgets: list[Budget] = field(default_factory=list)
    # By the claim's NAMESPACE/NAME.
    volumes: dict[str, Volume] = field(default_factory=dict)
    namespace_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    groups: list[Group] = field(default_factory=list)
    # When each instance that has no node was launched.
    launched: dict[str, float] = field(default_factory=dict)
    # The private DNS name and IP addresses of each of those.
    addresses: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # AWS's message, for each group whose last launch failed.
    launch_failures: dict[str, str] = field(default_factory=dict)
    # Groups with an instance refresh under way.
    refreshing: list[str] = field(default_factory=list)
    # The strictest externalTrafficPolicy of the Services that load balancers reach through nodes, if there are any.
    traffic_policy: Literal["", "Cluster", "Local"] = ""
    identity: Identity = field(default_factory=Identity)
    state: State = field(default_factory=State)
    own_node: str = ""
    pause: Pause | None = None
    # Reads that failed without making a plan impossible.
    failed_reads: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class _Header(Struct):
    nodefit_snapshot: int


class _File(_Header):
    cluster: Snapshot
    workloads: list[tuple[Shape, list[Pod]]]


def dump(snapshot: Snapshot) -> bytes:
    workloads: dict[Shape, list[Pod]] = defaultdict(list)
    for pod in snapshot.pods:
        workloads[pod.shape].append(msgspec.structs.replace(pod, shape=NO_SHAPE))
    return msgspec.json.encode(_File(FORMAT, msgspec.structs.replace(snapshot, pods=[]), list(workloads.items())))


def parse(text: str, source: str) -> Snapshot:
    try:
        version = msgspec.json.decode(text, type=_Header).nodefit_snapshot
        if version != FORMAT:
            raise NodefitError(f"{source} has format {version}, which a later nodefit wrote. Upgrade nodefit.")
        file = msgspec.json.decode(text, type=_File)
    except (msgspec.DecodeError, RecursionError) as error:
        raise NodefitError(f"{source} is not a snapshot: {error}. Make one with `nodefit snapshot`.") from error
    file.cluster.pods = [msgspec.structs.replace(pod, shape=shape) for shape, pods in file.workloads for pod in pods]
    for fault in _faults(file.cluster):
        raise NodefitError(f"In {source}, {fault}. Correct that, or make a new one with `nodefit snapshot`.")
    return file.cluster


def _faults(snapshot: Snapshot) -> Iterator[str]:
    """What no cluster gives, but an edit may. A pod on a node that is gone is no fault: reads are not atomic."""
    if not 0 <= snapshot.now < _YEAR_3000:
        yield "now is not a time in seconds since 1970"
    node_names, group_names = [node.name for node in snapshot.nodes], [group.name for group in snapshot.groups]
    for kind, names in (("nodes", node_names), ("groups", group_names)):
        yield from (f"{count} {kind} are called {name}" for name, count in Counter(names).items() if count > 1)
    for node in snapshot.nodes:
        if min(node.allocatable.values(), default=0) < 0:
            yield f"the node {node.name} has a negative amount in allocatable"
    for shape, pod in {pod.shape: pod for pod in snapshot.pods}.items():
        yield from (
            f"the pod {pod} uses {key}, which is not in volumes" for key in shape.claims if key not in snapshot.volumes
        )
        if min(shape.requests.values(), default=0) < 0:
            yield f"the pod {pod} has a negative request"
    for group in snapshot.groups:
        yield from (f"the group {group.name} {fault}" for fault in _group_faults(group))


def _group_faults(group: Group) -> Iterator[str]:
    machines = group.launch.machines if group.launch else ()
    weights = [each.weight for each in machines] + [each.weight for each in group.instances]
    if min(weights, default=1) < 1:
        yield "has a weight below 1"
    if min(group.min_size, group.max_size, group.desired) < 0:
        yield "has a negative size"
    if any(min(each.vcpus, each.memory, each.max_pods) < 0 for each in machines):
        yield "has a machine of negative size"
    if not (group.zones or group.problem):
        yield "has no zones"
    if max(group.min_size, group.desired) > MAX_NODES * max(weights, default=1):
        yield f"is past the limit of {MAX_NODES:,} nodes"
