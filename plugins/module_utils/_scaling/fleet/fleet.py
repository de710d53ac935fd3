"""The cluster joined to its groups: which node is whose, and buying and giving back within the limits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..._options.scale import Policy
from ..machines.prices import price_of
from ..model.groups import Instance
from ..model.pods import Pod
from ..model.state import State
from ..scheduler.arrays import Array, np
from ..scheduler.cluster import Cluster
from .managed import ManagedGroup


@dataclass(frozen=True)
class Member:
    """A node of a managed group. One that is still to be launched has no instance."""

    group: ManagedGroup
    zone: str
    price: float
    instance: Instance | None = None


@dataclass
class Fleet:
    """The cluster's first indices are the snapshot's nodes, in order; the groups' blanks and their copies follow."""

    cluster: Cluster
    policy: Policy
    state: State
    groups: list[ManagedGroup]
    members: dict[int, Member] = field(default_factory=dict)
    # What is really on each of the snapshot's nodes, whether or not the model gives it room.
    residents: list[list[Pod]] = field(default_factory=list)
    # Nodes that will take pods but do not yet.
    arriving: set[int] = field(default_factory=set)
    # Those of them that are ready, each with what keeps the pods that it was bought for off it so far.
    settling: dict[int, str] = field(default_factory=dict)
    # Why each group that may be another cluster's is left alone.
    foreign: dict[str, str] = field(default_factory=dict)
    bought: list[int] = field(default_factory=list)
    # Of the cluster as planned so far.
    node_count: int = 0
    cores: int = 0
    cost: float = 0

    def member(self, group: ManagedGroup, instance: Instance) -> Member:
        price = price_of(group.group, instance.type, self.policy.prices, self.state.prices)[0]
        return Member(group, instance.zone, price, instance)

    def offers(self) -> Iterator[tuple[ManagedGroup, str]]:
        """Each group that may grow, with each zone that its next node may be in."""
        return ((group, zone) for group in self.groups if not self.limit(group) for zone in group.next_zones())

    def limit(self, group: ManagedGroup) -> str:
        """Why the group may not have another node, if it may not."""
        policy = self.policy
        if group.problem:
            return group.problem
        if group.desired + group.weight > group.max_size:
            return f"it is at its maximum size of {group.max_size}"
        if group.trial and group.desired + group.weight > group.trial_size:
            return f"it gets one node on trial first, since {group.trial}"
        if policy.max_nodes_total is not None and self.node_count >= policy.max_nodes_total:
            return f"the cluster is at max_nodes_total ({policy.max_nodes_total})"
        if policy.max_cores_total is not None:
            cores = self.cluster.nodes[next(iter(group.blanks.values()))].cores
            if self.cores + cores > policy.max_cores_total:
                return f"its node would pass max_cores_total ({policy.max_cores_total})"
        if policy.max_cost_total is not None and self.cost + group.price > policy.max_cost_total + 1e-9:
            return f"its node would pass max_cost_total ({policy.max_cost_total})"
        return ""

    def expect(self, member: Member) -> int:
        """Adds a node that is on its way."""
        blanks = member.group.blanks
        index = self.cluster.copy(blanks.get(member.zone, next(iter(blanks.values()))))
        self.members[index] = member
        self.arriving.add(index)
        return index

    def buy(self, group: ManagedGroup, zone: str) -> int:
        index = self.expect(Member(group, zone, group.price))
        self.bought.append(index)
        self._account(index, 1, group.weight)
        self.cluster.on_rollback(self._cancel, index)
        return index

    def give_back(self, index: int) -> None:
        """Takes a node, which must have been emptied, out of its group."""
        instance = self.members[index].instance
        weight = instance.weight if instance else self.members[index].group.weight
        self._account(index, -1, weight)
        self.cluster.on_rollback(self._account, index, 1, weight)

    def tally(self, member: Member, cores: int, change: int) -> None:
        self.node_count += change
        self.cores += change * cores
        self.cost += change * member.price

    def serving(self) -> Array:
        """Nodes that can take a pod at this moment."""
        serving: Array = self.cluster.open.copy()
        serving[list(self.arriving)] = False
        return serving

    def usage(self) -> Array:
        """The share of each node's CPU, memory and pod slots that is requested."""
        allocatable = self.cluster.allocatable[:3]
        shares: Array = (allocatable - self.cluster.free[:3]) / np.maximum(allocatable, 1)
        return shares

    def _account(self, index: int, change: int, weight: int) -> None:
        member = self.members[index]
        is_working = member.instance is None or member.instance.id in member.group.working
        member.group.resize(member.zone, change, change * weight, is_working=is_working)
        self.tally(member, self.cluster.nodes[index].cores, change)

    def _cancel(self, index: int) -> None:
        self._account(index, -1, self.members[index].group.weight)
        self.bought.pop()
        self.arriving.remove(index)
        del self.members[index]
