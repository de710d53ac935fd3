"""Leads pending pods to the new nodes that were planned for them, by their `status.nominatedNodeName`.

The scheduler tries a pod's nominated node first, and keeps the pod's room there from pods of no higher priority.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cache

from ..._libraries import msgspec
from ..._model.labels import NODE_NAME
from ..._model.nodes import Node
from ..._model.pods import Pod, TopologySpreadConstraint, load_key
from ..._model.state import State
from ..cluster_state.cluster_state import ClusterState
from ..scheduler.filters import fits_now


def with_own_nominations_pending(pods: list[Pod], nodes: list[Node], state: State) -> list[Pod]:
    """A pod counts as being on its nominated node only if the scheduler may be preempting others there for it.

    The scheduler can also take minutes to notice that a nominated node has gone.
    """
    if all(pod.state != "nominated" for pod in pods):
        return pods
    open_nodes, key = {node.name for node in nodes if node.is_open}, cache(load_key)
    loads = {each.node: each.load for each in state.requests if each.node}
    failed = {each.node for each in state.requests if each.stage == "failed"}
    leaving: dict[str, list[int]] = defaultdict(list)
    for pod in pods:
        if pod.deleted:
            leaving[pod.node].append(pod.pod_class.priority)

    def is_ours(pod: Pod) -> bool:
        if pod.node not in open_nodes:
            return True
        is_planned = pod.node in loads and (
            pod.node in failed or pod.pod_class.daemon or key(pod.pod_class) in loads[pod.node]
        )
        return is_planned and all(priority >= pod.pod_class.priority for priority in leaving[pod.node])

    return [
        msgspec.structs.replace(pod, node="", state="unschedulable", led_to=pod.node)
        if pod.state == "nominated" and is_ours(pod)
        else pod
        for pod in pods
    ]


def hold_room_for_daemons(cluster: ClusterState, opened: Mapping[int, float]) -> dict[Pod, str]:
    """Gives the new nodes' pending DaemonSet pods their room, before other pods take it. Returns their nominations."""
    model, nominations = cluster.model, {}
    nodes = {model.nodes[index].name: index for index in _steered_nodes(cluster, opened)}
    for pod in cluster.snapshot.pods if nodes else ():
        if pod.state == "unschedulable" and pod.pod_class.daemon and not pod.deleted:
            names = (
                name
                for term in pod.pod_class.node_terms
                for each in term
                if each.key == NODE_NAME
                for name in each.values
            )
            if (index := nodes.get(name := next(names, ""))) is None:
                continue
            if index in cluster.upcoming:  # it has a stand-in for each of its daemons
                nominations[pod] = name
            elif fits_now(model, pod.pod_class)[index]:
                model.place(pod, index)
                nominations[pod] = name
    return nominations


def nominate(cluster: ClusterState, opened: Mapping[int, float]) -> dict[Pod, str]:
    """The node of each pending pod that is planned on a new node which has registered."""
    model, nominations = cluster.model, {}
    for index in _steered_nodes(cluster, opened):
        # The scheduler counts a node's nominated pods towards the skew. More than that would block one another.
        spreading: Counter[TopologySpreadConstraint] = Counter()
        for pod in model.pods[index]:
            spread = pod.pod_class.spread
            is_waiting = pod.state == "unschedulable" and not pod.pod_class.custom_scheduler
            if is_waiting and all(spreading[each] < each.max_skew for each in spread):
                spreading.update(spread)
                nominations[pod] = model.nodes[index].name
    return nominations


def _steered_nodes(cluster: ClusterState, opened: Mapping[int, float]) -> Iterator[int]:
    for index, since in opened.items() if cluster.snapshot.can_steer else ():
        if index < len(cluster.snapshot.nodes) and (not since or cluster.now - since < cluster.policy.timings.led_for):
            yield index
