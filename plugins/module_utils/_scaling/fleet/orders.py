"""Remembers what each purchase was for, and checks whether it helped.

One that did not leaves a `Miss`. For a while, the node that really came is then the group's template, or the zone that
AWS passed over is out. So the same pods are not bought for again, and the usual planning finds them another group or
a reason. After that while, the group gets one node on trial.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..._libraries import msgspec
from ..machines.learning import SETTLES_WITHIN, birth
from ..machines.templates import as_started, as_template
from ..model.groups import digest
from ..model.nodes import Node
from ..model.pods import Pod, Shape, demand
from ..model.snapshot import Snapshot
from ..model.state import Miss, Order, State
from ..scheduler.cluster import Cluster
from ..scheduler.filters import obstacles
from .fleet import Fleet
from .launches import clock_time
from .managed import ManagedGroup

# Minutes of rest after each miss in a row. One bad node may be chance, and two are not. Capacity comes back by itself.
_NODE_RESTS, _ZONE_RESTS = (15, 12 * 60, 24 * 60), (30, 2 * 60, 8 * 60, 12 * 60)
_FORGOTTEN_AFTER = 48 * 3600
# The key of a miss that is about no zone.
_NODE = ""


@dataclass(frozen=True)
class Delivered:
    """A node of the group that has started."""

    node: Node
    zone: str
    pods: Sequence[Pod]

    @property
    def daemons(self) -> tuple[Shape, ...]:
        shapes = (pod.shape for pod in self.pods if pod.shape.daemon and not pod.deleted)
        return tuple(msgspec.structs.replace(shape, claims=(), own_claims=()) for shape in shapes)

    def serves(self) -> set[str]:
        return {demand(shape) for shape in {pod.shape for pod in self.pods}}


def place_orders(fleet: Fleet, snapshot: Snapshot) -> None:
    """Records the plan's purchases, each with the pods that are counting on it."""
    for group in {fleet.members[index].group: None for index in fleet.bought}:
        bought = [index for index in fleet.bought if fleet.members[index].group is group]
        shapes = {pod.shape for index in bought for pod in fleet.cluster.pods[index] if not pod.shape.daemon}
        ids = {each.id for each in group.group.instances}
        order = Order(
            snapshot.now,
            len(bought),
            sorted(set(map(demand, shapes))),
            dict(_population(group)),
            [node.name for node in snapshot.nodes if node.created > snapshot.now - 1 and node.instance_id in ids],
        )
        fleet.state.orders.setdefault(group.name, []).append(order)


class Review:
    """Brings one group's orders and misses up to date. `templates` are what its nodes were expected to be, by zone."""

    def __init__(
        self, group: ManagedGroup, templates: Mapping[str, Node], snapshot: Snapshot, state: State, limit: float
    ) -> None:
        self._group, self._templates, self._snapshot, self._state = group, templates, snapshot, state
        self._now, self._limit = snapshot.now, limit
        # The usual cures are another launch template and other DaemonSets.
        daemons = sorted((each.namespace, each.owner_name, demand(each)) for each in snapshot.daemon_sets)
        self._key = digest(group.group.launch_key, daemons)
        self._misses = {
            where: miss
            for where, miss in state.misses.pop(group.name, {}).items()
            if miss.key == self._key and self._now < miss.until + _FORGOTTEN_AFTER
        }
        # New nodes that may yet come to take their pods, each with what keeps them off so far.
        self.settling: dict[str, str] = {}

    def run(self, started: Sequence[Delivered], waiting: Mapping[Shape, str], *, is_arriving: bool) -> None:
        """`waiting` has the demand of each kind of pod that has no node."""
        self._revise(started)
        still_open = []
        for order in self._state.orders.pop(self._group.name, ()):
            new = [each for each in started if each.node.created > order.at - 1 and each.node.name not in order.known]
            is_overdue = self._now - order.at > self._limit + SETTLES_WITHIN
            is_delivered = bool(new) and (len(new) >= order.nodes or is_overdue or not is_arriving)
            unserved = {shape: key for shape, key in waiting.items() if key in order.demands}
            if is_delivered:
                self._check_zones(order, unserved.values())
            is_over = is_delivered and (not unserved or self._has_missed(new, unserved))
            if not is_over and (self.settling or not is_overdue):
                still_open.append(order)
        if still_open:
            self._state.orders[self._group.name] = still_open
        if self._misses:
            self._state.misses[self._group.name] = self._misses
        self._apply(set(waiting.values()))

    def _apply(self, waiting: set[str]) -> None:
        group = self._group
        for where, miss in self._misses.items():
            is_wanted = not waiting.isdisjoint(miss.demands)
            if self._now >= miss.until:
                group.trial = group.trial or (miss.reason if is_wanted else "")
                continue
            if where == _NODE:
                group.miss = miss
            else:
                group.outages[where] = f"{miss.reason}, and is tried again at {clock_time(miss.until)}"
            if is_wanted:
                group.warnings.append(
                    f"A purchase in the group {group.name} did not help: {miss.reason}. It is not repeated before "
                    f"{clock_time(miss.until)}, unless the launch template or a DaemonSet changes."
                )

    def _revise(self, started: Sequence[Delivered]) -> None:
        """Lets later evidence count: an instance in the zone, or a node that has recovered or came out better."""
        for zone in [zone for zone in self._misses if zone != _NODE]:
            instances = _population(self._group)[zone]
            if instances > self._misses[zone].instances:
                del self._misses[zone]
            else:
                self._misses[zone].instances = instances
        miss = self._misses.get(_NODE)
        if not (miss and miss.node):
            return
        later = [each for each in started if birth(each.node) >= birth(miss.node)]
        if any(each.serves().intersection(miss.demands) for each in later):
            del self._misses[_NODE]
        elif working := [each for each in later if each.node.ready and each.node.name not in self._state.removals]:
            latest = max(working, key=lambda each: birth(each.node))
            # What someone has put on it since says nothing of the next one.
            taints = tuple(each for each in latest.node.taints if each in miss.node.taints)
            cordoned = latest.node.cordoned and miss.node.cordoned
            miss.node = msgspec.structs.replace(latest.node, taints=taints, cordoned=cordoned)
            miss.daemons = latest.daemons

    def _check_zones(self, order: Order, demands: Iterable[str]) -> None:
        """AWS launches into the emptiest zone, unless it cannot."""
        now, before = _population(self._group), Counter(order.zones)
        fullest = max((count for zone, count in now.items() if count > before[zone]), default=0)
        for zone in self._group.group.zones:
            if now[zone] == before[zone] < fullest - 1:
                reason = f"AWS launched into other zones when {zone} was next, so that zone seems to have no capacity"
                self._strike(zone, _ZONE_RESTS, reason, demands).instances = now[zone]

    def _has_missed(self, new: Sequence[Delivered], unserved: Mapping[Shape, str]) -> bool:
        """Other pods may have taken the room. It is a miss only if a pod fits none of the nodes even when empty."""
        served = set().union(*(each.serves() for each in new))
        shapes = [shape for shape, key in unserved.items() if key not in served]
        if not (shapes and self._templates):
            return False
        misfits = self._misfits([(each.node, each) for each in new], shapes)
        earlier = self._misses.get(_NODE)
        if earlier and not misfits and any(unserved[shape] in earlier.demands for shape in shapes):
            del self._misses[_NODE]
        if not misfits:
            return False
        young = [each for each in new if self._is_settling(each.node) and each.zone in self._templates]
        hopes = [(as_started(each.node, self._templates[each.zone]), each) for each in young]
        if not (hopeless := self._misfits(hopes, list(misfits)) if hopes else misfits):
            self.settling |= {each.node.name: next(iter(misfits.values())) for each in young}
            return False
        latest = max(new, key=lambda each: birth(each.node))
        why = min(misfits[shape] for shape in hopeless)
        reason = f"the new node {latest.node.name} could not take its pod, since {why}"
        miss = self._strike(_NODE, _NODE_RESTS, reason, (unserved[shape] for shape in hopeless))
        miss.node, miss.daemons = latest.node, latest.daemons
        return True

    def _is_settling(self, node: Node) -> bool:
        is_fresh = self._now - max(node.created, node.ready_changed) < SETTLES_WITHIN
        return is_fresh and self._now - node.created < self._limit

    def _misfits(self, nodes: Sequence[tuple[Node, Delivered]], shapes: Collection[Shape]) -> dict[Shape, str]:
        """The pods that would fit on none of these nodes, with only their daemons and in any zone, and why not."""
        copies = [
            (as_template(self._group.group, node, template), delivered)
            for node, delivered in nodes
            for zone, template in sorted(self._templates.items(), key=lambda pair: pair[0] != delivered.zone)
        ]
        daemons = [(pod, at) for at, (node, each) in enumerate(copies) for pod in each.pods if pod.shape.daemon]
        alone = {shape: msgspec.structs.replace(shape, affinity=(), spread=()) for shape in shapes}
        known = {*alone.values(), *(pod.shape for pod, at in daemons)}
        snapshot = self._snapshot
        cluster = Cluster([node for node, each in copies], known, snapshot.volumes, snapshot.namespace_labels)
        cluster.load([pod for pod, at in daemons], [at for pod, at in daemons])
        found = {shape: obstacles(cluster, alone[shape], list(range(len(copies)))) for shape in shapes}
        return {shape: reasons[0] for shape, reasons in found.items() if all(reasons)}

    def _strike(self, where: str, rests: Sequence[int], reason: str, demands: Iterable[str]) -> Miss:
        """A miss that is still resting is not counted twice."""
        miss = self._misses.setdefault(where, Miss(self._key, reason))
        miss.demands = sorted({*miss.demands, *demands})
        if self._now >= miss.until:
            miss.reason, miss.until = reason, self._now + 60 * rests[min(miss.strikes, len(rests) - 1)]
            miss.strikes += 1
        return miss


def _population(group: ManagedGroup) -> Counter[str]:
    return Counter(each.zone for each in group.group.instances if each.state != "leaving")
