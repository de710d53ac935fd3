"""Finds a node for every pod that waits: one that is there, one on its way, one marked for removal, or a new one."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from ..fleet.fleet import Fleet
from ..model.pods import Pod, Shape, demand
from ..model.snapshot import Snapshot
from ..model.state import Purchase
from ..scheduler.arrays import np
from ..scheduler.filters import obstacles
from ..scheduler.placement import first_fit, largest_first, place_all
from ..schedules import running_beside
from .headroom import Buffers
from .mix.shopping import sure_of
from .packing import buy_for

_SCHEDULER_RETRIES_WITHIN = 6 * 60


@dataclass(frozen=True)
class Waiting:
    """Pods of one workload that get no new node."""

    pods: list[Pod]
    reason: str
    by_group: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Growth:
    waiting: list[Waiting]
    warnings: list[str]
    # Whether nodes were bought for pods or headroom, rather than to reach a minimum size.
    ran_out: bool
    # The pods that are counting on nodes that have yet to arrive.
    served: list[Pod]


def grow(fleet: Fleet, snapshot: Snapshot, spare: list[Pod]) -> Growth:
    cluster, is_arriving = fleet.cluster, _is_arriving(fleet)
    for group in fleet.groups:
        while group.desired < group.min_size and not fleet.limit(group):
            fleet.buy(group, group.next_zones()[0])
    for_minimums = len(fleet.bought)

    unbound = [pod for pod in snapshot.pods if not (pod.node or pod.deleted or pod.shape.daemon)]
    excuses = {pod: _excuse(fleet, pod, snapshot.now) for pod in unbound}
    wanted = largest_first(cluster, [pod for pod in unbound if pod.state == "unschedulable" and not excuses[pod]])
    theirs = _bought_by_others(fleet, wanted, snapshot.now)
    wanted = [pod for pod in wanted if pod not in theirs]
    promised = _promised(fleet.state.purchase, wanted) if is_arriving else set()
    # A node that is marked for removal comes last, but before a new one. The plan then finds that it has to stay.
    rank = np.array([1 if node.name in fleet.state.removals else 2 for node in cluster.nodes], dtype=np.int8)
    there = first_fit(cluster, rank)
    awaited = place_all(cluster, [pod for pod in wanted if pod in promised], there)[0]
    placed, homeless = place_all(cluster, [pod for pod in (*wanted, *spare) if pod not in promised], there)
    excuses |= _passed_over(fleet, awaited | placed, snapshot.now)
    # Which zone a node on its way is in, and which pods it gets, are guesses that differ from one pass to the next.
    headroom_waits = is_arriving and not fleet.bought and all(pod.state == "spare" for pod in homeless)
    left = [] if headroom_waits else buy_for(fleet, homeless)
    warnings = Buffers(fleet).top_up() if fleet.bought or not is_arriving else []
    excuses |= _let_down(fleet)
    waiting = _explain(fleet, left, {pod: excuse for pod, excuse in excuses.items() if excuse})
    # The scheduler is about to place these, so their room is not free to give away.
    soon = [
        pod
        for pod in unbound
        if pod.state != "gated" and pod.shape.priority >= fleet.policy.expendable_pods_priority_cutoff
    ]
    place_all(cluster, largest_first(cluster, set(soon).difference(wanted)), first_fit(cluster))
    served = list(set(wanted).difference(left))
    return Growth(waiting, warnings, len(fleet.bought) > for_minimums, served)


def purchase(fleet: Fleet, served: list[Pod], now: float) -> Purchase:
    sizes = {fleet.members[index].group.name: fleet.members[index].group.desired for index in fleet.bought}
    demands: Counter[str] = Counter()
    for shape, count in Counter(pod.shape for pod in served).items():
        demands[demand(shape)] += count
    return Purchase(now, dict(sorted(sizes.items())), dict(sorted(demands.items())))


def _excuse(fleet: Fleet, pod: Pod, now: float) -> str:
    """Why no node is bought for it, whatever the groups offer."""
    if pod.state == "gated":
        return "it has scheduling gates"
    if pod.state == "untried":
        return ""
    if pod.shape.priority < fleet.policy.expendable_pods_priority_cutoff:
        return "its priority is below expendable_pods_priority_cutoff"
    if pod.shape.unmodelled:
        return f"it uses {pod.shape.unmodelled}, which nodefit does not model"
    if pod.shape.scale_up_delay and now - pod.created < pod.shape.scale_up_delay:
        return "its pod-scale-up-delay has not passed"
    return ""


def _passed_over(fleet: Fleet, placed: dict[Pod, int], now: float) -> dict[Pod, str]:
    """Pods that the scheduler has long kept off a node that the model fits them on. A new node would fare no better."""
    nodes = fleet.cluster.nodes
    return {
        pod: f"it seems to fit on {nodes[index].name}, so the scheduler has a rule that nodefit does not know"
        for pod, index in placed.items()
        if pod.state == "unschedulable"
        and index not in fleet.arriving
        and nodes[index].name not in fleet.state.removals
        and now - max(pod.created, nodes[index].created) > _SCHEDULER_RETRIES_WITHIN
    }


def _let_down(fleet: Fleet) -> dict[Pod, str]:
    """Pods whose node is on its way, but in doubt. They are reported like those that get none."""
    doubts = {
        index: f"the node {fleet.cluster.nodes[index].name} was bought for it, but so far {why}"
        for index, why in fleet.settling.items()
    }
    for index in fleet.arriving.difference(doubts):
        if (group := fleet.members[index].group).trial:
            doubts[index] = f"it waits for a node of {group.name}, which is on trial since {group.trial}"
    return {pod: why for at, why in doubts.items() for pod in fleet.cluster.pods[at] if pod.state == "unschedulable"}


def _bought_by_others(fleet: Fleet, pods: list[Pod], now: float) -> set[Pod]:
    """Capacity on its way counts, even in the groups of another schedule."""
    purchases = (each.purchase for each in running_beside(fleet.state, now) if each.purchase)
    limit, ours = fleet.policy.max_node_provision_time, set(fleet.state.groups)
    recent = (each for each in purchases if now - each.at < limit and ours.isdisjoint(each.sizes))
    return {pod for each in recent for pod in _promised(each, pods)}


def _is_arriving(fleet: Fleet) -> bool:
    """Whether the last purchase is still on its way, with nothing amiss."""
    last = fleet.state.purchase
    if not last or not any(fleet.members[index].group.name in last.sizes for index in fleet.arriving):
        return False
    sound = {group.name: group.desired for group in fleet.groups if not group.problem}
    return all(sound.get(name, -1) >= size for name, size in last.sizes.items())


def _promised(last: Purchase | None, pods: list[Pod]) -> set[Pod]:
    """Pods that a purchase was for. While it arrives they buy nothing, even if they now seem not to fit."""
    if not last:
        return set()
    quota, promised = Counter(last.demands), set()
    demands = {shape: demand(shape) for shape in {pod.shape for pod in pods}}
    for pod in sorted(pods, key=lambda pod: pod.created):
        if pod.created <= last.at + 1 and quota[demands[pod.shape]] > 0:
            quota[demands[pod.shape]] -= 1
            promised.add(pod)
    return promised


def _explain(fleet: Fleet, left: list[Pod], excuses: dict[Pod, str]) -> list[Waiting]:
    by_shape = {shape: _by_group(fleet, shape) for shape in {pod.shape for pod in left}}
    folded: dict[tuple[object, ...], Waiting] = {}
    for pod in sorted((*left, *excuses), key=lambda pod: (pod.workload, pod.name)):
        by_group = {} if pod in excuses else by_shape[pod.shape]
        key = (pod.workload, excuses.get(pod), *by_group.values())
        if key not in folded:
            folded[key] = Waiting([], excuses.get(pod) or _summary(by_group), by_group)
        folded[key].pods.append(pod)
    return list(folded.values())


def _by_group(fleet: Fleet, shape: Shape) -> dict[str, str]:
    blanks = [index for group in fleet.groups for index in group.blanks.values()]
    obstacle = dict(zip(blanks, obstacles(fleet.cluster, shape, blanks), strict=True))
    reasons = {}
    for group in fleet.groups:
        in_zones = [obstacle[index] for index in group.blanks.values()]
        suited = [zone for zone, index in group.blanks.items() if not obstacle[index]]
        if in_zones and not suited:
            came = group.miss and group.miss.node
            reasons[group.name] = in_zones[0] + (f", as on its new node {came.name}" if came else "")
        elif suited and set(suited) <= set(group.outages):
            reasons[group.name] = group.outages[suited[0]]
        elif any(in_zones) and not (fleet.limit(group) and sure_of(fleet, group, shape)):
            reasons[group.name] = (
                f"AWS picks the zone among {', '.join(group.blanks)}, and in some {next(filter(None, in_zones))}; "
                "use one group for each zone"
            )
        else:
            reasons[group.name] = fleet.limit(group) or "the pods that it must be near have no room beside them"
    return reasons


def _summary(by_group: dict[str, str], shown: int = 4) -> str:
    groups: dict[str, list[str]] = {}
    for name, reason in by_group.items():
        groups.setdefault(reason, []).append(name)
    # A limit is the reason that an operator can most easily do something about.
    ordered = sorted(groups.items(), key=lambda pair: pair[0].startswith(("it needs", "it does not")))
    parts = [f"{', '.join(names[:3])}{' and others' * (len(names) > 3)}: {reason}" for reason, names in ordered]
    return "; ".join(parts[:shown]) + ("; and more" if len(parts) > shown else "") or "no group is managed"
