"""Raises the groups' desired capacity."""

from __future__ import annotations

import math

from .context import PassContext


def add_nodes(context: PassContext) -> None:
    """Reads the sizes again first. A group that someone else has raised meanwhile must not be lowered."""
    plan, outcome = context.plan, context.outcome
    sizes, added = {}, {}
    for fresh in context.cloud.reread_groups(plan.new_nodes):
        planned = plan.groups[fresh.name].observed
        size = min(fresh.max_size, min(fresh.desired, planned.desired) + plan.new_nodes[fresh.name] * planned.weight)
        if size > fresh.desired:
            sizes[fresh.name], added[fresh.name] = size, math.ceil((size - fresh.desired) / planned.weight)
    context.store.require_lock()
    failures = context.cloud.increase_sizes(sizes)
    outcome.new_nodes |= {name: count for name, count in added.items() if name not in failures}
    for name, error in failures.items():
        if not error.is_answered:
            raise error
        outcome.errors.append(f"The group {name} was not enlarged. {error}")
        if error.is_final:  # a passing failure is no reason to use a dearer group next time
            outcome.refused[name] = plan.snapshot.now
    if failures:
        context.save()
