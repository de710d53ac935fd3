"""Turns an order for nodes into a change of the group's true size. That change is never downwards."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ...._libraries import msgspec
from ...._model.state import SizeChange
from ...._planner import sizes
from ...._planner.cluster_state.zonal_shift import shifted_zones
from ...._ports import Launched
from ..context import PassContext


class Order(NamedTuple):
    # Without a zone, these are all the nodes that the plan adds to the group.
    nodes: int
    zone: str = ""
    # Tells an order for a zone from any other, so that a repeat launches nothing more.
    token: str = ""


class Purchase:
    """One request, and its record in the state and in the outcome."""

    def __init__(self, context: PassContext, name: str, change: SizeChange, *, is_final: bool) -> None:
        """It `is_final` if it fills its order. A repeat of some earlier request does not."""
        self.group, self.change = context.plan.groups[name].observed, change
        self._context, self._is_final = context, is_final
        self._before, self._nodes_before = context.size(name), context.outcome.new_nodes.get(name, 0)
        # A purchase of an earlier pass is part of the plan's sizes already.
        self._is_new = bool(self._nodes_before) or not sizes.purchase_to_repeat(self._before)
        self._was_repeated = name in context.outcome.repeated

    def record(self) -> None:
        self._record(self.change)

    def withdraw(self) -> None:
        self._record(None)

    def note(self, answer: Launched) -> Launched | str:
        change, weight = self.change, self.group.weight
        units = min(change.units, len(answer.instances) * weight) if change.zone else change.units
        self._record(msgspec.structs.replace(change, units=units, launched=answer.instances, is_answered=True))
        return answer if self._is_final else sizes.UNANSWERED

    def _record(self, change: SizeChange | None) -> None:
        outcome, name = self._context.outcome, self.group.name
        outcome.sizes[name] = size = sizes.with_change(self._before, change) if change else self._before
        added = math.ceil((size.desired - self._before.desired) / self.group.weight) * self._is_new
        outcome.new_nodes[name] = self._nodes_before + added
        if not outcome.new_nodes[name]:
            del outcome.new_nodes[name]
        is_repeated = self._was_repeated or (change and not self._is_new)
        (outcome.repeated.add if is_repeated else outcome.repeated.discard)(name)


def read_true_sizes(context: PassContext, names: Iterable[str]) -> dict[str, sizes.TrueSize]:
    """A group that has gone is left out."""
    now = context.clock.now()
    found = {
        each.name: sizes.true_size(each, context.size(each.name), now, context.options.timings)
        for each in context.cloud.reread_groups(names)
    }
    context.outcome.sizes |= {name: each.size for name, each in found.items()}
    return found


def check_purchases(context: PassContext, orders: Mapping[str, Order]) -> dict[str, Purchase | Launched | str]:
    """By group: the request to send, or an empty answer if none is needed, or why the order has to wait."""
    found = read_true_sizes(context, orders)
    gone = Launched(shortage="it has gone")
    return {name: _check(context, found[name], order) if name in found else gone for name, order in orders.items()}


def _check(context: PassContext, fresh: sizes.TrueSize, order: Order) -> Purchase | Launched | str:
    name, present, now = fresh.group.name, fresh.size.desired, context.clock.now()
    if fresh.group.cannot_grow:
        return Launched(shortage=fresh.group.cannot_grow)
    planned = context.plan.groups[name].observed
    units = order.nodes * planned.weight
    if not order.zone:  # what someone else has added since the plan counts towards the order
        units = min(fresh.group.max_size, min(present, planned.desired) + units) - present
    if (earlier := fresh.to_repeat) and (not earlier.zone or _may_launch_again(context, name, earlier.zone)):
        again = msgspec.structs.replace(earlier, at=now) if earlier.zone else SizeChange(now, 0)
        return Purchase(context, name, again, is_final=earlier.token == order.token if order.zone else units <= 0)
    if units <= 0:
        return Launched()
    change = SizeChange(now, units, zone=order.zone, token=order.token)
    return fresh.doubt or Purchase(context, name, change, is_final=True)


def _may_launch_again(context: PassContext, name: str, zone: str) -> bool:
    """Each repeat prolongs the doubt. So a launch that keeps failing is left to run out, as is one of no use."""
    shifted = shifted_zones(context.plan.snapshot.nodes, context.clock.now(), context.options.timings)
    return context.retries().may_name_zones(name) and zone not in shifted
