"""Raises the groups' desired capacity."""

from __future__ import annotations

import math
from collections import Counter

from ..._aws import capacity
from ..._aws.batches import each_answer
from ..._aws.client import AwsError
from ..._aws.groups import read_groups
from .writer import Writer


def buy(writer: Writer, planned: Counter[str]) -> None:
    """AWS has no compare-and-set, so sizes are read again, and a group that someone else has raised is not lowered."""
    plan = writer.plan
    groups = {group.name: group for group in plan.fleet.groups}
    sizes, added = {}, {}
    for fresh in read_groups(writer.aws, list(planned)):
        managed = groups[fresh.name]
        wanted = min(fresh.desired, managed.group.desired) + planned[fresh.name] * managed.weight
        if min(wanted, fresh.max_size) > fresh.desired:
            sizes[fresh.name] = min(wanted, fresh.max_size)
            added[fresh.name] = math.ceil((sizes[fresh.name] - fresh.desired) / managed.weight)
    writer.lease.confirm()
    failures = {}
    for name, answer in each_answer(lambda name: capacity.set_desired(writer.aws, name, sizes[name]), sizes).items():
        if isinstance(answer, AwsError):
            failures[name] = answer
        else:
            plan.purchases[name] = added[name]
    for name, error in failures.items():
        if not error.code:
            raise error
        writer.errors.append(f"The group {name} was not enlarged. {error}")
        # A passing failure is no reason to buy from a dearer group next time.
        if error.is_final:
            plan.state.refused[name] = plan.snapshot.now
    if failures:
        writer.commit()
