"""What ends a drain, before any of its evictions and before its termination.

The action of a blocker tells what follows: reopen the node, wait, or keep trying for `max_pod_eviction_time`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...._model.nodes import Node
from ...._model.pods import Pod
from ...._model.state import NEVER_STARTED
from ...._model.well_known import REMOVAL_TAINT
from ...._planner.cluster_state.zonal_shift import shift_blocker, shifted_zones
from ...._planner.plan import Drain
from ...._planner.reasons import NEXT_PASS, Action, NodeDecision, ReasonCode
from ...._planner.scale_down.eviction_rules import annotation_blocker, is_gone
from ..context import PassContext


def waiting(reason: str) -> NodeDecision:
    return NodeDecision(ReasonCode.DRAINING, reason, NEXT_PASS, Action.DRAIN)


def reopening(blocker: NodeDecision | None) -> NodeDecision | None:
    return blocker and replace(blocker, action=Action.REOPEN)


def pods_left(context: PassContext, drain: Drain, pods: Sequence[Pod]) -> list[Pod]:
    """Those of the node's pods that have yet to leave it."""
    planned = {each.pod.uid for each in drain.evictions}
    now, timings = context.clock.now(), context.options.timings
    present = (pod for pod in pods if pod.state == "bound" and not is_gone(pod, now, timings))
    return [pod for pod in present if pod.uid in planned or (pod.deleted and pod.pod_class.evicted)]


def newcomers(drain: Drain, pods: Sequence[Pod]) -> list[Pod]:
    planned = {each.pod.uid for each in drain.evictions}
    return [
        pod for pod in pods if pod.state == "bound" and not (pod.uid in planned or pod.deleted or pod.pod_class.daemon)
    ]


def pod_blocker(context: PassContext, drain: Drain, pods: Sequence[Pod]) -> NodeDecision | None:
    """`pods` are those on the node. If the node stays, only those that are evicted matter."""
    if drain.holdout:
        planned = {each.pod.uid for each in drain.evictions}
        pods = [pod for pod in pods if pod.uid in planned]
    new = (_changed(f"the pod {pod} arrived as it was tainted") for pod in newcomers(drain, pods))
    return reopening(context.rules.blocker(pods) or next(new, None))


def node_blocker(context: PassContext, drain: Drain, node: Node | None) -> NodeDecision | None:
    if node is None or node.instance_id != drain.termination.instance.id or REMOVAL_TAINT not in node.taints:
        return _changed("someone untainted or deleted the node during its drain")
    if node.ready != context.plan.nodes[drain.node].node.ready:
        return _changed(f"it has become {'ready' if node.ready else 'unready'} during its drain")
    return reopening(annotation_blocker(node))


def cluster_blocker(context: PassContext, drain: Drain, nodes: Sequence[Node]) -> NodeDecision | None:
    plan = context.plan
    if not plan.nodes[drain.node].node.ready:
        for node in nodes:
            if node.ready and plan.state.unready.get(node.name, NEVER_STARTED).since:
                return _changed(f"the node {node.name} is ready again, so this one may follow")
    return reopening(shift_blocker(shifted_zones(nodes, context.clock.now(), context.options.timings)))


def _changed(reason: str) -> NodeDecision:
    return NodeDecision(ReasonCode.CHANGED, reason, NEXT_PASS, Action.REOPEN)
