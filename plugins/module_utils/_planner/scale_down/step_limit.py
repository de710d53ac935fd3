"""Counts the drains that begin, so that few do in any minute. The gate holds to the same limit, by the clock."""

from __future__ import annotations

from collections.abc import Mapping

from ..._model.pods import Pod
from ..._model.state import Removal
from ..cluster_state.cluster_state import ClusterState


class StepLimit:
    def __init__(self, cluster: ClusterState, marked: Mapping[str, Removal], index_of: Mapping[str, int]) -> None:
        """`index_of` has the nodes that could be drained. `marked` changes as the plan goes on."""
        self._cluster, self._marked, self._index_of = cluster, marked, index_of
        policy, steps = cluster.policy, cluster.state.steps
        self.limit = max(policy.scale_down_step_fixed, int(policy.scale_down_step_percentage * len(index_of) + 1e-9))
        lasts = policy.timings.step - policy.timings.step_ends_within
        recent = {name for name, at in steps.items() if abs(cluster.now - at) < lasts}
        self._counted = recent.union(filter(self._is_evicting, steps))
        # How many count towards the limit, and how many of those only because they go on evicting.
        self.taken, self._slow = len(self._counted), len(self._counted - recent)

    def is_full(self, *, is_urgent: bool) -> bool:
        """A drain that is slow holds up no urgent one."""
        return self.taken - self._slow * is_urgent >= self.limit

    def is_needed(self, name: str, *, is_replaced: bool) -> bool:
        """An empty node disrupts nothing, so it needs no step. One that is replaced does."""
        has_pods = any(not pod.pod_class.daemon for pod in self._pods_on(name))
        return (has_pods or is_replaced) and not self._has_begun(name)

    def adds_to_the_count(self, name: str, *, is_replaced: bool) -> bool:
        """An earlier pass's drain that only waits, as for a grace period, holds no other up."""
        is_waiting = name in self._cluster.state.removals and not self.has_pods_to_evict(name)
        return self.is_needed(name, is_replaced=is_replaced) and not (is_waiting or name in self._counted)

    def has_pods_to_evict(self, name: str) -> bool:
        """Whether the node is marked, and some of its pods are yet to be evicted."""
        removal = self._marked.get(name)
        return bool(removal and not removal.is_done and any(is_evicted(pod, removal) for pod in self._pods_on(name)))

    def to_remember(self) -> dict[str, float]:
        steps, now, lasts = self._cluster.state.steps, self._cluster.now, self._cluster.policy.timings.step
        return {name: at for name, at in steps.items() if abs(now - at) < lasts or self._has_begun(name)}

    def _has_begun(self, name: str) -> bool:
        removal = self._marked.get(name)
        return bool(removal and removal.pods and removal.stage != "tainted")

    def _is_evicting(self, name: str) -> bool:
        is_waiting = any(pod.deleted for pod in self._pods_on(name))
        return self._has_begun(name) and self.has_pods_to_evict(name) and not is_waiting

    def _pods_on(self, name: str) -> list[Pod]:
        return self._cluster.bound_pods[self._index_of[name]] if name in self._index_of else []


def is_evicted(pod: Pod, removal: Removal) -> bool:
    """Whether the drain evicts the pod. An evicted daemon's successor stays, or the drain would never end."""
    is_successor = pod.pod_class.daemon and pod.created > removal.since
    return pod.state == "bound" and pod.pod_class.evicted and not (pod.deleted or is_successor)
