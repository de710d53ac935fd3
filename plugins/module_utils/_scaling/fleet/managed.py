"""A group as a plan sees and changes it: its limits, its next node, and where its instances are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from ..._options.scale import Policy
from ..machines.prices import price_of
from ..machines.templates import unit_weight
from ..model.groups import Group, Instance
from ..model.state import Miss, State


@dataclass(eq=False)
class ManagedGroup:
    group: Group
    min_size: int
    max_size: int
    force_max_size: bool
    # Lowered for a while after AWS refused a purchase, so that the next pass tries elsewhere first.
    priority: float
    # Of its next node.
    price: float
    price_source: str
    weight: int
    desired: int
    # Instances by zone.
    population: Counter[str]
    # The cluster's index for what its next node would be, by zone.
    blanks: dict[str, int] = field(default_factory=dict)
    # Why it cannot grow, if it cannot.
    problem: str = ""
    # What failed last, if it may have only one new node until that has worked, and its size with that node.
    trial: str = ""
    trial_size: int = 0
    # The node that came in place of the expected one, and why each zone that AWS passed over is out.
    miss: Miss | None = None
    outages: dict[str, str] = field(default_factory=dict)
    # The instances that are working nodes, and their capacity with that of the nodes that the plan buys.
    working: set[str] = field(default_factory=set)
    working_units: int = 0
    # Failed launches: instances that never joined, the indices of nodes that never became ready.
    lost: list[Instance] = field(default_factory=list)
    never_ready: list[int] = field(default_factory=list)
    may_replace: bool = True
    warnings: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.group.name

    def next_zones(self) -> list[str]:
        """AWS launches into a zone with the fewest instances, of those in which it can."""
        zones = [zone for zone in self.blanks if zone not in self.outages] or list(self.blanks)
        fewest = min((self.population[zone] for zone in zones), default=0)
        return [zone for zone in zones if self.population[zone] == fewest]

    def resize(self, zone: str, nodes: int, units: int, *, is_working: bool = False) -> None:
        self.population[zone] += nodes
        self.desired += units
        self.working_units += units * is_working

    def count_working(self, instances: Iterable[Instance]) -> None:
        weights = {each.id: each.weight for each in instances}
        self.working, self.working_units = set(weights), sum(weights.values())

    def size_without(self, instance: Instance) -> int:
        """What would count towards the minimum. Failed launches do not stand in for a working node."""
        size = min(self.desired, self.working_units) if instance.id in self.working else self.desired
        return size - instance.weight

    def would_unbalance(self, instance: Instance) -> bool:
        """AZRebalance answers an uneven group by terminating a node undrained."""
        zones = self.group.zones
        is_balanced_by_aws = instance.zone in zones and "AZRebalance" not in self.group.suspended
        return is_balanced_by_aws and self.population[instance.zone] < max(self.population[zone] for zone in zones)


def ended_instances(state: State) -> set[str]:
    """AWS may go on listing an instance as in service for a moment after it agreed to terminate it."""
    return {removal.instance_id for removal in state.removals.values() if removal.done}.union(state.terminated)


def manage(group: Group, policy: Policy, state: State) -> ManagedGroup:
    def setting(name: str, default: Any) -> Any:
        values = (getattr(each, name) for each in reversed(policy.group_options) if fnmatchcase(group.name, each.name))
        return next((value for value in values if value is not None), default)

    max_size = max(group.min_size, min(group.max_size, setting("max_size", group.max_size)))
    price, price_source = price_of(group, None, policy.prices, state.prices)
    ended = ended_instances(state)
    return ManagedGroup(
        group,
        min_size=min(max_size, max(group.min_size, setting("min_size", 0))),
        max_size=max_size,
        force_max_size=setting("force_max_size", False),
        priority=float("-inf") if group.name in state.refused else setting("priority", 0),
        price=price,
        price_source=price_source,
        weight=unit_weight(group),
        desired=group.desired,
        population=Counter(each.zone for each in group.instances if each.state != "leaving" and each.id not in ended),
        problem=group.problem or ("its Launch process is suspended" if "Launch" in group.suspended else ""),
    )
