"""Finds out when instances left a warm pool. EC2's launch time and an old Node both date from before that."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .batches import each_answer
from .client import Aws, AwsError
from .model.groups import AutoScalingGroup

_WARM_START = re.compile(r"from warm pool: (i-\w+)")


def read_warm_starts(aws: Aws, groups: Iterable[AutoScalingGroup]) -> dict[str, float]:
    """By instance ID. A group whose activities cannot be read is left out, and that failed read stops all removals."""

    def read(name: str) -> dict[str, float]:
        page = aws.call("autoscaling:DescribeScalingActivities", AutoScalingGroupName=name, MaxRecords=100)
        return {
            match[1]: each["StartTime"].timestamp()
            for each in sorted(page["Activities"], key=lambda each: each["StartTime"])
            if (match := _WARM_START.search(each.get("Description", "")))
        }

    pooled = {group.name: group for group in groups if group.has_warm_pool and group.instances}
    return {
        instance.id: starts[instance.id]
        for name, starts in each_answer(read, pooled).items()
        if not isinstance(starts, AwsError)
        for instance in pooled[name].instances
        if instance.state != "leaving" and instance.id in starts
    }
