"""Checks whether each scale-up helped the pods that it was for.

One that did not leaves a `Miss`. For a while, the node that really came is then the group's template, or the zone that
got no node is left out. So the same nodes are not added again, and the usual planning finds another group or a reason.
After that while, the group gets one node on trial.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..._digest import digest
from ..._libraries import msgspec
from ..._model.nodes import Node
from ..._model.pods import Pod, PodClass, demand_key
from ..._model.snapshot import Snapshot
from ..._model.state import Miss, Order
from ..._text import clock_time
from ..scheduler.filters import misfit_reasons
from ..scheduler.model import SchedulerModel
from ..templates.learning import SETTLES_WITHIN, age_order
from ..templates.templates import as_started, as_template
from .planned_group import PlannedGroup

# Minutes to wait after each miss in a row. One bad node may be chance, but two are not. A zone recovers by itself.
_NODE_WAITS, _ZONE_WAITS = (15, 12 * 60, 24 * 60), (30, 2 * 60, 8 * 60, 12 * 60)
# Twice the longest wait.
_FORGOTTEN_AFTER = 48 * 3600
# Misses are kept by zone. This is the key of one that is about the node itself.
_NODE = ""


@dataclass(frozen=True)
class StartedNode:
    node: Node
    zone: str
    pods: Sequence[Pod]

    @property
    def daemons(self) -> tuple[PodClass, ...]:
        daemons = (pod.pod_class for pod in self.pods if pod.pod_class.daemon and not pod.deleted)
        return tuple(msgspec.structs.replace(each, claims=(), own_claims=()) for each in daemons)

    @property
    def demands(self) -> set[str]:
        """The `demand_key` of each pod that runs on it."""
        return set(map(demand_key, {pod.pod_class for pod in self.pods}))


class OrderReview:
    """Brings one group's orders and misses up to date. `templates` are the nodes that were expected, by zone."""

    def __init__(self, group: PlannedGroup, templates: Mapping[str, Node], snapshot: Snapshot) -> None:
        self._group, self._templates, self._snapshot = group, templates, snapshot
        self._now, self._provision_time = snapshot.now, group.policy.max_node_provision_time
        self._zone_counts = Counter(each.zone for each in group.observed.in_service)
        # The usual fixes are another launch template and other DaemonSets.
        daemons = sorted((each.namespace, each.owner_name, demand_key(each)) for each in snapshot.daemon_sets)
        self._key = digest(group.observed.launch_key, daemons)
        self._misses = {
            where: miss
            for where, miss in group.misses.items()
            if miss.key == self._key and self._now < miss.until + _FORGOTTEN_AFTER
        }
        # New nodes that may yet take their pods, each with what keeps the pods off so far.
        self.settling: dict[str, str] = {}

    def run(
        self,
        started: Sequence[StartedNode],
        pending: Mapping[PodClass, str],
        draining: Collection[str],
        *,
        has_upcoming: bool,
    ) -> None:
        """`pending` has the `demand_key` of each class of pod that has no node."""
        self._revise_zone_misses()
        self._revise_node_miss(started, draining)
        still_open = []
        for order in self._group.orders:
            new = [each for each in started if each.node.created > order.at - 1 and each.node.name not in order.known]
            is_overdue = self._now - order.at > self._provision_time + SETTLES_WITHIN
            is_delivered = bool(new) and (len(new) >= order.nodes or is_overdue or not has_upcoming)
            unserved = {pod_class: key for pod_class, key in pending.items() if key in order.demands}
            if is_delivered and not any(each.names_zones for each in self._group.orders):
                self._check_zones(order, unserved.values())
            is_over = is_delivered and (not unserved or self._has_missed(new, unserved))
            if not is_over and (self.settling or not is_overdue):
                still_open.append(order)
        self._group.orders, self._group.misses = still_open, self._misses
        self._apply_misses(set(pending.values()))

    def _apply_misses(self, pending: set[str]) -> None:
        group = self._group
        for where, miss in self._misses.items():
            is_wanted = not pending.isdisjoint(miss.demands)
            if self._now >= miss.until:
                group.trial = group.trial or (miss.reason if is_wanted else "")
                continue
            if where == _NODE:
                group.miss = miss
            else:
                group.outages[where] = f"{miss.reason}, and is tried again at {clock_time(miss.until)}"
            if is_wanted:
                group.warnings.append(
                    f"A scale-up of the group {group.name} did not help: {miss.reason}. It is not repeated before "
                    f"{clock_time(miss.until)}, unless the launch template or a DaemonSet changes."
                )

    def _revise_zone_misses(self) -> None:
        """A zone that has got an instance since has capacity again."""
        for zone in [zone for zone in self._misses if zone != _NODE]:
            if self._zone_counts[zone] > self._misses[zone].instances:
                del self._misses[zone]
            else:
                self._update(zone, instances=self._zone_counts[zone])

    def _revise_node_miss(self, started: Sequence[StartedNode], draining: Collection[str]) -> None:
        """The node may have recovered since, or a later one may have come out better."""
        miss = self._misses.get(_NODE)
        if not (miss and miss.node):
            return
        later = [each for each in started if age_order(each.node) >= age_order(miss.node)]
        if any(each.demands.intersection(miss.demands) for each in later):
            del self._misses[_NODE]
        elif working := [each for each in later if each.node.ready and each.node.name not in draining]:
            latest = max(working, key=lambda each: age_order(each.node))
            # What someone has put on it since says nothing of the next one.
            taints = tuple(each for each in latest.node.taints if each in miss.node.taints)
            node = msgspec.structs.replace(
                latest.node, taints=taints, cordoned=latest.node.cordoned and miss.node.cordoned
            )
            self._update(_NODE, node=node, daemons=latest.daemons)

    def _check_zones(self, order: Order, demands: Iterable[str]) -> None:
        """The cloud launches into the emptiest zone if it can. So a zone that it skipped has no capacity."""
        now, before, group = self._zone_counts, Counter(order.zones), self._group.observed
        fullest = max((count for zone, count in now.items() if count > before[zone]), default=0)
        for zone in group.zones:
            if now[zone] == before[zone] < fullest - 1:
                skipped = f"{group.cloud} launched into other zones when {zone} was next"
                reason = f"{skipped}, so that zone seems to have no capacity"
                self._strike(zone, _ZONE_WAITS, reason, demands)
                self._update(zone, instances=now[zone])

    def _has_missed(self, new: Sequence[StartedNode], unserved: Mapping[PodClass, str]) -> bool:
        """Other pods may have taken the room. It is a miss only if a pod fits none of the nodes even when empty."""
        served = set().union(*(each.demands for each in new))
        pod_classes = [pod_class for pod_class, key in unserved.items() if key not in served]
        if not (pod_classes and self._templates):
            return False
        misfits, earlier = self._misfits([(each.node, each) for each in new], pod_classes), self._misses.get(_NODE)
        if not misfits:
            if earlier and any(unserved[each] in earlier.demands for each in pod_classes):
                del self._misses[_NODE]
            return False
        young = [each for each in new if self._is_settling(each.node) and each.zone in self._templates]
        once_started = [(as_started(each.node, self._templates[each.zone]), each) for each in young]
        if not (lasting := self._misfits(once_started, list(misfits)) if young else misfits):
            self.settling |= {each.node.name: next(iter(misfits.values())) for each in young}
            return False
        latest = max(new, key=lambda each: age_order(each.node))
        reason = (
            f"the new node {latest.node.name} could not take its pod, since {min(map(misfits.__getitem__, lasting))}"
        )
        self._strike(_NODE, _NODE_WAITS, reason, map(unserved.__getitem__, lasting))
        self._update(_NODE, node=latest.node, daemons=latest.daemons)
        return True

    def _is_settling(self, node: Node) -> bool:
        is_fresh = self._now - max(node.created, node.ready_changed) < SETTLES_WITHIN
        return is_fresh and self._now - node.created < self._provision_time

    def _misfits(
        self, nodes: Sequence[tuple[Node, StartedNode]], pod_classes: Collection[PodClass]
    ) -> dict[PodClass, str]:
        """The pods that would fit on none of these nodes, in any zone and with only their daemons, and why not."""
        copies = [
            (as_template(self._group.observed, node, template), started)
            for node, started in nodes
            for zone, template in sorted(self._templates.items(), key=lambda pair: pair[0] != started.zone)
        ]
        daemons = [(pod, at) for at, (node, each) in enumerate(copies) for pod in each.pods if pod.pod_class.daemon]
        alone = {each: msgspec.structs.replace(each, affinity=(), spread=()) for each in pod_classes}
        known, snapshot = {*alone.values(), *(pod.pod_class for pod, at in daemons)}, self._snapshot
        model = SchedulerModel([node for node, each in copies], known, snapshot.volumes, snapshot.namespace_labels)
        model.load([pod for pod, at in daemons], [at for pod, at in daemons])
        found = {each: misfit_reasons(model, alone[each], list(range(len(copies)))) for each in pod_classes}
        return {pod_class: reasons[0] for pod_class, reasons in found.items() if all(reasons)}

    def _strike(self, where: str, waits: Sequence[int], reason: str, demands: Iterable[str]) -> None:
        """Counts a miss, unless the wait after the last one is still running."""
        miss = self._misses.setdefault(where, Miss(self._key, reason))
        self._update(where, demands=tuple(sorted({*miss.demands, *demands})))
        if self._now >= miss.until:
            until = self._now + 60 * waits[min(miss.strikes, len(waits) - 1)]
            self._update(where, reason=reason, until=until, strikes=miss.strikes + 1)

    def _update(self, where: str, **changes: Any) -> None:
        self._misses[where] = msgspec.structs.replace(self._misses[where], **changes)
