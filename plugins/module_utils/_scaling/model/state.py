"""What one pass leaves for the next. Times are the API server's, in seconds since the epoch."""

from __future__ import annotations

from typing import Literal

from ..._libraries import Struct, field
from .nodes import Node
from .pods import Shape

FORMAT = 1

# Millicores and bytes that all workload pods request.
Load = tuple[int, int]


class Removal(Struct, omit_defaults=True):
    """A node that is closed to new pods, on its way out."""

    instance_id: str
    since: float = 0
    # Since when evictions have been refused with no pod on its way out.
    refused: float = 0
    # When the instance's termination was last about to be sent, how often, and whether it has taken effect.
    sent: float = 0
    tries: int = 0
    done: bool = False
    group: str = ""
    # The workload of each pod that it had when evictions began, by the pod's UID.
    pods: dict[str, str] = field(default_factory=dict)
    # When it was labelled for load balancers to drop it, and when it was first found empty.
    excluded: float = 0
    emptied: float = 0


class Shrink(Struct):
    """When pods were last evicted, under what load, and how many working nodes were to stay."""

    at: float
    load: Load
    nodes: int


class Purchase(Struct, frozen=True):
    at: float
    # Desired capacity by group.
    sizes: dict[str, int]
    # How many pods of each demand it is for.
    demands: dict[str, int]


class Order(Struct, frozen=True):
    """One group's part of a purchase, until it is known whether it helped."""

    at: float
    nodes: int
    # Of the pods that it is for.
    demands: list[str]
    # The group's instances by zone before it, and those of its nodes that were too new to tell from the ordered ones.
    zones: dict[str, int]
    known: list[str]


class Miss(Struct, omit_defaults=True):
    """What came of an order that did not help."""

    # It lapses when this digest of the launch template and the DaemonSets changes.
    key: str
    reason: str
    demands: list[str] = field(default_factory=list)
    strikes: int = 0
    until: float = 0
    # Either the node that came, with its daemons, or the instances in a zone that AWS passed over.
    node: Node | None = None
    daemons: tuple[Shape, ...] = ()
    instances: int = 0


class Replacement(Struct, omit_defaults=True):
    """Nodes that cheaper ones are to replace."""

    # In the order of their drains.
    old: list[str]
    # Nodes by group.
    new: dict[str, int]
    saving: float
    # When its timer ends.
    due: float
    stage: Literal["proposed", "buying", "draining"] = "proposed"
    # Desired capacity by group, once bought.
    sizes: dict[str, int] = field(default_factory=dict)


class Attempt(Struct, frozen=True):
    """How things stood when the last replacement was bought."""

    load: Load
    cost: float
    # A digest of what the groups launched.
    groups: str


class Unfilled(Struct, frozen=True):
    """Since when a group has been short of its desired capacity without launching anything."""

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


class Seen(Struct, frozen=True):
    """What a group's nodes were like, and what it launched then."""

    launch_key: str
    node: Node
    # How many of them are still there.
    witnesses: int = 0
    # When the newest that was ever seen joined, its name, and the labels of older nodes that it came without.
    newest: tuple[float, str] = (0, "")
    lacking: tuple[str, ...] = ()


class State(Struct, omit_defaults=True):
    last_pass: float = 0
    # The time between the last two passes.
    interval: float = 0
    purchase: Purchase | None = None
    # When the nodes were last checked for being unneeded.
    checked: float = 0
    # By node.
    unneeded_since: dict[str, float] = field(default_factory=dict)
    removals: dict[str, Removal] = field(default_factory=dict)
    failed_drains: dict[str, tuple[float, str]] = field(default_factory=dict)
    # The UIDs of pods that came back to a closed node in place of an evicted one.
    pinned: list[str] = field(default_factory=list)
    # By instance: when it was last seen to have a node, and when one that had none was about to be terminated.
    joined: dict[str, float] = field(default_factory=dict)
    terminated: dict[str, float] = field(default_factory=dict)
    # By group.
    orders: dict[str, list[Order]] = field(default_factory=dict)
    misses: dict[str, dict[str, Miss]] = field(default_factory=dict)
    unfilled: dict[str, Unfilled] = field(default_factory=dict)
    backoff: dict[str, Backoff] = field(default_factory=dict)
    # When AWS last refused to enlarge it.
    refused: dict[str, float] = field(default_factory=dict)
    seen: dict[str, Seen] = field(default_factory=dict)
    # The groups that are proved to be those of the cluster with this UID, each with a digest of its ARN and owner.
    cluster_uid: str | None = None
    proved: dict[str, str] = field(default_factory=dict)
    # The launch key of each unproved group that has launched an instance for us.
    tried: dict[str, str] = field(default_factory=dict)
    # The groups that were last found without being named, so that one stays managed when it has no worker node.
    discovered: list[str] | None = None
    # The managed groups.
    groups: list[str] = field(default_factory=list)
    # Their `Group.uid`, since another account's groups may have the same names.
    group_uids: list[str] = field(default_factory=list)
    shrunk: Shrink | None = None
    # The load under which evicted pods then needed a new node.
    tight: Load | None = None
    replacement: Replacement | None = None
    attempt: Attempt | None = None
    prices: dict[str, float] = field(default_factory=dict)
    prices_read: float = 0
    # The launch keys of the groups that the prices were read for.
    priced: list[str] = field(default_factory=list)
    # When each pod got the Event with its current reason.
    explained: dict[str, float] = field(default_factory=dict)
    # What the schedules of other groups keep for themselves, the most recent first.
    others: list[State] = field(default_factory=list)
