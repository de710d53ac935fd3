"""What happened when a plan was carried out. It is true at every moment, so a pass that fails can still report it."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._model.state import Protection, Removal, Retry, Size
from .plan import Eviction, Plan, Termination
from .reasons import NodeDecision


@dataclass
class Outcome:
    # By group: the nodes that were added, the size that a withdrawal has left, and our scale-in protection.
    new_nodes: dict[str, int] = field(default_factory=dict)
    withdrawals: dict[str, int] = field(default_factory=dict)
    protections: dict[str, Protection | None] = field(default_factory=dict)
    # By subject: what has failed, or None if it has worked after all.
    retries: dict[tuple[str, ...], Retry | None] = field(default_factory=dict)

    # Their sizes as last read or written, and the groups for which a purchase of an earlier pass was repeated.
    sizes: dict[str, Size] = field(default_factory=dict)
    repeated: set[str] = field(default_factory=set)
    # By node: how its drain ended or what it waits for, and the pods that were evicted.
    decisions: dict[str, NodeDecision] = field(default_factory=dict)
    evictions: dict[str, list[Eviction]] = field(default_factory=dict)
    # Evictions that may or may not have been carried out.
    unanswered: set[Eviction] = field(default_factory=set)
    # By node: how far its removal has come, or None if it was given up.
    removals: dict[str, Removal | None] = field(default_factory=dict)
    steps: dict[str, float] = field(default_factory=dict)
    # The UIDs of pods that came back to a tainted node.
    pinned: list[str] = field(default_factory=list)

    # Of instances that never became nodes: the terminations that took effect, and when.
    ended: dict[str, float] = field(default_factory=dict)
    failed_launches: list[Termination] = field(default_factory=list)

    # None until the Events are written.
    events_sent: dict[str, float] | None = None
    # Why scaling was paused, if that happened during the pass.
    paused: str = ""
    warnings: list[str] = field(default_factory=list)
    # Failures that left the rest of the plan worth carrying out.
    errors: list[str] = field(default_factory=list)


def predicted_outcome(plan: Plan) -> Outcome:
    """The outcome if every step succeeds. A dry run reports this."""
    return Outcome(
        new_nodes=dict(plan.new_nodes),
        withdrawals=dict(plan.withdrawals),
        evictions={drain.node: list(drain.evictions) for drain in plan.drains},
        failed_launches=list(plan.failed_launches),
    )


def final_decisions(plan: Plan, outcome: Outcome) -> dict[str, NodeDecision]:
    return {name: each.decision for name, each in plan.nodes.items()} | outcome.decisions
