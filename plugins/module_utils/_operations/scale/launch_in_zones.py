"""Launches the nodes that need a certain zone. The cloud answers at once, so a failure leads straight to a new plan."""

from __future__ import annotations

import secrets
from collections import Counter
from typing import Any

from ..._errors import ApiError
from ..._libraries import msgspec
from ..._planner import next_state, sizes
from ..._ports import MOST_IN_A_LAUNCH
from .add_nodes import buy, report
from .context import PassContext
from .gate.gate import Gate
from .gate.purchases import Order
from .read import plan_from


def launch_in_zones(context: PassContext, gate: Gate) -> set[str]:
    """Returns the groups whose failure may pass, and which the next pass tries again in the same way.

    Any other failure rules out a zone or this way of launching, so the planning ends.
    """
    launched, postponed = Counter[tuple[str, str]](), set[str]()
    while missing := [
        each for each in (Counter(context.plan.in_zones) - launched).items() if each[0][0] not in postponed
    ]:
        (name, zone), nodes = missing[0]
        group, wanted = context.plan.groups[name].observed, min(nodes, MOST_IN_A_LAUNCH)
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
            _plan_again(context, launched, name, full_zones=group.full_zones | {zone: reason})
    return postponed


def _plan_again(context: PassContext, launched: Counter[tuple[str, str]], name: str, **learnt: Any) -> None:
    """Plans from the same snapshot, with what has been launched and what was learnt about one group."""
    snapshot, groups = context.plan.snapshot, []
    for group in snapshot.groups:
        in_zones = {zone: launched[group.name, zone] for zone in group.zones if launched[group.name, zone]}
        groups.append(msgspec.structs.replace(group, just_launched=in_zones, **learnt if group.name == name else {}))
    state = next_state.for_another_plan(snapshot.state, context.plan.state) if launched.total() else snapshot.state
    snapshot = msgspec.structs.replace(snapshot, groups=groups, state=state)
    context.plan = plan_from(context.ports, context.options, snapshot)
