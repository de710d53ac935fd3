"""What one pass leaves for the next. Times are the API server's, in seconds since the epoch.

The state is frozen. `_planner/next_state.py` makes each new one.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from .._libraries import Struct, field
from .nodes import Node
from .pods import PodClass

FORMAT = 1

# The millicores and the bytes that all workload pods request.
Load = tuple[int, int]


class Removal(Struct, frozen=True, omit_defaults=True):
    """A node that is tainted for removal, and how far its drain has come."""

    instance_id: str
    since: float = 0
    group: str = ""
    # The workload of each pod that it had when evictions began, by the pod's UID.
    pods: Mapping[str, str] = field(default_factory=dict)
    # Whether an eviction is known to have happened. Only then has it used its step of the step limit.
    has_evicted: bool = False
    # Since when evictions have been refused while no pod was terminating.
    refused: float = 0
    # When it was labelled for load balancers to drop it.
    excluded: float = 0
    # When it was first found empty.
    emptied: float = 0
    # When its termination was last sent, how often it was sent, and whether it has taken effect.
    sent: float = 0
    tries: int = 0
    done: bool = False


class Unready(Struct, frozen=True, omit_defaults=True):
    """A node that does not work. Its condition shows neither whether it ever did, nor the end of an outage."""

    since: float
    # When another node last came back from the same outage.
    restarted: float = 0


NEVER_STARTED = Unready(0)


class SizeChange(Struct, frozen=True, omit_defaults=True):
    """Capacity that was asked for or given back, so recently that a reading of the group may not show it."""

    at: float
    units: int
    # The instance that was to end.
    terminated: str = ""
    # For a launch into a zone: the token that makes a repeat harmless, and the instances that came of it.
    zone: str = ""
    token: str = ""
    launched: tuple[str, ...] = ()
    is_answered: bool = False


class Size(Struct, frozen=True, omit_defaults=True):
    """A group's desired capacity, once its recent changes have all taken effect."""

    desired: int
    changes: tuple[SizeChange, ...] = ()


class LastDrain(Struct, frozen=True):
    """When pods were last evicted, under what load, and how many working nodes were to stay."""

    at: float
    load: Load
    nodes: int
    # How many workload pods there were. Pods may request nothing, and still need a node.
    pods: int | None = None


class LastScaleUp(Struct, frozen=True):
    at: float
    # Desired capacity by group.
    sizes: Mapping[str, int]
    # How many pods it was for, by `demand_key`.
    demands: Mapping[str, int]


class Order(Struct, frozen=True):
    """One group's part of a scale-up. It is kept until a pass knows whether it helped."""

    at: float
    nodes: int
    # The `demand_key` of each pod that it is for.
    demands: tuple[str, ...]
    # The group's instances by zone, before the order.
    zones: Mapping[str, int]
    # Nodes that joined just before the order, and might be mistaken for its own.
    known: tuple[str, ...]
    # Whether the cloud was told the zone of some of its nodes.
    names_zones: bool = False


class NodeLoad(Struct, frozen=True, omit_defaults=True):
    """The pods that a new node is for."""

    # How many, by `load_key`. Those that it already runs count too.
    pods: Mapping[str, int] = field(default_factory=dict)
    # Only if it matters to them.
    zone: str = ""
    # Its name once it has registered, and when a pass first saw that it takes pods.
    node: str = ""
    opened: float = 0


class Miss(Struct, frozen=True, omit_defaults=True):
    """What came of an order that did not help."""

    # A digest of the launch template and the DaemonSets. The miss lapses when it changes.
    key: str
    reason: str
    demands: tuple[str, ...] = ()
    strikes: int = 0
    until: float = 0
    # For a node that did not suit: that node and its daemons.
    node: Node | None = None
    daemons: tuple[PodClass, ...] = ()
    # For a zone that got no node: how many instances it had.
    instances: int = 0


class Consolidation(Struct, frozen=True, omit_defaults=True):
    """Nodes that cheaper ones are to replace."""

    # In the order of their drains.
    old: tuple[str, ...]
    # Nodes by group.
    new: Mapping[str, int]
    saving: float
    # When its timer ends.
    due: float
    stage: Literal["proposed", "buying", "draining"] = "proposed"
    # Desired capacity by group, once the new nodes are requested.
    sizes: Mapping[str, int] = field(default_factory=dict)


class LastConsolidation(Struct, frozen=True):
    """How things stood when a consolidation last added nodes."""

    load: Load
    cost: float
    # A digest of what the groups launched.
    groups: str


class Tries(Struct, frozen=True):
    """How often nodes were added in place of others, and when that last happened."""

    count: int = 0
    at: float = 0

    @property
    def are_used_up(self) -> bool:
        """A pass may die before it adds the node, or other pods may take it. Three failures have a lasting cause."""
        return self.count >= 3


class Shortfall(Struct, frozen=True):
    """Since when a group has been below its desired capacity without launching anything."""

    since: float
    launched: int


class Backoff(Struct, frozen=True):
    until: float
    strikes: int
    reason: str
    # The failures that it already counts.
    causes: tuple[str, ...]
    launch_key: str
    since: float = 0


class ObservedNode(Struct, frozen=True):
    """What a group's real nodes had in common, and what the group launched at that time."""

    launch_key: str
    node: Node
    # How many of those nodes are still there.
    witnesses: int = 0
    # When the newest of them joined, and its name.
    newest: tuple[float, str] = (0, "")
    # The labels of older nodes that the newest came without.
    lacking: tuple[str, ...] = ()


# As format 1 spells them.
_STORED_NAMES = {
    "last_scale_up": "purchase",
    "shortfalls": "unfilled",
    "observed_nodes": "seen",
    "last_drain": "shrunk",
    "flap_load": "tight",
    "consolidation": "replacement",
    "last_consolidation": "attempt",
    "events_sent": "explained",
}


class State(Struct, frozen=True, omit_defaults=True, rename=_STORED_NAMES):
    last_pass: float = 0
    # The time between the last two passes.
    interval: float = 0
    # The managed groups, and their UIDs.
    groups: list[str] = field(default_factory=list)
    group_uids: list[str] = field(default_factory=list)
    # The groups that were last found without being named. One stays managed when its last worker node has gone.
    discovered: list[str] | None = None
    last_scale_up: LastScaleUp | None = None

    # When the nodes were last checked for being unneeded.
    checked: float = 0
    # By node.
    unneeded_since: Mapping[str, float] = field(default_factory=dict)
    removals: Mapping[str, Removal] = field(default_factory=dict)
    # When its drain took a step of the step limit. That outlasts the node by up to a minute.
    steps: Mapping[str, float] = field(default_factory=dict)
    unready: Mapping[str, Unready] = field(default_factory=dict)
    # When its last drain failed, and why.
    failed_drains: Mapping[str, tuple[float, str]] = field(default_factory=dict)
    # The UIDs of pods that came back to a tainted node in place of an evicted one.
    pinned: list[str] = field(default_factory=list)
    last_drain: LastDrain | None = None
    # The load under which a drain had to be undone.
    flap_load: Load | None = None
    consolidation: Consolidation | None = None
    last_consolidation: LastConsolidation | None = None
    # By node that is about to be interrupted.
    interruptions: Mapping[str, Tries] = field(default_factory=dict)

    # By instance: when it was last seen to have a node.
    joined: Mapping[str, float] = field(default_factory=dict)
    # By instance with no node: when its termination was sent.
    terminated: Mapping[str, float] = field(default_factory=dict)

    # By group.
    sizes: Mapping[str, Size] = field(default_factory=dict)
    observed_nodes: Mapping[str, ObservedNode] = field(default_factory=dict)
    orders: Mapping[str, list[Order]] = field(default_factory=dict)
    loads: Mapping[str, list[NodeLoad]] = field(default_factory=dict)
    misses: Mapping[str, Mapping[str, Miss]] = field(default_factory=dict)
    shortfalls: Mapping[str, Shortfall] = field(default_factory=dict)
    backoff: Mapping[str, Backoff] = field(default_factory=dict)
    # For its retired nodes, since one of them was last drained.
    renewals: Mapping[str, Tries] = field(default_factory=dict)
    # When nodes were last added to it, or added elsewhere for pods that it could run.
    scaled_up: Mapping[str, float] = field(default_factory=dict)
    # When the cloud last refused to enlarge it.
    refused: Mapping[str, float] = field(default_factory=dict)
    # The groups that are proved to belong to the cluster with this UID. Each has a digest of its UID and its owner.
    cluster_uid: str | None = None
    proved: Mapping[str, str] = field(default_factory=dict)
    # The launch key of each unproved group that has launched an instance for us.
    tried: Mapping[str, str] = field(default_factory=dict)

    # The cloud's prices, when they were read, and the launch keys of the groups that they were read for.
    prices: Mapping[str, float] = field(default_factory=dict)
    prices_read: float = 0
    priced: list[str] = field(default_factory=list)
    # When each pending pod got the Event with its present reason.
    events_sent: Mapping[str, float] = field(default_factory=dict)
    # What the schedules of other groups keep for themselves, the most recent first.
    others: list[State] = field(default_factory=list)

    @property
    def ended_instances(self) -> set[str]:
        """Instances that we have terminated. The cloud may go on listing them as in service for a moment."""
        return {removal.instance_id for removal in self.removals.values() if removal.done}.union(self.terminated)
