"""Spare capacity: room for pods of a given size, and free resources in each group and zone in use."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from ..._options.headroom import Headroom
from ..fleet.fleet import Fleet
from ..fleet.managed import ManagedGroup
from ..model.labels import Toleration, equal_to
from ..model.nodes import GPU
from ..model.pods import Pod, Shape
from ..scheduler.arrays import Array, np
from ..scheduler.cluster import PODS

Pool = tuple[ManagedGroup, str]

_AFTER_ALL_OTHERS = -(2**32)


def spare_pods(headroom: Headroom) -> list[Pod]:
    pods = []
    for number, wanted in enumerate(headroom.buffer_room_for):
        requests = {"cpu": wanted.cpu, "memory": wanted.memory, GPU: wanted.gpus}
        shape = Shape(
            "(headroom)",
            {name: amount for name, amount in requests.items() if amount},
            priority=_AFTER_ALL_OTHERS,
            node_terms=(equal_to(wanted.node_selector),),
            tolerations=tuple(Toleration(key, "Exists") for key in wanted.tolerate),
            owner_kind="buffer_room_for",
            owner_name=str(number),
        )
        pods += [Pod(f"spare-{number}-{copy}", shape, state="spare") for copy in range(wanted.count)]
    return pods


class Buffers:
    """Free resources are summed over a pool, so a pod that lands on the spare node does not call for another."""

    def __init__(self, fleet: Fleet) -> None:
        policy = fleet.policy
        self._fleet = fleet
        percentages = (policy.buffer_cpu_percentage, policy.buffer_memory_percentage, policy.buffer_pods_percentage)
        self._share = np.array(percentages) / 100
        self._fixed = np.array([policy.buffer_cpu_fixed, policy.buffer_memory_fixed, policy.buffer_pods_fixed])
        self._nodes = policy.buffer_spare_nodes
        self._wanted = bool(self._share.any() or self._fixed.any() or self._nodes)
        # A pool is known by the index of its blank.
        self._pools = {index: (group, zone) for group in fleet.groups for zone, index in group.blanks.items()}

    def short(self, among: Iterable[int]) -> list[Pool]:
        """Which pools of these nodes lack their buffer."""
        if not self._wanted:
            return []
        concerned = self._originals[0][self._fleet.cluster.origin[list(among)]].tolist()
        return [self._pools[blank] for blank in self._short_blanks() if blank in concerned]

    def top_up(self) -> list[str]:
        """Buys what is lacking, and says what could not be bought."""
        fleet, shortfalls = self._fleet, []
        for pool in self.short(fleet.members):
            group, zone = pool
            while self.short([group.blanks[zone]]) and self._can_grow(pool):
                zones = group.next_zones()
                fleet.buy(group, zone if zone in zones else zones[0])
            if self.short([group.blanks[zone]]):
                why = fleet.limit(group) or "AWS may fill its other zones first, and a limit comes before that"
                shortfalls.append(f"The group {group.name} lacks headroom in {zone}: {why}.")
        return shortfalls

    def _can_grow(self, pool: Pool) -> bool:
        """Even if AWS picks other zones whenever it may. Nodes that land only there would come and go for ever."""
        fleet, (group, zone) = self._fleet, pool
        with fleet.cluster.trial():
            while not fleet.limit(group):
                if not (others := [each for each in group.next_zones() if each != zone]):
                    return True
                fleet.buy(group, others[0])
        return False

    @cached_property
    def _originals(self) -> tuple[Array, Array, Array]:
        """For each node that is no copy: its pool or -1, its room for pods other than daemons, and its cordon."""
        fleet, cluster = self._fleet, self._fleet.cluster
        count = int(cluster.origin.max(initial=-1)) + 1
        pools, room = np.full(count, -1), cluster.allocatable[:3, :count].copy()
        pools[list(self._pools)] = list(self._pools)
        for index in range(count):
            if member := fleet.members.get(index):
                pools[index] = member.group.blanks.get(member.zone, -1)
            room[:, index] -= sum(cluster.request(pod.shape)[:3] for pod in cluster.pods[index] if pod.shape.daemon)
        return pools, room, np.array([node.cordoned for node in cluster.nodes[:count]], dtype=bool)

    def _short_blanks(self) -> list[int]:
        cluster = self._fleet.cluster
        pools, room, cordoned = (each[..., cluster.origin] for each in self._originals)
        nodes = np.flatnonzero(cluster.exists & (pools >= 0))
        blanks, numbers = np.unique(pools[nodes], return_inverse=True)

        def by_pool(amounts: Array) -> Array:
            return np.array([np.bincount(numbers, row, len(blanks)) for row in amounts[:, nodes]]).T

        requested, one_node = by_pool(room - cluster.free[:3]), room[:, blanks].T
        free = by_pool(cluster.free[:3].clip(0) * (cluster.open & ~cordoned))
        lacking = (free < self._share * requested + self._fixed + self._nodes * one_node) & (one_node > 0)
        in_use = requested[:, PODS] > 0
        # With no pod in any pool, each that has a node counts as in use, or an idle cluster would have no headroom.
        return list(blanks[lacking.any(axis=1) & (in_use | ~in_use.any())].tolist())
