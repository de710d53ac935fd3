"""Lets load balancers drop a node, and its volumes detach, before the node is terminated."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from ..._model.nodes import Marks, Node
from ..._model.well_known import EXCLUDED_LABEL, REMOVAL_TAINT
from ..._planner.plan import Drain
from .context import PassContext
from .drains import Drains


def exclude_early(drains: Drains) -> None:
    """Takes the nodes out of load balancers as their drains begin, so that the wait runs beside the drain.

    With externalTrafficPolicy Local, a pod gets traffic only through its own node. That node must be empty first.
    """
    plan, now = drains.context.plan, drains.context.clock.now()
    for drain in drains.active:
        if EXCLUDED_LABEL in plan.nodes[drain.node].node.labels:
            drains.note(drain, excluded=drains.removal(drain).excluded or now)
        else:
            drains.note(drain, excluded=0 if plan.snapshot.traffic_policy == "Local" else now)


def awaits_load_balancers(drains: Drains, drain: Drain) -> bool:
    """Whether the node was found empty, and may still get traffic. Until that ends, its pods need no other look."""
    context, removal = drains.context, drains.removal(drain)
    serves = context.plan.snapshot.traffic_policy and context.plan.nodes[drain.node].node.ready
    # The cluster's time is known only to a second, so an earlier pass may seem to lie ahead.
    excluded_for = max(0, context.clock.now() - removal.excluded)
    if is_waiting := bool(serves and removal.entered and excluded_for < context.options.load_balancer_wait):
        drains.wait_emptied(drain, "load balancers are dropping it")
    return is_waiting


def released(drains: Drains, empty: list[Drain]) -> list[Drain]:
    """Returns those of the empty nodes that nothing depends on any more, or that have waited long enough."""
    context, options, free = drains.context, drains.context.options, []
    attachments = cache(context.cluster.count_volume_attachments)
    for drain in empty:
        now = context.clock.now()
        removal = drains.removal(drain)
        removal = removal if removal.entered else drains.note(drain, stage="empty", entered=now)
        if not removal.excluded:
            removal = drains.note(drain, excluded=now)
            drains.set_marks(drain, Marks((REMOVAL_TAINT,), is_excluded=True))
        if awaits_load_balancers(drains, drain):
            continue
        node, empty_for = context.plan.nodes[drain.node].node, max(0, now - removal.entered)
        # A node that is not ready cannot unmount anything.
        may_detach = node.ready and not removal.is_sent and empty_for < options.volume_detach_wait
        if may_detach and _is_detaching(context, node, attachments()):
            drains.wait_emptied(drain, "its volumes are detaching")
        else:
            free.append(drain)
    return free


def _is_detaching(context: PassContext, node: Node, attachments: Mapping[str, int]) -> bool:
    """Whether the node has volumes beyond those of the pods that stay on it, which will never detach."""
    attached = attachments.get(node.name, 0)
    if not attached and node.attached_volumes and (fresh := context.cluster.read_node(node.name)):
        attached = fresh.attached_volumes
    staying = (pod for pod in context.plan.snapshot.pods if pod.node == node.name and not pod.pod_class.evicted)
    return bool(attached) and attached > len({claim for pod in staying for claim in pod.pod_class.claims})
