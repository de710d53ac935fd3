"""Reads EC2 instances."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._threads import concurrently
from .batches import batches
from .client import Aws

_MOST_FILTER_VALUES = 200  # EC2's limit for one call


def describe_instances(aws: Aws, instance_ids: Iterable[str]) -> list[dict[str, Any]]:
    """Describes the instances that exist. It uses a filter, because one unknown ID would fail a call by IDs."""

    def read(batch: tuple[str, ...]) -> list[Any]:
        return aws.items("ec2:DescribeInstances", "Reservations", Filters=[{"Name": "instance-id", "Values": batch}])

    pages = concurrently(read, batches(instance_ids, _MOST_FILTER_VALUES))
    return [instance for reservations in pages for each in reservations for instance in each["Instances"]]
