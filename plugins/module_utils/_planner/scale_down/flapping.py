"""Stops flapping. Once a drain has twice had to be undone, no pod is evicted until the load changes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

from ..._model.snapshot import Snapshot
from ..._model.state import Failure, LastDrain, Load, Retry
from ..cluster_state.cluster_state import ClusterState


class FlapGuard:
    def __init__(self, cluster: ClusterState) -> None:
        self._cluster, self._snapshot, self.last_drain = cluster, cluster.snapshot, cluster.state.last_drain

    def note_drains(self, marked: Collection[str], *, evicts: bool) -> None:
        """`marked` are all nodes that are to go."""
        snapshot, last, staying = self._snapshot, self.last_drain, self._staying(marked)
        if evicts:
            self.last_drain = LastDrain(snapshot.now, load_of(snapshot), staying, _count_pods(snapshot))
        elif last:
            self.last_drain = LastDrain(last.at, last.load, min(last.nodes, staying), last.pods)

    def note_purchase(self) -> None:
        """Pods that already waited when the last drain began are not its doing."""
        made = [pod.created for pod in self._snapshot.pods if pod.state == "unschedulable"]
        if not (self.last_drain and made and max(made) < self.last_drain.at - 1):
            self.note_shortage()

    def note_shortage(self) -> None:
        """Notes that a node was added or reopened. The last drain is blamed, unless load or nodes have changed."""
        snapshot, last, self.last_drain = self._snapshot, self.last_drain, None
        is_recent = last and snapshot.now - last.at < self._cluster.policy.timings.blamed_for
        if last and is_recent and self._staying(snapshot.state.removals) >= last.nodes:
            load = load_of(snapshot)
            has_more_pods = last.pods is not None and _count_pods(snapshot) > last.pods
            has_grown = has_more_pods or load[0] > last.load[0] or load[1] > last.load[1]
            if not has_grown and is_load_near(snapshot, last.load):
                under_this_load(self._cluster, "flap")  # a strike under another load does not count
                own = min(self._cluster.state.groups)
                self._cluster.retries.strike(Retry("flap", "the last drain had to be undone", own, load=load))

    def is_active(self) -> bool:
        retry = under_this_load(self._cluster, "flap")
        return bool(retry and not self._cluster.retries.is_due(retry))

    def _staying(self, marked: Collection[str]) -> int:
        return sum(node.ready and not node.cordoned and node.name not in marked for node in self._snapshot.nodes)


def under_this_load(cluster: ClusterState, cause: Failure) -> Retry | None:
    """A retry that is about a whole schedule, whose first group stands for it. Another load ends it."""
    retry = cluster.retries.find(cause, min(cluster.state.groups, default=""))
    if retry and retry.load and is_load_near(cluster.snapshot, retry.load):
        return retry
    cluster.retries.clear(retry)
    return None


def is_load_near(snapshot: Snapshot, load: Load) -> bool:
    """Whether the cluster's load is within half an average node of this one."""
    nodes = snapshot.nodes
    return all(
        2 * len(nodes) * abs(now - then) <= sum(node.allocatable.get(resource, 0) for node in nodes)
        for resource, now, then in zip(("cpu", "memory"), load_of(snapshot), load, strict=True)
    )


def _count_pods(snapshot: Snapshot) -> int:
    return sum(pod.needs_room for pod in snapshot.pods)


def load_of(snapshot: Snapshot) -> Load:
    """What the workloads request. It does not change during a drain."""
    counts = Counter(pod.pod_class for pod in snapshot.pods if pod.needs_room)
    cpu, memory = (
        sum(each.requests.get(name, 0) * count for each, count in counts.items()) for name in ("cpu", "memory")
    )
    return cpu, memory
