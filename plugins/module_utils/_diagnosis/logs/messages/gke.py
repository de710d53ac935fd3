"""The message IDs of GKE's visibility events. On GKE they take the place of the autoscaler's log."""

from __future__ import annotations

import re

from ..rule import Rule

# The ID, the code and the meaning. Without a meaning, the code's own is exact enough.
_EVENTS = (
    ("scale.up.error.out.of.resources", "launch-failed", "The zone has no capacity for the node pool's machine type."),
    ("scale.up.error.quota.exceeded", "launch-failed", "The project's quota allows no more instances."),
    ("scale.up.error.ip.space.exhausted", "launch-failed", "The subnet has no addresses left for another node."),
    ("scale.up.error.service.account.deleted", "launch-failed", "The nodes' service account has been deleted."),
    ("scale.up.error.waiting.for.instances.timeout", "instances-unregistered", "New nodes did not appear in time."),
    ("no.scale.up.mig.failing.predicate", "pod-pending", ""),
    ("no.scale.up.in.backoff", "group-backoff", ""),
    ("scale.down.error.failed.to.evict.pods", "scale-down-failed", ""),
    ("pod.has.local.storage", "scale-down-blocked", "A pod with local storage blocks scale-down."),
    ("pod.not.backed.by.controller", "scale-down-blocked", "A pod without a controller blocks scale-down."),
    ("pod.controller.not.found", "scale-down-blocked", "A pod whose controller cannot be found blocks scale-down."),
    ("pod.kube.system.unmovable", "scale-down-blocked", "A kube-system pod without a budget blocks scale-down."),
    ("pod.not.enough.pdb", "scale-down-blocked", "A disruption budget allows no eviction, which blocks scale-down."),
    ("pod.not.safe.to.evict.annotation", "node-stays", "A node stays for a pod that is annotated not safe to evict."),
    ("node.no.place.to.move.pods", "node-stays", "A node stays because one of its pods fits on no other node."),
    ("node.scale.down.disabled.annotation", "node-stays", "A node stays because it is annotated scale-down-disabled."),
    ("node.minimal.resource.limits.exceeded", "node-stays", "A node stays to keep the cluster's minimum resources."),
    ("node.group.min.size.reached", "node-stays", "A node stays because its pool is at its minimum size."),
)

RULES = tuple(Rule(code, re.escape(message_id), meaning, distinct=True) for message_id, code, meaning in _EVENTS)
