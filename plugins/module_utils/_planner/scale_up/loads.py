"""Keeps pods on the new nodes that they were planned on. A tight packing is hard to find again."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import cache

from ..._model.pods import Pod, load_key
from ..cluster_state.cluster_state import ClusterState
from ..scheduler.placement import by_quota, place_all


class Loads:
    def __init__(self, cluster: ClusterState) -> None:
        self._cluster, self._key, draining = cluster, cache(load_key), cluster.state.removals
        requests = sorted(cluster.requests().items())
        self._requests = {at: each for at, each in requests if each.stage != "failed" and each.node not in draining}

    def opened(self) -> dict[int, float]:
        """Each new node, with when a pass first saw it take pods. That is 0 if it does not yet."""
        opened = {index: request.since for index, request in self._requests.items()}
        return opened | dict.fromkeys(sorted(self._cluster.upcoming), 0)

    def follow(self, pods: Sequence[Pod]) -> dict[Pod, int]:
        """Places the pods that the loads have room for. A pod keeps the node that it was led to, if it can."""
        model, quotas = self._cluster.model, defaultdict[Hashable, dict[int, int]](dict)
        for index, request in self._requests.items():
            for key, count in (Counter(request.load) - self._counts(index)).items():
                quotas[key][index] = count
        if not quotas:
            return {}
        led: dict[str, list[Pod]] = defaultdict(list)
        for pod in (pods := [pod for pod in pods if self._key(pod.pod_class) in quotas]):
            led[pod.led_to].append(pod)
        placed: dict[Pod, int] = {}
        for index in self._requests:
            placed |= place_all(model, led[model.nodes[index].name], by_quota(model, quotas, self._key, only=index))[0]
        oldest_first = sorted((pod for pod in pods if pod not in placed), key=lambda pod: pod.created)
        return placed | place_all(model, oldest_first, by_quota(model, quotas, self._key))[0]

    def as_planned(self) -> dict[int, dict[str, int]]:
        """The loads to store. A node has none once no pod waits for it."""
        pods = self._cluster.model.pods
        awaited = {index: any(pod.state == "unschedulable" for pod in pods[index]) for index in self.opened()}
        return {index: dict(sorted(self._counts(index).items())) if awaited[index] else {} for index in awaited}

    def _counts(self, index: int) -> Counter[str]:
        pods = self._cluster.model.pods[index]
        return Counter(self._key(pod.pod_class) for pod in pods if pod.needs_room and pod.state != "spare")
