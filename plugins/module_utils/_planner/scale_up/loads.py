"""Remembers which pods each new node is for. A tight packing is hard to find again, so later passes follow it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cache

from ..._model.pods import Pod, load_key
from ..._model.state import NodeLoad
from ..cluster_state.cluster_state import ClusterState
from ..cluster_state.planned_group import PlannedGroup
from ..scheduler.placement import by_quota, place_all
from .orders import depends_on_zone

# A count takes about 14 bytes, and a load as much as six. That keeps them to a quarter of a ConfigMap.
_MOST_COUNTS, _COUNTS_PER_LOAD = 18_000, 6
# A node that registered this shortly before the last pass may not have been in its read.
_READ_LAG = 5


class Loads:
    """The loads of the new nodes: those that are on their way, and those that have opened while pods still wait."""

    def __init__(self, cluster: ClusterState) -> None:
        self._cluster, self._key = cluster, cache(load_key)
        # By index. A node that no stored load was meant for has an empty one.
        self._loads: dict[int, NodeLoad] = {}
        self._groups = [
            group for group in cluster.groups if cluster.snapshot.can_steer or group.name in cluster.state.loads
        ]
        for group, indices in self._by_group(cluster.members).items():
            self._loads |= self._match(group, indices)

    def opened(self) -> dict[int, float]:
        """Each new node, with when a pass first saw it take pods. That is 0 if it does not yet."""
        cluster = self._cluster
        opened = {index: load.opened or cluster.now for index, load in self._loads.items()}
        return opened | dict.fromkeys(sorted(cluster.upcoming), 0)

    def follow(self, pods: Sequence[Pod]) -> dict[Pod, int]:
        """Places the pods that the loads have room for. A pod keeps the node that it was led to, if it can."""
        model, quotas = self._cluster.model, defaultdict[Hashable, dict[int, int]](dict)
        for index, load in self._loads.items():
            for key, count in (Counter(load.pods) - self._counts(index)).items():
                quotas[key][index] = count
        if not quotas:
            return {}
        led: dict[str, list[Pod]] = defaultdict(list)
        for pod in (pods := [pod for pod in pods if self._key(pod.pod_class) in quotas]):
            led[pod.led_to].append(pod)
        placed: dict[Pod, int] = {}
        for index in self._loads:
            placed |= place_all(model, led[model.nodes[index].name], by_quota(model, quotas, self._key, only=index))[0]
        oldest_first = sorted((pod for pod in pods if pod not in placed), key=lambda pod: pod.created)
        return placed | place_all(model, oldest_first, by_quota(model, quotas, self._key))[0]

    def as_planned(self) -> dict[str, list[NodeLoad]]:
        """The loads to store, by group. A group has none once no pod waits for its new nodes."""
        cluster, opened, room, stored = self._cluster, self.opened(), _MOST_COUNTS, {}
        for group, indices in self._by_group(opened).items():
            if any(pod.state == "unschedulable" for index in indices for pod in cluster.model.pods[index]):
                loads = [self._load(index, opened[index]) for index in indices]
                size = sum(len(load.pods) + _COUNTS_PER_LOAD for load in loads)
                if size <= room:
                    stored[group.name], room = loads, room - size
        return stored

    def _match(self, group: PlannedGroup, indices: list[int]) -> dict[int, NodeLoad]:
        """A load stays with its node. The others go to nodes that have none, first those that need a certain zone."""
        cluster, stored = self._cluster, self._cluster.state.loads.get(group.name, [])
        named, matched = {load.node: load for load in stored if load.node}, {}
        free: list[int] = []
        for index in indices:
            node = cluster.model.nodes[index]
            load = named.get(node.name)
            if load and cluster.now - (load.opened or cluster.now) < group.policy.max_node_provision_time:
                matched[index] = load
            elif index in cluster.upcoming or 0 < cluster.snapshot.state.last_pass < node.created + _READ_LAG:
                free.append(index)
        for load in sorted((load for load in stored if not load.node), key=lambda load: not load.zone):
            if (found := next((at for at in free if load.zone in ("", cluster.members[at].zone)), None)) is not None:
                matched[found] = load
                free.remove(found)
        return dict(sorted((matched | dict.fromkeys(free, NodeLoad())).items()))

    def _load(self, index: int, opened: float) -> NodeLoad:
        cluster, counts = self._cluster, dict(sorted(self._counts(index).items()))
        if index < len(cluster.snapshot.nodes):
            return NodeLoad(counts, node=cluster.model.nodes[index].name, opened=opened)
        return NodeLoad(counts, zone=cluster.members[index].zone if depends_on_zone(cluster, index) else "")

    def _counts(self, index: int) -> Counter[str]:
        pods = self._cluster.model.pods[index]
        return Counter(self._key(pod.pod_class) for pod in pods if pod.needs_room and pod.state != "spare")

    def _by_group(self, indices: Iterable[int]) -> dict[PlannedGroup, list[int]]:
        cluster, found = self._cluster, {group: list[int]() for group in self._groups}
        for index in sorted(indices) if found else ():
            if cluster.model.nodes[index].name not in cluster.state.removals:
                found.get(cluster.members[index].group, []).append(index)
        return found
