"""Lets load balancers drop a node, and its volumes detach, before it is terminated."""

from __future__ import annotations

from functools import cache

from ..._kube.draining import count_attachments, set_marks
from ..._kube.nodes import read_node
from ..._scaling.down.taints import CLOSED, Marks
from ..._scaling.down.verdicts import Drain
from ..._scaling.model.labels import EXCLUDED_LABEL
from .drains import Drains


def exclude_early(drains: Drains) -> None:
    """The wait then runs beside the drain. But under the policy Local, a pod gets traffic only through its own node."""
    plan = drains.writer.plan
    labelled = {node.name for node in plan.snapshot.nodes if EXCLUDED_LABEL in node.labels}
    for drain in drains.active:
        removal, now = drains.removal(drain), drains.writer.kube.now()
        if drain.node in labelled:
            removal.excluded = removal.excluded or now
        else:
            removal.excluded = 0 if plan.snapshot.traffic_policy == "Local" else now


def released(drains: Drains, empty: list[Drain]) -> list[Drain]:
    """Those of the empty nodes that nothing depends on any more, or that have waited long enough."""
    kube, options, plan = drains.writer.kube, drains.writer.options, drains.writer.plan
    attachments, free = cache(lambda: count_attachments(kube)), []
    # A node that is not ready serves no traffic, and cannot unmount anything.
    ready = {node.name for node in plan.snapshot.nodes if node.ready} if empty else set()
    for drain in empty:
        removal, now = drains.removal(drain), kube.now()
        removal.emptied = removal.emptied or now
        if not removal.excluded:
            removal.excluded = now
            drains.writer.commit()
            set_marks(kube, drain.node, Marks((CLOSED,), is_excluded=True))
        if drain.node not in ready:
            free.append(drain)
        elif plan.snapshot.traffic_policy and now - removal.excluded < options.load_balancer_wait:
            drains.wait(drain, "it is empty, and load balancers are dropping it")
        elif now - removal.emptied < options.volume_detach_wait and _has_volumes(
            drains, drain, attachments()[drain.node]
        ):
            drains.wait(drain, "it is empty, and its volumes are detaching")
        else:
            free.append(drain)
    return free


def _has_volumes(drains: Drains, drain: Drain, attachments: int) -> bool:
    """Those of the pods that stay on the node will never detach."""
    snapshot = drains.writer.plan.snapshot
    if not attachments and any(node.attached_volumes for node in snapshot.nodes if node.name == drain.node):
        attachments = node.attached_volumes if (node := read_node(drains.writer.kube, drain.node)) else 0
    staying = (pod for pod in snapshot.pods if pod.node == drain.node and not pod.shape.evicted)
    return bool(attachments) and attachments > len({claim for pod in staying for claim in pod.shape.claims})
