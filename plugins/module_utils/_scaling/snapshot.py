"""Everything that a plan is made from, and its file format."""

from __future__ import annotations

from collections import defaultdict

from .._errors import NodefitError
from .._libraries import Struct, field, msgspec
from .groups import Group
from .nodes import Node
from .pods import NO_SHAPE, Budget, Pod, Shape, Volume
from .state import State

FORMAT = 1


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
    # AWS's message, for each group whose last launch failed.
    launch_failures: dict[str, str] = field(default_factory=dict)
    # Groups with an instance refresh under way.
    refreshing: list[str] = field(default_factory=list)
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
    return file.cluster
