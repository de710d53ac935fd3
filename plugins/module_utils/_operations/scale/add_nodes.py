"""Raises the groups' desired capacity, for the nodes that may be in any zone."""

from __future__ import annotations

import math
from collections import Counter

from .context import PassContext


def add_nodes(context: PassContext) -> None:
    """Reads the sizes again first. A group that someone else has raised meanwhile must not be lowered."""
    plan, outcome = context.plan, context.outcome
    sizes, added, launched = {}, {}, Counter(outcome.new_nodes)
    for fresh in context.cloud.reread_groups(Counter(plan.new_nodes) - launched):
        planned = plan.groups[fresh.name].observed
        # A reading may not show this pass's launches yet.
        present = (
            max(fresh.desired, planned.desired + launched[fresh.name] * planned.weight)
            if launched[fresh.name]
            else fresh.desired
        )
        size = min(fresh.max_size, min(present, planned.desired) + plan.new_nodes[fresh.name] * planned.weight)
        if size > present:
            sizes[fresh.name], added[fresh.name] = size, math.ceil((size - present) / planned.weight)
    context.store.require_lock()
    failures = context.cloud.increase_sizes(sizes)
    outcome.new_nodes |= {name: launched[name] + count for name, count in added.items() if name not in failures}
    for name, error in failures.items():
        if not error.is_answered:
            raise error
        outcome.errors.append(f"The group {name} was not enlarged. {error}")
        if error.is_final:  # a passing failure is no reason to use a dearer group next time
            outcome.refused[name] = plan.snapshot.now
    if failures:
        context.save()
