"""Spare capacity: room for pods of a given size, and free resources in each group and zone in use."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ..._options.headroom import Headroom
from ..fleet.fleet import Fleet
from ..fleet.managed import ManagedGroup
from ..model.labels import Toleration, equal_to
from ..model.nodes import GPU
from ..model.pods import Pod, Shape
from ..scheduler.arrays import Array, np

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
        self.wanted = bool(self._share.any() or self._fixed.any() or self._nodes)

    def short(self, among: Iterable[int]) -> list[Pool]:
        """Which pools of these nodes lack their buffer."""
        if not self.wanted:
            return []
        members = self._fleet.members
        pools = {(members[index].group, members[index].zone) for index in among if index in members}
        return [pool for pool, nodes in self._pools().items() if pool in pools and self._is_short(pool, nodes)]

    def top_up(self) -> list[str]:
        """Buys what is lacking, and says what could not be bought."""
        fleet, shortfalls = self._fleet, []
        for pool in self.short(list(fleet.members)):
            group, zone = pool
            nodes = self._pools()[pool]
            while self._is_short(pool, nodes) and self._can_grow(pool):
                zones = group.next_zones()
                index = fleet.buy(group, zone if zone in zones else zones[0])
                nodes += [index] if zone in zones else []
            if self._is_short(pool, nodes):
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

    def _pools(self) -> dict[Pool, list[int]]:
        pools: dict[Pool, list[int]] = defaultdict(list)
        for index, member in self._fleet.members.items():
            if member.zone in member.group.blanks:
                pools[member.group, member.zone].append(index)
        return pools

    def _is_short(self, pool: Pool, nodes: list[int]) -> bool:
        cluster = self._fleet.cluster
        pods = [pod for index in nodes for pod in cluster.pods[index] if not pod.shape.daemon]
        # With no pod in any pool, each that has a node counts as in use, or an idle cluster would have no headroom.
        if not pods and any(not pod.shape.daemon for index in self._fleet.members for pod in cluster.pods[index]):
            return False
        usable = [index for index in nodes if cluster.open[index] and not cluster.nodes[index].cordoned]
        requested: Array = sum((cluster.request(pod.shape)[:3] for pod in pods), np.zeros(3))
        one_node = cluster.free[:3, pool[0].blanks[pool[1]]]
        wanted = self._share * requested + self._fixed + self._nodes * one_node
        return bool(((cluster.free[:3, usable].clip(0).sum(axis=1) < wanted) & (one_node > 0)).any())
