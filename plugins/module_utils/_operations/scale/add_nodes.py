"""Buys nodes through the gate, and tries again where that may help."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from ..._errors import ApiError
from ..._planner import sizes
from ..._ports import Launched
from .context import PassContext
from .gate.gate import Gate
from .gate.purchases import Order
from .read import read_and_plan

# Failures that end the tries, and the seconds between two tries. These double, up to the longest.
_MOST_FAILURES, _FIRST_PAUSE, _LONGEST_PAUSE = 4, 0.5, 4.0


def repeat_purchases(context: PassContext, gate: Gate) -> None:
    """Finishes those that an earlier pass got no answer to. The plan could only guess at them, so it is made again."""
    plan = context.plan
    names = [name for name in plan.groups if sizes.purchase_to_repeat(context.size(name))]
    if names and not plan.paused:
        context.plan = replace(plan, state=plan.snapshot.state, new_nodes={}, drains=[])
        _report(context, buy(context, gate, dict.fromkeys(names, Order(0))))
        context.plan = read_and_plan(context.ports, context.options, context.state())
        context.outcome.sizes.clear()


def add_nodes(context: PassContext, gate: Gate) -> None:
    """Raises the groups' desired capacity, for the nodes that may be in any zone."""
    wanted = context.plan.new_nodes
    names = Counter(wanted) - Counter(context.outcome.new_nodes)
    _report(context, buy(context, gate, {name: Order(wanted[name]) for name in names}))


def buy(context: PassContext, gate: Gate, orders: Mapping[str, Order]) -> dict[str, Launched | ApiError | str]:
    """Returns each group's last answer. It waits for a group that is in doubt as long as a request can be under way."""
    answers, failures = dict[str, "Launched | ApiError | str"](), Counter[str]()
    end, pause = context.clock.now() + sizes.ARRIVES_WITHIN, _FIRST_PAUSE

    while orders:
        may_wait = context.clock.now() < end
        answers |= gate.buy(orders)
        errors = {name: error for name in orders if isinstance(error := answers[name], ApiError)}
        failures.update(errors.keys())
        again = [name for name, error in errors.items() if not error.is_final and failures[name] < _MOST_FAILURES]
        waiting = [name for name in orders if isinstance(answers[name], str) and may_wait]
        orders = {name: orders[name] for name in (*again, *waiting)}
        if again:
            context.clock.sleep(pause)
        elif waiting and not context.pause(pause):
            break
        pause = min(_LONGEST_PAUSE, 2 * pause)
    for name in [name for name, answer in answers.items() if isinstance(answer, ApiError)]:
        if (left := sizes.purchase_to_repeat(context.size(name))) and left.zone:
            context.outcome.refused[name] = context.clock.now()
            context.save()
    return answers


def _report(context: PassContext, answers: Mapping[str, Launched | ApiError | str]) -> None:
    outcome = context.outcome
    for name, answer in answers.items():
        if isinstance(answer, str):
            outcome.warnings.append(f"The group {name} is enlarged by a later pass, since {answer}.")
        elif isinstance(answer, ApiError) and not answer.is_answered:
            raise answer
        elif isinstance(answer, ApiError):
            outcome.errors.append(
                f"The group {name} {'was not' if answer.is_refusal else 'may not be'} enlarged. {answer}"
            )
            if answer.is_final:  # a passing failure is no reason to use a dearer group next time
                outcome.refused[name] = context.plan.snapshot.now
                context.save()
