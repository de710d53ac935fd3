"""Launches the nodes that need a certain zone. The cloud answers at once, so a failure leads straight to a new plan."""

from __future__ import annotations

from collections import Counter
from typing import Any

from ..._errors import ApiError
from ..._libraries import msgspec
from ..._model.groups import FullZone, NodeGroup
from .context import PassContext
from .read import plan_from


def launch_in_zones(context: PassContext) -> None:
    """Each failure rules out a zone or this way of launching, so the planning ends. The next pass tries afresh."""
    launched: Counter[tuple[str, str]] = Counter()
    while missing := Counter(context.plan.in_zones) - launched:
        (name, zone), wanted = next(iter(missing.items()))
        group = context.plan.groups[name].observed
        context.save()
        context.store.require_lock(renew=False)
        try:
            answer = context.cloud.launch(group, zone, wanted)
        except ApiError as error:
            if not error.is_answered:
                raise
            context.outcome.warnings.append(
                f"The group {name} could not be told a zone, so it may take more nodes to get one there. {error}"
            )
            _plan_again(context, group, launches_in_zone=False)
            continue
        launched[name, zone] += answer.instances
        if answer.instances:
            context.outcome.new_nodes[name] = context.outcome.new_nodes.get(name, 0) + answer.instances
        if answer.instances < wanted:
            full = FullZone(f"it cannot launch in {zone}: {answer.shortage.rstrip('.')}", launched[name, zone])
            _plan_again(context, group, full_zones=group.full_zones | {zone: full})


def _plan_again(context: PassContext, group: NodeGroup, **learnt: Any) -> None:
    """Plans from the same snapshot, with what was learnt about one group."""
    snapshot = context.plan.snapshot
    groups = [msgspec.structs.replace(each, **learnt) if each is group else each for each in snapshot.groups]
    context.plan = plan_from(context.ports, context.options, msgspec.structs.replace(snapshot, groups=groups))
