"""Launches the nodes that need a certain zone. The cloud answers at once, so a failure leads straight to a new plan."""

from __future__ import annotations

import secrets
from collections import Counter
from typing import Any

from ..._errors import ApiError
from ..._libraries import msgspec
from ..._model.groups import NodeGroup
from ..._model.state import Retry
from ..._planner import next_state, sizes
from ..._ports import MOST_IN_A_LAUNCH
from .add_nodes import buy, report
from .context import PassContext
from .gate.gate import Gate
from .gate.purchases import Order
from .read import plan_from

# More calls would take too long. A plain raise keeps the zones even too, for a node or two more.
_MOST_ONE_BY_ONE = 20


def launch_in_zones(context: PassContext, gate: Gate) -> set[str]:
    """Returns the groups whose failure may pass, and which the next pass tries again in the same way.

    Any other failure rules out a zone or this way of launching, so the planning ends.
    """
    launched, postponed = Counter[tuple[str, str]](), set[str]()
    while missing := [
        each for each in (Counter(context.plan.in_zones) - launched).items() if each[0][0] not in postponed
    ]:
        group = context.plan.groups[name := missing[0][0][0]].observed
        zones = {zone: nodes for (each, zone), nodes in missing if each == name}
        if group.rebalancer and sum(zones.values()) > _MOST_ONE_BY_ONE:
            _plan_again(context, launched, name, launches_in_zone=False)
            continue
        zone, wanted = _next_launch(group, zones, launched)
        answer = buy(context, gate, {name: Order(wanted, zone, secrets.token_hex(16))})[name]
        if isinstance(answer, str):
            _plan_again(context, launched, name, full_zones=dict.fromkeys(group.zones, answer))
            continue
        if isinstance(answer, ApiError) and (not answer.is_final or sizes.purchase_to_repeat(context.size(name))):
            report(context, {name: answer})
            postponed.add(name)
            continue
        if isinstance(answer, ApiError):
            context.outcome.warnings.append(
                f"The group {name} could not be told a zone, so it may take more nodes to get one there. {answer}"
            )
            _plan_again(context, launched, name, launches_in_zone=False)
            continue
        # Smaller types of a weighted group come in greater numbers.
        launched[name, zone] += min(len(answer.instances), wanted)
        if len(answer.instances) < wanted:
            reason = f"it cannot launch in {zone}: {answer.shortage.rstrip('.')}"
            context.note_failure(Retry("capacity", reason, name, zone))
            _plan_again(context, launched, name, full_zones=group.full_zones | {zone: reason})
    return postponed


def _next_launch(group: NodeGroup, zones: dict[str, int], launched: Counter[tuple[str, str]]) -> tuple[str, int]:
    """The rebalancer may act between two calls, and would then kill a node. So no zone may get ahead."""
    if not group.rebalancer:
        return next((zone, min(nodes, MOST_IN_A_LAUNCH)) for zone, nodes in zones.items())
    counts = Counter(each.zone for each in group.in_service)
    return min(zones, key=lambda zone: counts[zone] + launched[group.name, zone]), 1


def _plan_again(context: PassContext, launched: Counter[tuple[str, str]], name: str, **learnt: Any) -> None:
    """Plans from the same snapshot, with what has been launched and what was learnt about one group."""
    snapshot, groups = context.plan.snapshot, []
    for group in snapshot.groups:
        in_zones = {zone: launched[group.name, zone] for zone in group.zones if launched[group.name, zone]}
        groups.append(msgspec.structs.replace(group, just_launched=in_zones, **learnt if group.name == name else {}))
    state = next_state.for_another_plan(snapshot.state, context.plan.state) if launched.total() else snapshot.state
    snapshot = msgspec.structs.replace(snapshot, groups=groups, state=state)
    context.plan = plan_from(context.ports, context.options, snapshot)
