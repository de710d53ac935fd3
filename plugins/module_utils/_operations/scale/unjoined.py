"""Terminates the instances that never joined the cluster, after a fresh reading of their groups and of the nodes."""

from __future__ import annotations

from ..._errors import ApiError
from ..._planner.scale_down.failed_launches import node_of
from .context import PassContext
from .recheck import FreshGroups

# One reading is trusted for this many terminations. The next pass sees to the rest.
_MOST = 20


def terminate_unjoined(context: PassContext) -> None:
    plan, outcome = context.plan, context.outcome
    groups, nodes = FreshGroups(context, plan.failed_launches), context.cluster.read_nodes()
    for termination in plan.failed_launches[:_MOST]:
        instance_id = termination.instance.id
        if node_of(instance_id, plan.snapshot.addresses[instance_id], nodes) or groups.blocker(termination):
            continue
        outcome.terminations_sent[instance_id] = context.clock.now()
        context.save()
        try:
            context.cloud.terminate(termination).result()
        except ApiError as error:
            if not error.is_final:
                raise
            outcome.errors.append(f"The instance {instance_id} never joined, and was not terminated. {error}")
            continue
        outcome.failed_launches.append(termination)
        groups.note_termination(termination)
