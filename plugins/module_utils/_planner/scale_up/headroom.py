"""Spare capacity: room for pods of a given size, and free resources in each group and zone in use."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from ..._model.labels import Toleration, equal_to
from ..._model.pods import Pod, PodClass
from ..._model.well_known import GPU
from ..._options.headroom import Headroom
from ..cluster_state.cluster_state import ClusterState
from ..cluster_state.planned_group import PlannedGroup
from ..scheduler.arrays import Array, np
from ..scheduler.model import PODS

Pool = tuple[PlannedGroup, str]

_AFTER_ALL_OTHERS = -(2**32)


def headroom_pods(headroom: Headroom) -> list[Pod]:
    """Stand-ins for the pods that buffer_room_for keeps room for."""
    pods = []
    for number, wanted in enumerate(headroom.buffer_room_for):
        requests = {"cpu": wanted.cpu, "memory": wanted.memory, GPU: wanted.gpus}
        pod_class = PodClass(
            "(headroom)",
            {name: amount for name, amount in requests.items() if amount},
            priority=_AFTER_ALL_OTHERS,
            node_terms=(equal_to(wanted.node_selector),),
            tolerations=tuple(Toleration(key, "Exists") for key in wanted.tolerate),
            owner_kind="buffer_room_for",
            owner_name=str(number),
        )
        pods += [Pod(f"spare-{number}-{copy}", pod_class, state="spare") for copy in range(wanted.count)]
    return pods


class HeadroomPools:
    """Keeps resources free in each pool, which is a group's nodes in one zone. Room is summed over the pool."""

    def __init__(self, cluster: ClusterState) -> None:
        policy = cluster.policy
        self._cluster = cluster
        percentages = (policy.buffer_cpu_percentage, policy.buffer_memory_percentage, policy.buffer_pods_percentage)
        self._share = np.array(percentages) / 100
        self._fixed = np.array([policy.buffer_cpu_fixed, policy.buffer_memory_fixed, policy.buffer_pods_fixed])
        self._nodes = policy.buffer_spare_nodes
        self._wanted = bool(self._share.any() or self._fixed.any() or self._nodes)
        # A pool is known by the index of its template node.
        self._pools = {index: (group, zone) for group in cluster.groups for zone, index in group.templates.items()}

    def short(self, among: Iterable[int]) -> list[Pool]:
        """Which pools of these nodes lack their buffer."""
        if not self._wanted:
            return []
        concerned = self._originals[0][self._cluster.model.origin[list(among)]].tolist()
        return [self._pools[template] for template in self._short_templates() if template in concerned]

    def top_up(self) -> list[str]:
        """Adds the nodes that are lacking. Returns a warning for each pool that stays short."""
        cluster, shortfalls = self._cluster, []
        for pool in self.short(cluster.members):
            group, zone = pool
            while self.short([group.templates[zone]]) and self._can_grow(pool):
                zones = group.next_zones()
                cluster.add_node(group, zone if zone in zones else zones[0])
            if self.short([group.templates[zone]]):
                limit = cluster.limit(group)
                why = limit.reason if limit else "its other zones may be filled first, up to a limit"
                shortfalls.append(f"The group {group.name} lacks headroom in {zone}: {why}.")
        return shortfalls

    def _can_grow(self, pool: Pool) -> bool:
        """Whether the pool is sure to get a node before a limit is reached, even if other zones are filled first."""
        cluster, (group, zone) = self._cluster, pool
        with cluster.model.trial():
            while not cluster.limit(group):
                if not (others := [each for each in group.next_zones() if each != zone]):
                    return True
                cluster.add_node(group, others[0])
        return False

    @cached_property
    def _originals(self) -> tuple[Array, Array, Array]:
        """For each node that is no copy: its pool or -1, its room for pods other than daemons, and its cordon."""
        cluster, model = self._cluster, self._cluster.model
        count = int(model.origin.max(initial=-1)) + 1
        pools, room = np.full(count, -1), model.allocatable[:3, :count].copy()
        pools[list(self._pools)] = list(self._pools)
        for index in range(count):
            if member := cluster.members.get(index):
                pools[index] = member.group.templates.get(member.zone, -1)
            room[:, index] -= sum(model.request(pod.pod_class)[:3] for pod in model.pods[index] if pod.pod_class.daemon)
        return pools, room, np.array([node.cordoned for node in model.nodes[:count]], dtype=bool)

    def _short_templates(self) -> list[int]:
        model = self._cluster.model
        pools, room, cordoned = (each[..., model.origin] for each in self._originals)
        nodes = np.flatnonzero(model.exists & (pools >= 0))
        templates, numbers = np.unique(pools[nodes], return_inverse=True)

        def by_pool(amounts: Array) -> Array:
            return np.array([np.bincount(numbers, row, len(templates)) for row in amounts[:, nodes]]).T

        requested, one_node = by_pool(room - model.free[:3]), room[:, templates].T
        free = by_pool(model.free[:3].clip(0) * (model.schedulable & ~cordoned))
        lacking = (free < self._share * requested + self._fixed + self._nodes * one_node) & (one_node > 0)
        in_use = requested[:, PODS] > 0
        # With no pod in any pool, each that has a node counts as in use, or an idle cluster would have no headroom.
        return list(templates[lacking.any(axis=1) & (in_use | ~in_use.any())].tolist())
