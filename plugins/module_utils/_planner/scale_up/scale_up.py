"""Finds a node for every pending pod: one that is there, one on its way, one marked for removal, or a new one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from ..._model.pods import Pod, demand_key
from ..._model.snapshot import Snapshot
from ..._model.state import LastScaleUp, NodeLoad
from ..._text import counted
from ..cluster_state.cluster_state import ClusterState
from ..plan import PendingPods
from ..scheduler.arrays import np
from ..scheduler.placement import first_fit, largest_first, place_all
from ..schedules import running_beside
from .explain import explain_pending
from .headroom import HeadroomPools
from .interruptions import replace_interrupted_nodes
from .loads import Loads
from .mix.scenarios import STEERED
from .nominations import hold_room_for_daemons, nominate
from .packing import add_nodes_for, repack

# The scheduler retries an unschedulable pod at least every five minutes.
_SCHEDULER_RETRIES_WITHIN = 6 * 60


@dataclass(frozen=True)
class ScaleUp:
    pending: list[PendingPods]
    warnings: list[str] = field(default_factory=list)
    # Whether nodes were added for pods or for headroom, and not only to reach a minimum size.
    ran_out: bool = False
    # The pending pods that the plan has found room for.
    served: Collection[Pod] = ()
    # The nodes about to be interrupted that new ones are to replace.
    replaced: Collection[str] = ()
    # What the new nodes are for, by group, and the pods to lead to them now.
    loads: Mapping[str, list[NodeLoad]] = field(default_factory=dict)
    nominations: Mapping[Pod, str] = field(default_factory=dict)


def plan_scale_up(cluster: ClusterState, headroom: list[Pod]) -> ScaleUp:
    is_awaited = _is_last_scale_up_awaited(cluster)
    for_minimums = _reach_minimum_sizes(cluster)
    _resume_launches(cluster)
    unbound = [pod for pod in cluster.snapshot.pods if pod.is_unbound]
    reasons = {pod: why for pod in unbound if (why := _why_ineligible(cluster, pod))}
    eligible = largest_first(
        cluster.model, (pod for pod in unbound if pod.state == "unschedulable" and pod not in reasons)
    )
    theirs = _served_by_other_schedules(cluster, eligible)
    eligible = [pod for pod in eligible if pod not in theirs]

    promised = _promised(cluster.state.last_scale_up, eligible) if is_awaited else set()
    loads, can_steer = Loads(cluster), cluster.snapshot.can_steer
    nominations = hold_room_for_daemons(cluster, loads.opened())
    placed, unplaced = _place_on_existing_nodes(cluster, [*eligible, *headroom], promised, loads)
    reasons |= _refused_by_scheduler(cluster, placed)
    # The zone of an upcoming node is a guess that may differ between passes, so headroom waits until the node is there.
    headroom_waits = is_awaited and not cluster.added and all(pod.state == "spare" for pod in unplaced)
    before = len(cluster.added)
    left = [] if headroom_waits else add_nodes_for(cluster, unplaced, STEERED if can_steer else None)
    warnings = _filler_warnings(cluster, cluster.added[before:])
    warnings += HeadroomPools(cluster).top_up() if cluster.added or not is_awaited else []

    pending = explain_pending(cluster, left, reasons | _waiting_in_doubt(cluster))
    ran_out = len(cluster.added) > for_minimums
    nominations |= nominate(cluster, loads.opened())
    planned = loads.as_planned()
    _reserve_room(cluster, set(unbound).difference(eligible))
    replaced = replace_interrupted_nodes(cluster)
    return ScaleUp(pending, warnings, ran_out, set(eligible).difference(left), replaced, planned, nominations)


def paused_scale_up(snapshot: Snapshot, reason: str) -> ScaleUp:
    workloads: dict[str, list[Pod]] = defaultdict(list)
    for pod in snapshot.pods:
        if pod.state == "unschedulable" and pod.is_unbound:
            workloads[pod.workload].append(pod)
    return ScaleUp([PendingPods(pods, reason) for pods in workloads.values()])


def _reach_minimum_sizes(cluster: ClusterState) -> int:
    """Returns how many nodes that takes."""
    for group in cluster.groups:
        while group.desired < group.min_size and not cluster.limit(group):
            cluster.add_node(group, group.next_zones()[0])
    return len(cluster.added)


def _resume_launches(cluster: ClusterState) -> None:
    """Counts in what this pass has launched already. If launches into zones were cut short, it evens the zones out."""
    for group in cluster.groups:
        for zone in Counter(group.observed.just_launched).elements():
            cluster.add_node(group, zone, needs_zone=True)
        if group.observed.just_launched or any(order.names_zones for order in group.orders):
            for zone in group.zones_to_fill(max(group.zone_counts.values(), default=0)):
                if not cluster.limit(group):
                    cluster.add_node(group, zone, needs_zone=True)


def _filler_warnings(cluster: ClusterState, added: list[int]) -> list[str]:
    empty = (index for index in added if all(pod.pod_class.daemon for pod in cluster.model.pods[index]))
    return [
        f"The group {group.name} gets {counted(count, 'node')} only to keep its zones even. "
        "One group for each zone would not need that."
        for group, count in Counter(cluster.members[index].group for index in empty).items()
    ]


def _why_ineligible(cluster: ClusterState, pod: Pod) -> str:
    """Why no node is added for the pod, whatever the groups offer."""
    pod_class = pod.pod_class
    if pod.state == "gated":
        return "it has scheduling gates"
    if pod.state == "untried":
        return ""
    if pod_class.priority < cluster.policy.expendable_pods_priority_cutoff:
        return "its priority is below expendable_pods_priority_cutoff"
    if pod_class.unmodelled:
        return f"it uses {pod_class.unmodelled}, which nodefit does not model"
    if pod_class.scale_up_delay and cluster.now - pod.created < pod_class.scale_up_delay:
        return "its pod-scale-up-delay has not passed"
    return ""


def _place_on_existing_nodes(
    cluster: ClusterState, pods: list[Pod], promised: set[Pod], loads: Loads
) -> tuple[dict[Pod, int], list[Pod]]:
    """Returns where pods went, and those that need a new node. A `promised` pod never does."""
    model = cluster.model
    # A node that is being drained comes last, but before a new one. Scale-down then finds that it has to stay.
    rank = np.array([1 if node.name in cluster.state.removals else 2 for node in model.nodes], dtype=np.int8)
    first = loads.follow(pods)
    pods = [pod for pod in pods if pod not in first]
    strays, stranded = place_all(model, [pod for pod in pods if pod in promised], first_fit(model, rank))
    first |= strays
    if stranded and cluster.snapshot.can_steer:
        first = repack(cluster, first, stranded)
    placed, unplaced = place_all(model, [pod for pod in pods if pod not in promised], first_fit(model, rank))
    return first | placed, unplaced


def _reserve_room(cluster: ClusterState, pods: Iterable[Pod]) -> None:
    """The scheduler is about to place these pods, so scale-down may not give their room away."""
    cutoff = cluster.policy.expendable_pods_priority_cutoff
    soon = (pod for pod in pods if pod.state != "gated" and pod.pod_class.priority >= cutoff)
    place_all(cluster.model, largest_first(cluster.model, soon), first_fit(cluster.model))


def _refused_by_scheduler(cluster: ClusterState, placed: dict[Pod, int]) -> dict[Pod, str]:
    """Pods that fit a node in the model, but that the scheduler has long kept off it. A new node would not help."""
    nodes = cluster.model.nodes
    return {
        pod: f"it seems to fit on {nodes[index].name}, so the scheduler has a rule that nodefit does not know"
        for pod, index in placed.items()
        if pod.state == "unschedulable"
        and index not in cluster.upcoming
        and nodes[index].name not in cluster.state.removals
        and cluster.now - max(pod.created, nodes[index].created) > _SCHEDULER_RETRIES_WITHIN
    }


def _waiting_in_doubt(cluster: ClusterState) -> dict[Pod, str]:
    """Pods whose node is on its way, but may not help. They are reported like those that get none."""
    model = cluster.model
    doubts = {
        index: f"the node {model.nodes[index].name} was added for it, but so far {why}"
        for index, why in cluster.settling.items()
    }
    for index in cluster.upcoming.difference(doubts):
        if (group := cluster.members[index].group).trial:
            doubts[index] = f"it waits for a node of {group.name}, which is on trial since {group.trial}"
    return {pod: why for at, why in doubts.items() for pod in model.pods[at] if pod.state == "unschedulable"}


def _served_by_other_schedules(cluster: ClusterState, pods: list[Pod]) -> set[Pod]:
    """Capacity on its way counts, even in the groups of another schedule."""
    scale_ups = filter(None, (each.last_scale_up for each in running_beside(cluster.state, cluster.now)))
    provision_time, ours = cluster.policy.max_node_provision_time, set(cluster.state.groups)
    recent = (each for each in scale_ups if cluster.now - each.at < provision_time and ours.isdisjoint(each.sizes))
    return {pod for each in recent for pod in _promised(each, pods)}


def _is_last_scale_up_awaited(cluster: ClusterState) -> bool:
    """Whether its nodes are still on their way, and none of its groups has a problem."""
    last = cluster.state.last_scale_up
    if not last or not any(cluster.members[index].group.name in last.sizes for index in cluster.upcoming):
        return False
    healthy = {group.name: group.desired for group in cluster.groups if not group.problem}
    return all(healthy.get(name, -1) >= size for name, size in last.sizes.items())


def _promised(last: LastScaleUp | None, pods: list[Pod]) -> set[Pod]:
    """The pods that a scale-up was for. They get no further node while it is awaited, even if they seem not to fit."""
    if not last:
        return set()
    quota, promised = Counter(last.demands), set()
    keys = {pod_class: demand_key(pod_class) for pod_class in {pod.pod_class for pod in pods}}
    for pod in sorted(pods, key=lambda pod: pod.created):
        if pod.created <= last.at + 1 and quota[keys[pod.pod_class]] > 0:
            quota[keys[pod.pod_class]] -= 1
            promised.add(pod)
    return promised
