"""A group as a plan sees and changes it: its limits, its size, its next node and its past launches."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from ..._model.groups import Instance, NodeGroup
from ..._model.state import Miss, State
from ..._options.scale import Policy
from ..prices import PriceList
from ..reasons import NodeDecision, ReasonCode


class PlannedGroup:
    def __init__(self, observed: NodeGroup, policy: Policy, state: State) -> None:
        self.observed, self.name, self.weight = observed, observed.name, observed.weight
        option = partial(_group_option, policy, observed.name)
        self.max_size: int = max(observed.min_size, min(observed.max_size, option("max_size", observed.max_size)))
        self.min_size: int = min(self.max_size, max(observed.min_size, option("min_size", 0)))
        self.force_max_size: bool = option("force_max_size", False)
        # After the cloud has refused to enlarge it, other groups are tried first.
        self.priority: float = -math.inf if self.name in state.refused else option("priority", 0)
        self.price, self.price_source, __ = PriceList(policy.prices, state.prices).of_next_node(observed)

        # Its size, as planned so far.
        self.desired = observed.desired
        ended = state.ended_instances
        self.zone_counts = Counter(each.zone for each in observed.in_service if each.id not in ended)
        # The instances that are ready nodes. Their capacity includes that of the nodes that the plan adds.
        self.working: frozenset[str] = frozenset()
        self.working_units = 0

        # The index of its template node in each zone.
        self.templates: dict[str, int] = {}
        # Why it cannot grow, if it cannot.
        self.problem = observed.problem or observed.cannot_grow
        # After a failure it may have only one new node, until that works. These are the failure and the size allowed.
        self.trial, self.trial_size = "", 0
        # The node that came in place of the expected one.
        self.miss: Miss | None = None
        # Why each zone that seems to have no capacity is left out.
        self.outages: dict[str, str] = {}
        # Its failed launches: instances that never joined, and the indices of nodes that never became ready.
        self.never_joined: list[Instance] = []
        self.never_ready: list[int] = []
        self.may_replace = True
        self.warnings: list[str] = []

        # What is remembered of it, as this pass brings it up to date.
        self.observed_node = state.observed_nodes.get(self.name)
        self.backoff = state.backoff.get(self.name)
        self.shortfall = state.shortfalls.get(self.name)
        self.orders = state.orders.get(self.name, [])
        self.misses = state.misses.get(self.name, {})

    def next_zones(self) -> list[str]:
        """The cloud launches into a zone with the fewest instances, among those that have capacity."""
        zones = [zone for zone in self.templates if zone not in self.outages] or list(self.templates)
        fewest = min((self.zone_counts[zone] for zone in zones), default=0)
        return [zone for zone in zones if self.zone_counts[zone] == fewest]

    def resize(self, zone: str, nodes: int, units: int, *, is_working: bool = False) -> None:
        self.zone_counts[zone] += nodes
        self.desired += units
        self.working_units += units * is_working

    def set_working(self, instances: Iterable[Instance]) -> None:
        weights = {each.id: each.weight for each in instances}
        self.working, self.working_units = frozenset(weights), sum(weights.values())

    def termination_blocker(self, instance: Instance) -> NodeDecision | None:
        """Why the group cannot lose this instance, if it cannot."""
        name, rebalancer = self.name, self.observed.rebalancer
        if instance.protected:
            return NodeDecision(
                ReasonCode.SCALE_IN_PROTECTION, "its instance is protected from scale-in", "Lift the protection."
            )
        if self.observed.cannot_shrink:
            return NodeDecision(ReasonCode.SUSPENDED, self.observed.cannot_shrink, "Resume the process.")
        # A failed launch does not count towards the minimum in place of a working node.
        size = min(self.desired, self.working_units) if instance.id in self.working else self.desired
        if size - instance.weight < self.min_size:
            return NodeDecision(
                ReasonCode.MINIMUM_SIZE, f"{name} is at its minimum size of {self.min_size}", "Lower the minimum."
            )
        if rebalancer and not self._is_in_fullest_zone(instance):
            reason = f"its removal would leave the zones of {name} uneven, and {rebalancer} would then kill a node"
            return NodeDecision(
                ReasonCode.ZONE_BALANCE, reason, f"Suspend {rebalancer}, or use one group for each zone."
            )
        return None

    def _is_in_fullest_zone(self, instance: Instance) -> bool:
        zones = self.observed.zones
        return instance.zone not in zones or all(self.zone_counts[instance.zone] >= self.zone_counts[z] for z in zones)


def _group_option(policy: Policy, group: str, name: str, default: Any) -> Any:
    """Looks an option up in `group_options`, where a later entry wins."""
    values = (getattr(each, name) for each in reversed(policy.group_options) if fnmatchcase(group, each.name))
    return next((value for value in values if value is not None), default)
