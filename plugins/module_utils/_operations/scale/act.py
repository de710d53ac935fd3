"""Carries a plan out, and records the outcome."""

from __future__ import annotations

from ..._model.state import Retry
from ..._planner.reasons import NodeDecision, ReasonCode
from ..._planner.sizes import unanswered_terminations
from .add_nodes import add_nodes, repeat_purchases
from .context import PassContext
from .drains import Drains
from .events import expect_events, record_events
from .evict import evict_round
from .gate.gate import Gate, Paused
from .launch_in_zones import launch_in_zones
from .marks import changed_marks
from .release import awaits_load_balancers, exclude_early, released
from .terminate import terminate_round
from .unjoined import terminate_unjoined
from .withdraw import lift_protections, withdraw_orders


def act(context: PassContext) -> None:
    if context.plan.is_foreign and all(each.tried is None for each in context.plan.state.known_groups.values()):
        # Not even the state belongs in this cluster.
        return
    gate, drains = Gate(context), None
    try:
        repeat_purchases(context, gate)
        lift_protections(context, gate)
        if context.plan.failed_launches:
            terminate_unjoined(context, gate)
        postponed = launch_in_zones(context, gate)
        carry_out(drains := Drains(context, gate), postponed)
    except Paused as pause:
        _stop(drains or Drains(context, gate), str(pause))
    record_events(context)


def carry_out(drains: Drains, postponed: set[str]) -> None:
    context, plan = drains.context, drains.context.plan
    exclude_early(drains)
    expect_events(context)
    context.save()
    if context.ports.watch:
        context.ports.watch.follow(plan)
    are_all_marked = _mark_nodes(drains)
    if plan.new_nodes:
        add_nodes(context, drains.gate, postponed)
    withdraw_orders(context, drains.gate)
    if are_all_marked and drains.active:
        _drain(drains)
        drains.steerer.finish()
    if plan.drains:
        context.save()


def _stop(drains: Drains, why: str) -> None:
    """Reopens the nodes at once, as the next pass would. One whose instance may be ending stays closed."""
    context = drains.context
    context.outcome.paused, ending = why, unanswered_terminations(context.state())
    drains.steerer.finish()
    for drain in [drain for drain in drains.active if drain.termination.instance.id not in ending]:
        drains.reopen(drain, NodeDecision(ReasonCode.PAUSED, why, "End the pause."))
    context.save()


def _mark_nodes(drains: Drains) -> bool:
    """Brings our taints up to date, and says whether that worked. A failure must not stand in the way of a scale-up."""
    context = drains.context
    failures = context.set_marks(changed_marks(context.plan, context.state()))
    context.outcome.errors += [
        f"The taints of the node {node} were not changed. {error}" for node, error in failures.items()
    ]
    for drain in [drain for drain in drains.active if drain.node in failures]:
        reason = f"it could not be tainted: {str(failures[drain.node]).rstrip('.')}"
        drains.end(drain, NodeDecision(ReasonCode.NOT_CLOSED, reason, "Fix what refuses the taint."))
        if failures[drain.node].is_final:
            context.outcome.removals[drain.node] = None
            context.note_failure(Retry("drain", reason, node=drain.node))
    return not failures


def _drain(drains: Drains) -> None:
    """Works on all drains for up to `drain_wait`. One that takes longer stays in the state, for the next pass."""
    context, clock, timings = drains.context, drains.context.clock, drains.context.options.timings
    end, pause = clock.now() + context.options.drain_wait, timings.first_round_pause
    clock.sleep(timings.settle)
    while True:
        is_last = clock.now() >= end
        drains.gate.require_no_pause(removes=True)
        remaining = drains.read_remaining(
            [drain for drain in drains.active if not awaits_load_balancers(drains, drain)]
        )
        context.progress({drain.node: len(remaining.get(drain, ())) for drain in drains.active})
        evict_round(drains, {drain: pods for drain, pods in remaining.items() if pods})
        if empty := released(drains, [drain for drain, pods in remaining.items() if not pods]):
            terminate_round(drains, empty)
        pause = pause if remaining else timings.longest_round_pause
        if not drains.active or is_last or drains.steerer.has_stopped or not context.pause(pause):
            return
        pause = min(timings.longest_round_pause, pause * 1.5)
