"""Buys nodes through the gate, and tries again where that may help."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from ..._errors import ApiError
from ..._model.state import Retry
from ..._planner import sizes
from ..._ports import Launched
from .context import PassContext
from .gate.gate import Gate
from .gate.purchases import Order
from .read import read_and_plan

# Failures that end the tries. A launch into a zone has no other way, so it gets more while the cloud answers.
_MOST_FAILURES, _MOST_FOR_A_ZONE = 4, 8


def repeat_purchases(context: PassContext, gate: Gate) -> None:
    """Finishes those that an earlier pass got no answer to. The plan could only guess at them, so it is made again."""
    plan = context.plan
    usable = (name for name, group in plan.groups.items() if not group.problem)
    names = [name for name in usable if sizes.purchase_to_repeat(context.size(name))]
    if names and not plan.paused:
        context.plan = replace(plan, state=plan.snapshot.state, new_nodes={}, drains=[])
        report(context, buy(context, gate, dict.fromkeys(names, Order(0))))
        context.plan = read_and_plan(context.ports, context.options, context.state())
        context.outcome.sizes.clear()


def add_nodes(context: PassContext, gate: Gate, postponed: Collection[str]) -> None:
    """Raises the groups' desired capacity, for the nodes that may be in any zone."""
    wanted = context.plan.new_nodes
    names = [name for name in Counter(wanted) - Counter(context.outcome.new_nodes) if name not in postponed]
    report(context, buy(context, gate, {name: Order(wanted[name]) for name in names}))


def buy(context: PassContext, gate: Gate, orders: Mapping[str, Order]) -> dict[str, Launched | ApiError | str]:
    """Returns each group's last answer. It waits for a group that is in doubt as long as a request can be under way."""
    answers, failures = dict[str, "Launched | ApiError | str"](), Counter[str]()
    timings, zoned = (
        context.options.timings,
        {name for name in orders if orders[name].zone or _is_launch(context, name)},
    )
    end, pause = context.clock.now() + timings.arrives_within, timings.first_purchase_pause

    while orders:
        may_wait = context.clock.now() < end
        answers |= gate.buy(orders)
        errors = {name: error for name in orders if isinstance(error := answers[name], ApiError)}
        failures.update(errors.keys())
        most = {
            name: _MOST_FOR_A_ZONE if name in zoned and errors[name].is_answered else _MOST_FAILURES for name in errors
        }
        again = [name for name, error in errors.items() if not error.is_final and failures[name] < most[name]]
        waiting = [name for name in orders if isinstance(answers[name], str) and may_wait]
        orders = {name: orders[name] for name in (*again, *waiting)}
        if again:
            context.clock.sleep(pause)
        elif waiting and not context.pause(pause):
            break
        pause = min(timings.longest_purchase_pause, 2 * pause)
    for name in zoned:
        if isinstance(answer := answers[name], Launched):
            context.outcome.retries[Retry("launch", group=name).subject] = None
        elif isinstance(answer, ApiError) and (not answer.is_final or _is_launch(context, name)):
            context.note_failure(Retry("launch", str(answer).rstrip("."), name))
            context.save()
    return answers


def _is_launch(context: PassContext, name: str) -> bool:
    """Whether a launch into a zone is to be repeated."""
    earlier = sizes.purchase_to_repeat(context.size(name))
    return bool(earlier and earlier.zone)


def report(context: PassContext, answers: Mapping[str, Launched | ApiError | str]) -> None:
    outcome = context.outcome
    for name, answer in answers.items():
        if isinstance(answer, str):
            outcome.warnings.append(f"The group {name} is enlarged by a later pass, since {answer}.")
        elif isinstance(answer, Launched):
            outcome.warnings += [f"The group {name} was not enlarged: {answer.shortage}."] * bool(answer.shortage)
        elif not answer.is_answered:
            raise answer
        else:
            outcome.errors.append(
                f"The group {name} {'was not' if answer.is_refusal else 'may not be'} enlarged. {answer}"
            )
            if answer.is_final:  # a passing failure is no reason to use a dearer group next time
                context.note_failure(Retry("refused", str(answer).rstrip("."), name))
                context.save()
