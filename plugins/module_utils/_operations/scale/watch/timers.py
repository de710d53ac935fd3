"""Works out when a plan needs another pass, even if nothing in the cluster changes."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ...._planner.cluster_state.group_policy import group_options, with_group_options
from ...._planner.plan import Plan
from ...._planner.scale_down.removals import STEP_LASTS

# Seconds, by judgement. Only the cloud can tell that a launch has failed.
_WHILE_DRAINING, _WHILE_LAUNCHING = 3, 15


def seconds_to_next_pass(plan: Plan) -> float:
    """From the time of the plan's snapshot. It is infinite if no timer is running."""
    now = plan.snapshot.now
    return min((at - now for at in _timers(plan) if at > now), default=math.inf)


def _timers(plan: Plan) -> Iterator[float]:
    state, now = plan.state, plan.snapshot.now
    policies = {
        name: with_group_options(plan.policy, group_options(plan.policy, group.observed))
        for name, group in plan.groups.items()
    }
    for name, since in state.unneeded_since.items():
        if name in plan.nodes and (policy := policies.get(plan.nodes[name].group)):
            yield since + policy.scale_down_unneeded_time
    if state.unneeded_since or state.removals:
        yield from (at + STEP_LASTS for at in state.steps.values())
    for name, policy in policies.items():
        yield state.scaled_up.get(name, 0) + policy.scale_down_delay_after_add
    if state.consolidation:
        yield state.consolidation.due
    if plan.drains:
        yield now + _WHILE_DRAINING
    if plan.new_nodes or plan.awaiting or plan.nominations:
        yield now + _WHILE_LAUNCHING
