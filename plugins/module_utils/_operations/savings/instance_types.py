"""Offers a cluster more instance types, to see which of them consolidation would move to."""

from __future__ import annotations

from ..._aws.model.similar_types import similar_groups
from ..._libraries import msgspec
from ..._model.groups import NodeGroup
from ..._planner.cluster_state.group_policy import group_options
from ..._planner.prices import PriceList
from .scenario import Scenario


def with_similar_groups(scenario: Scenario, group: NodeGroup) -> Scenario | None:
    """Adds groups that differ from this one only in their instance type. What is known of it holds for them too."""
    snapshot, options, state = scenario.snapshot, scenario.options, scenario.snapshot.state
    price_list = PriceList(options.prices, state.prices.by_key)
    prices = {each.name: price_list.of_instance(group, each.name).dollars for each in group.launch.instance_types}
    if not (similar := similar_groups(group, prices)):
        return None
    names = [each.name for each, price in similar]
    known = msgspec.structs.replace(state.known(group.name), scaled_up=0, protection=None)
    state = msgspec.structs.replace(state, known_groups={**state.known_groups, **dict.fromkeys(names, known)})
    scenario = scenario.with_cluster(groups=snapshot.groups + [each for each, price in similar], state=state)
    for name in names:
        scenario = scenario.with_group_options(name, priority=group_options(options, group).get("priority"), min_size=0)
    return scenario.with_options(prices=options.prices | {each.name: price for each, price in similar})
