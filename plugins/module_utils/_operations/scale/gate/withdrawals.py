"""Checks that a group's size can be lowered without the cloud choosing a running instance."""

from __future__ import annotations

from ...._model.groups import NodeGroup
from ...._planner.scale_down.withdrawals import is_quiet
from ..context import PassContext
from .purchases import read_true_sizes


def group_to_lower(context: PassContext, name: str) -> NodeGroup | None:
    """A fresh reading, unless anything has changed since the plan."""
    planned, timings = context.plan.groups[name].observed, context.options.timings
    if not is_quiet(context.state(), name, context.clock.now(), timings):
        return None
    fresh = read_true_sizes(context, [name]).get(name)
    if not fresh or fresh.doubt or fresh.size.changes:
        return None
    return fresh.group if _as_it_matters(fresh.group) == _as_it_matters(planned) else None


def has_new_node(context: PassContext) -> bool:
    """No reading of the group may show its instance yet, and so that would have no protection."""
    plan = context.plan
    listed = {each.id for group in plan.groups.values() for each in group.observed.instances}
    settled = context.clock.now() - context.options.timings.shows_within
    nodes = context.cluster.read_nodes()
    return any(node.instance_id and node.instance_id not in listed and node.created > settled for node in nodes)


def _as_it_matters(group: NodeGroup) -> object:
    return group.desired, group.min_size, [(each.id, each.state) for each in group.in_service]
