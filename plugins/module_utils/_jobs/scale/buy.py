"""Raises the groups' desired capacity."""

from __future__ import annotations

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
    sizes = {}
    for fresh in read_groups(writer.aws, list(planned)):
        managed = groups[fresh.name]
        wanted = min(fresh.desired, managed.group.desired) + planned[fresh.name] * managed.weight
        if min(wanted, fresh.max_size) > fresh.desired:
            sizes[fresh.name] = min(wanted, fresh.max_size)
    writer.lease.confirm()
    for name, error in each_answer(lambda name: capacity.set_desired(writer.aws, name, sizes[name]), sizes).items():
        if isinstance(error, AwsError):
            writer.errors.append(f"The group {name} was not enlarged. {error}")
            plan.state.refused[name] = plan.snapshot.now
        else:
            plan.purchases[name] = planned[name]
    if writer.errors:
        writer.commit()
