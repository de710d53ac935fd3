"""Makes a request for each node that a plan adds, with the pods that it is for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache

from ..._libraries import msgspec
from ..._model.labels import ANYWHERE
from ..._model.pods import PodClass, demand_key
from ..._model.state import NodeRequest
from ..cluster_state.cluster_state import ClusterState
from ..cluster_state.planned_group import PlannedGroup
from ..scheduler.filters import fits_now, matches_node
from .mix.problem import has_inter_pod_constraints

# A count takes about 14 bytes. That keeps the demands and the loads each to a quarter of a ConfigMap.
_MOST_COUNTS = 18_000


def launches_in_zones(cluster: ClusterState) -> list[int]:
    """The added nodes whose zone the cloud has to be told, the most needed first."""
    zoned = [index for index in cluster.added if _is_launched_in_zone(cluster, index)]
    named = {cluster.members[index].group for index in zoned}
    # The rebalancer must find even zones after each launch. Without it, only the nodes that make them even are named.
    others = (at for at in cluster.added if cluster.members[at].group in named)
    fillers = (
        at for at in others if cluster.members[at].group.observed.rebalancer or not _pod_classes_on(cluster, [at])
    )
    return list(dict.fromkeys((*zoned, *fillers)))


def planned_requests(cluster: ClusterState, loads: Mapping[int, Mapping[str, int]]) -> list[NodeRequest]:
    """The earlier ones with their new `loads`, and one for each node that is added."""
    earlier, named = cluster.requests(), set(launches_in_zones(cluster))
    requests = earlier | {index: _request(cluster, index, names_zone=index in named) for index in cluster.added}
    room, key = _MOST_COUNTS - sum(len(each.demands) for each in earlier.values()), cache(demand_key)
    last = None
    for index in cluster.added:
        pods = (pod for pod in cluster.model.pods[index] if not pod.pod_class.daemon and pod.state != "untried")
        demands = Counter(key(pod.pod_class) for pod in pods)
        # Past the limit, one request stands for the pods of the rest.
        last = index if last is None or (room := room - len(demands)) >= 0 else last
        requests[last] = msgspec.structs.replace(
            requests[last], demands=dict(demands + Counter(requests[last].demands))
        )
    room = _MOST_COUNTS
    for index, load in loads.items():
        is_open = requests[index].stage == "requested" and not requests[index].zone
        zone = cluster.members[index].zone if is_open and depends_on_zone(cluster, index) else requests[index].zone
        room -= len(load)
        requests[index] = msgspec.structs.replace(requests[index], load=load if room >= 0 else {}, zone=zone)
    planned = set(map(id, earlier.values()))
    return [each for each in cluster.state.requests if id(each) not in planned] + list(requests.values())


def groups_under_pressure(cluster: ClusterState) -> set[PlannedGroup]:
    """The groups that get a node, and those whose nodes could have taken one of the pods that need it."""
    model, found = cluster.model, {cluster.members[index].group for index in cluster.added}
    for pod_class in _pod_classes_on(cluster, cluster.added):
        if len(found) < len(cluster.groups):
            fits = fits_now(model, pod_class)
            found.update(group for group in cluster.groups if any(fits[at] for at in group.templates.values()))
    return found


def depends_on_zone(cluster: ClusterState, index: int) -> bool:
    """Whether the node's pods might not fit if it came up in another of its group's zones."""
    templates = list(cluster.members[index].group.templates.values())
    pod_classes = _pod_classes_on(cluster, [index])
    selective = (each for each in pod_classes if each.claims or each.node_terms != ANYWHERE)
    return any(map(has_inter_pod_constraints, pod_classes)) or not all(
        matches_node(cluster.model, each)[templates].all() for each in selective
    )


def _request(cluster: ClusterState, index: int, *, names_zone: bool) -> NodeRequest:
    member, now = cluster.members[index], cluster.now
    has_zone = names_zone or member.needs_zone or depends_on_zone(cluster, index)
    return NodeRequest(member.group.name, now, since=now, zone=member.zone * has_zone, names_zone=names_zone)


def _is_launched_in_zone(cluster: ClusterState, index: int) -> bool:
    """A plain increase of the group's size is used wherever it will do. The cloud then retries by itself."""
    member, group = cluster.members[index], cluster.members[index].group
    can_choose = group.observed.launches_in_zone and len(group.templates) > 1
    would_err = group.closed_zones or group.observed.zone_strategy == "strict"
    return can_choose and bool(member.needs_zone or would_err or depends_on_zone(cluster, index))


def _pod_classes_on(cluster: ClusterState, indices: Iterable[int]) -> set[PodClass]:
    return {pod.pod_class for index in indices for pod in cluster.model.pods[index] if not pod.pod_class.daemon}
