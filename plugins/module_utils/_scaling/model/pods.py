"""Pods, as far as scaling cares. Replicas share one `Shape`, so most work is done once for all of them."""

from __future__ import annotations

import zlib
from typing import Literal

from ..._libraries import Struct, field, msgspec
from .labels import ANYWHERE, Alternatives, Selector, Toleration
from .nodes import Resources


class Audience(Struct, frozen=True, omit_defaults=True):
    """The pods that a rule is about."""

    selector: Selector | None
    namespaces: tuple[str, ...] = ()
    namespace_selector: Selector | None = None


class PodTerm(Struct, frozen=True, omit_defaults=True):
    audience: Audience
    topology_key: str
    # Whom it keeps away once its pod is placed, if they are not the pods that it avoids.
    repelled: Audience | None = None


class Spread(Struct, frozen=True, omit_defaults=True):
    audience: Audience
    topology_key: str
    max_skew: int
    min_domains: int = 1
    honor_affinity: bool = True
    honor_taints: bool = False
    # Whether pods count even on those nodes of a domain that this one could not go to.
    whole_domains: bool = False


class HostPort(Struct, frozen=True):
    port: int
    protocol: str
    ip: str


class Shape(Struct, frozen=True, eq=False, omit_defaults=True):
    """Only hard constraints: preferences never decide whether a pod fits."""

    namespace: str
    requests: Resources
    labels: dict[str, str] = field(default_factory=dict)
    # It asks for none of these, yet a node that has given out too much of one turns it away.
    not_overcommitted: tuple[str, ...] = ()
    priority: int = 0
    preempts: bool = True
    node_terms: Alternatives = ANYWHERE
    tolerations: tuple[Toleration, ...] = ()
    host_ports: tuple[HostPort, ...] = ()
    affinity: tuple[PodTerm, ...] = ()
    anti_affinity: tuple[PodTerm, ...] = ()
    spread: tuple[Spread, ...] = ()
    # Keys of the snapshot's volumes.
    claims: tuple[str, ...] = ()
    # Those of its ephemeral volumes, which it can use only if it is their owner.
    own_claims: tuple[str, ...] = ()
    # What it asks of a node that the model does not understand, if anything.
    unmodelled: str = ""
    custom_scheduler: str = ""
    owner_kind: str = ""
    owner_name: str = ""
    # It belongs to its node, as DaemonSet and static pods do, and needs no other home.
    daemon: bool = False
    # It has to be evicted before its node goes, which a daemon only does if it asks to be.
    evicted: bool = True
    safe_to_evict: bool = False
    # The annotation that forbids its eviction, if any.
    protected_by: str = ""
    local_volumes: tuple[str, ...] = ()
    scale_up_delay: float = 0
    # Its containers are not restarted once they succeed, as a Job's are not.
    runs_to_completion: bool = False

    @property
    def replaced_once_gone(self) -> bool:
        """A ReplicaSet replaces a pod as soon as it starts to terminate; other controllers may wait for its end."""
        return not self.daemon and self.owner_kind not in ("ReplicaSet", "ReplicationController")


NO_SHAPE = Shape("", {})


def demand(shape: Shape) -> str:
    """A short name for what such a pod asks of a node, which stays the same from one pass to the next."""
    needs = (shape.namespace, shape.requests, shape.node_terms, shape.tolerations, *shape.claims)
    return f"{zlib.crc32(msgspec.json.encode(needs, order='sorted')):x}"


class Pod(Struct, eq=False, gc=False, omit_defaults=True):
    name: str
    shape: Shape = NO_SHAPE
    uid: str = ""
    created: float = 0
    # A nominated pod counts as bound to the node that it is waiting for.
    node: str = ""
    # "spare" is the stand-in for a pod that headroom keeps room for.
    state: Literal["bound", "nominated", "unschedulable", "untried", "gated", "spare"] = "bound"
    # When its grace period ends, if it is terminating.
    deleted: float = 0
    # Of a pod with no node: a number that is lower the earlier the scheduler last tried it. Only a hint.
    queued: int = 0
    ready: bool = True
    # Its controller named its node, so its replacement would come back there.
    pinned: bool = False

    def __str__(self) -> str:
        return f"{self.shape.namespace}/{self.name}"

    @property
    def workload(self) -> str:
        shape = self.shape
        if shape.owner_kind == "ReplicaSet" and "pod-template-hash" in shape.labels:
            return f"{shape.namespace}/Deployment/{shape.owner_name.rpartition('-')[0]}"
        return f"{shape.namespace}/{shape.owner_kind or 'Pod'}/{shape.owner_name or self.name}"


class Volume(Struct, frozen=True, omit_defaults=True):
    """What a claim asks of its pod's node."""

    # All of them must hold.
    node_terms: tuple[Alternatives, ...] = ()
    driver: str = ""
    # ReadWriteOncePod.
    exclusive: bool = False
    # Why no node can take its pod, if none can.
    problem: str = ""


class Budget(Struct, frozen=True, eq=False):
    name: str
    audience: Audience
    allowed: int
