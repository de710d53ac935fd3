"""All that a scaling pass needs from the outside world.

`_kube` and `_aws` implement these for real, and `_simulation` implements them in memory. A call that fails raises
`ApiError`, unless it returns its failures.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Protocol

from ._errors import ApiError
from ._model.groups import NodeGroup
from ._model.identity import Identity
from ._model.nodes import Marks, Node
from ._model.pods import Pod, PodClass, PodDisruptionBudget, Volume
from ._model.snapshot import Pause, Prices, Snapshot, TrafficPolicy
from ._model.state import State
from ._planner.plan import Plan, Termination


@dataclass(frozen=True)
class Workloads:
    """The part of a snapshot that comes from the cluster, apart from its nodes. Fields are as in `Snapshot`."""

    pods: list[Pod]
    daemon_sets: list[PodClass]
    budgets: list[PodDisruptionBudget]
    volumes: dict[str, Volume]
    namespace_labels: dict[str, dict[str, str]]
    pause: Pause | None = None


@dataclass(frozen=True)
class Groups:
    """The part of a snapshot that comes from the cloud. Fields are as in `Snapshot`."""

    groups: list[NodeGroup]
    launched: dict[str, float]
    addresses: dict[str, tuple[str, ...]]
    launch_failures: dict[str, str]
    discovered: list[str] | None = None
    prices: Prices | None = None
    failed_reads: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class RefusalKind(Enum):
    BUDGET = auto()
    FORBIDDEN = auto()
    OTHER = auto()


@dataclass(frozen=True)
class EvictionRefusal:
    kind: RefusalKind
    message: str


@dataclass(frozen=True)
class Event:
    # A pod, or the name of a node.
    subject: Pod | str
    reason: str
    message: str


@dataclass(frozen=True)
class Launched:
    instances: int
    # Why there are fewer than were asked for.
    shortage: str = ""


class Clock(Protocol):
    def now(self) -> float:
        """The cluster's time, in seconds since the epoch. It never goes back."""

    def sleep(self, seconds: float) -> None: ...


class StateStore(Protocol):
    """Holds the state, and the lock that lets one pass write at a time."""

    def read(self) -> State: ...

    def write(self, state: State) -> None:
        """Fails if this pass has lost the lock, or if anyone else has written since the last read."""

    def lock(self) -> str:
        """Takes the lock and keeps it. If another pass holds it, returns that pass's name."""

    def require_lock(self, *, renew: bool = True) -> None:
        """Fails if this pass has lost the lock. Without `renew`, it asks only if the lock could have run out."""

    def unlock(self, status: Mapping[str, Any] | None) -> list[str]:
        """Publishes the pass's status with the time, and frees the lock. Returns warnings, and never fails."""


class Cluster(Protocol):
    def read_nodes(self) -> list[Node]: ...

    def read_node(self, name: str) -> Node | None: ...

    def read_workloads(self) -> Workloads: ...

    def read_pods(self, node: str = "") -> list[Pod]:
        """The pods on one node, or all pods."""

    def read_uid(self) -> str:
        """An ID that lives as long as the cluster. It is empty if it may not be read."""

    def read_traffic_policy(self) -> TrafficPolicy: ...

    def count_volume_attachments(self) -> Mapping[str, int]:
        """By node."""

    def is_served_at(self, endpoint: str, ca_certificates: str) -> bool | None:
        """Whether a cloud's record of an API server describes this cluster. None if that cannot be told."""

    def find_own_node(self, nodes: Sequence[Node], pods: Sequence[Pod]) -> str:
        """The node that this pass runs on, if it runs on one."""

    def find_contested_groups(self, snapshot: Snapshot) -> set[str]:
        """The groups that another live autoscaler manages."""

    def set_marks(self, marks: Mapping[str, Marks]) -> dict[str, ApiError]:
        """Gives each node exactly these of our taints and labels. Returns the refusals, by node."""

    def evict(self, pods: Sequence[Pod], *, dry_run: bool = False) -> dict[Pod, EvictionRefusal]:
        """Evicts through the Eviction API. Returns the refusals."""

    def record_events(self, events: Sequence[Event]) -> None: ...


class Cloud(Protocol):
    def read_groups(self, nodes: list[Node], state: State, now: float) -> Groups:
        """Finds the managed groups and reads them. It is the first call of a pass."""

    def reread_groups(self, names: Iterable[str]) -> list[NodeGroup]:
        """The groups' present sizes and instances. What they launch is left out, and so is a group that is gone."""

    def find_refreshing(self, names: Iterable[str]) -> dict[str, bool | ApiError]:
        """For each group, whether the cloud is replacing its instances, as in an upgrade."""

    def identify(self, nodes: Sequence[Node], groups: Sequence[NodeGroup], cluster: Cluster) -> Identity:
        """Finds out enough about the cluster to judge whether these groups belong to it."""

    def increase_sizes(self, sizes: Mapping[str, int]) -> dict[str, ApiError]:
        """Raises each group's desired capacity to this size. Returns the failures, by group."""

    def launch(self, group: NodeGroup, zone: str, instances: int) -> Launched:
        """Launches instances in a zone at once, and raises the group's size by as many. Nothing is retried later."""

    def terminate(self, termination: Termination) -> Future[None]:
        """Sends the request, and returns at once. It is never retried, since that might shrink the group twice."""


class Watch(Protocol):
    """What a run that follows the cluster adds to each of its passes."""

    @property
    def since(self) -> float:
        """When the run began."""

    @property
    def cluster(self) -> Cluster:
        """Its nodes and pods may be a moment old. That is enough for a plan, but not for the checks of an action."""

    def can_steer(self) -> bool: ...

    def follow(self, plan: Plan) -> None:
        """Leads the plan's pods to their nodes, and makes another pass when one of its timers ends."""

    def interrupts(self, seconds: float) -> bool:
        """Waits that long. It returns True earlier if this pass should make way for the next, or the run is over."""


@dataclass(frozen=True)
class Ports:
    cluster: Cluster
    cloud: Cloud
    store: StateStore
    clock: Clock
    watch: Watch | None = None
