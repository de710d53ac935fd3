"""The cluster as a plan sees and changes it: its nodes, their groups, and the nodes that are on their way."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from ..._model.groups import Instance
from ..._model.pods import Pod
from ..._model.snapshot import Snapshot
from ..._model.state import State, Unready
from ..._options.scale import Policy
from ..prices import PriceList
from ..reasons import Cause, Obstacle
from ..scheduler.arrays import Array
from ..scheduler.model import SchedulerModel
from .limits import Totals, exceeded_limit, is_limited
from .membership import Proofs
from .planned_group import PlannedGroup

# A group, and a zone that its next node may be in.
Offer = tuple[PlannedGroup, str]


@dataclass(frozen=True)
class Member:
    """A node of a managed group. One that is still to be launched has no instance."""

    group: PlannedGroup
    zone: str
    price: float
    instance: Instance | None = None
    # It is added for this zone, whatever pods the plan puts on it.
    needs_zone: bool = False


@dataclass
class ClusterState:
    """Nodes are known by their index in `model`. The snapshot's come first, in order. Then come the others."""

    snapshot: Snapshot
    policy: Policy
    # What this pass starts from. `snapshot.state` is the same before anything in it has expired.
    state: State
    model: SchedulerModel
    groups: list[PlannedGroup]
    proofs: Proofs
    prices: PriceList
    # The pods that are really on each of the snapshot's nodes, whether or not the model gives them room.
    bound_pods: list[list[Pod]]
    # The shares of each node's CPU, memory and pod slots that are requested, before any change.
    usage: Array = field(init=False)
    members: dict[int, Member] = field(default_factory=dict)
    # Nodes that will take pods, but do not yet.
    upcoming: set[int] = field(default_factory=set)
    # Upcoming nodes that are ready, each with what still keeps its pods off it.
    settling: dict[int, str] = field(default_factory=dict)
    # As in the next state.
    unready: dict[str, Unready] = field(default_factory=dict)
    shifted_zones: frozenset[str] = frozenset()
    # The nodes that this plan adds.
    added: list[int] = field(default_factory=list)
    totals: Totals = field(default_factory=Totals)

    @property
    def now(self) -> float:
        return self.snapshot.now

    @property
    def is_foreign(self) -> bool:
        """Whether every group may belong to another cluster."""
        return 0 < len(self.proofs.foreign) == len(self.groups)

    def joined_instances(self) -> Iterator[str]:
        return (node.instance_id for index, node in enumerate(self.snapshot.nodes) if index in self.members)

    def unready_for(self, index: int) -> float:
        """The seconds on the timer of a node that is not ready."""
        node = self.snapshot.nodes[index]
        unready = self.unready[node.name]
        return self.now - max(unready.since or max(node.created, node.ready_changed), unready.restarted)

    def member(self, group: PlannedGroup, instance: Instance) -> Member:
        return Member(group, instance.zone, self.prices.of_instance(group.observed, instance.type).dollars, instance)

    def offers(self) -> Iterator[Offer]:
        return ((group, zone) for group in self.groups if not self.limit(group) for zone in group.next_zones())

    def limit(self, group: PlannedGroup) -> Obstacle | None:
        """Why the group may not have another node, if it may not."""
        size = group.desired + group.weight
        if group.problem:
            return Obstacle(Cause.GROUP_PROBLEM, group.problem)
        if group.observed.full_zones and not group.next_zones():
            return Obstacle(Cause.GROUP_PROBLEM, next(iter(group.outages.values())))
        if size > group.max_size:
            return Obstacle(Cause.GROUP_MAXIMUM, f"it is at its maximum size of {group.max_size}")
        if group.trial and size > group.trial_size:
            return Obstacle(Cause.GROUP_PROBLEM, f"it gets one node on trial first, since {group.trial}")
        return exceeded_limit(self.policy, self.totals, self.next_node(group)) if is_limited(self.policy) else None

    def route(self, group: PlannedGroup, wanted: Collection[str]) -> list[str]:
        """The group's `route_to` a wanted zone, if the limits allow all its nodes."""
        zones = group.route_to(wanted)
        return [] if not zones or self.limit_on_the_way(group, zones) else zones

    def limit_on_the_way(self, group: PlannedGroup, route: list[str]) -> Obstacle | None:
        """The first limit that the route's nodes would pass. A group on trial may have one whole route."""
        limit = self.limit(group)
        if len(route) < 2:
            return limit
        with self.model.trial():
            self.model.on_rollback(setattr, group, "trial", group.trial)
            group.trial = ""
            for zone in route[:-1]:
                self.add_node(group, zone)
                limit = limit or self.limit(group)
        return limit

    def add_nodes(self, group: PlannedGroup, route: list[str]) -> int:
        """Adds the nodes of a route, and returns the last."""
        for zone in route[:-1]:
            self.add_node(group, zone)
        return self.add_node(group, route[-1], needs_zone=True)

    def next_node(self, group: PlannedGroup) -> Totals:
        """What the group's next node takes of the cluster's limits."""
        return Totals(1, self.model.nodes[next(iter(group.templates.values()))].cores, group.price)

    def expect(self, member: Member) -> int:
        """Puts a node that is on its way into the model."""
        templates = member.group.templates
        index = self.model.copy(templates.get(member.zone, next(iter(templates.values()))))
        self.members[index] = member
        self.upcoming.add(index)
        return index

    def add_node(self, group: PlannedGroup, zone: str, *, needs_zone: bool = False) -> int:
        index = self.expect(Member(group, zone, group.price, needs_zone=needs_zone))
        self.added.append(index)
        self._resize(index, 1, group.weight)
        self.model.on_rollback(self._undo_add, index)
        return index

    def remove_node(self, index: int) -> None:
        """Takes a node out of its group. Its pods must have been moved."""
        member = self.members[index]
        weight = member.instance.weight if member.instance else member.group.weight
        self._resize(index, -1, weight)
        self.model.on_rollback(self._resize, index, 1, weight)

    def replace_node(self, index: int) -> None:
        """Like `remove_node`, but the group keeps its size. It has less working capacity until the cloud refills it."""
        member = self.members[index]
        if member.instance and member.instance.id in member.group.working:
            self.model.on_rollback(setattr, member.group, "working_units", member.group.working_units)
            member.group.working_units -= member.instance.weight

    def serving(self) -> Array:
        """The nodes that can take a pod at this moment."""
        serving: Array = self.model.schedulable.copy()
        serving[list(self.upcoming)] = False
        return serving

    def _resize(self, index: int, change: int, weight: int) -> None:
        member = self.members[index]
        is_working = member.instance is None or member.instance.id in member.group.working
        member.group.resize(member.zone, change, change * weight, is_working=is_working)
        self.totals = self.totals.plus(Totals(1, self.model.nodes[index].cores, member.price), change)

    def _undo_add(self, index: int) -> None:
        self._resize(index, -1, self.members[index].group.weight)
        self.added.pop()
        self.upcoming.remove(index)
        del self.members[index]
