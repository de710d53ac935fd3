"""What a node costs, in dollars an hour: the user's price, or else the cloud's, or else an estimate."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from .._model.groups import SPOT_SHARE, NodeGroup, price_key


class Price(NamedTuple):
    dollars: float
    # "given", "estimate", or the cloud's name.
    source: str
    is_estimate: bool = False


class PriceList:
    def __init__(self, given: Mapping[str, float], known: Mapping[str, float]) -> None:
        self._given, self._known = given, known

    def of_instance(self, group: NodeGroup, instance_type: str) -> Price:
        key = price_key(instance_type, group.launch.spot)
        for name in (*group.names, key, instance_type):
            if name in self._given:
                return Price(self._given[name], "given")
        if key in self._known:
            return Price(self._known[key], group.cloud.lower())
        on_demand = self._known.get(instance_type, group.estimated_prices[instance_type])
        return Price(on_demand * (SPOT_SHARE if group.launch.spot else 1), "estimate", is_estimate=True)

    def of_next_node(self, group: NodeGroup) -> Price:
        """The most that one more node may cost, since the cloud picks the instance type."""
        weights = {each.name: each.weight for each in group.launch.instance_types}
        weights = weights or {each.type: each.weight for each in group.instances} or {"": group.weight}
        prices = [
            price._replace(dollars=price.dollars * math.ceil(group.weight / weight))
            for price, weight in ((self.of_instance(group, name), weight) for name, weight in weights.items())
        ]
        # A price that is known must not lose to an estimate for the group's other types.
        return max([price for price in prices if not price.is_estimate] or prices)
