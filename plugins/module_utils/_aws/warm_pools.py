"""Finds out when instances left a warm pool. EC2's launch time and an old Node both date from before that."""

from __future__ import annotations

import re

from .._libraries import msgspec
from .batches import each_answer
from .client import Aws
from .model.groups import AutoScalingGroup

_WARM_START = re.compile(r"from warm pool: (i-\w+)")


def with_warm_starts(aws: Aws, groups: list[AutoScalingGroup]) -> list[AutoScalingGroup]:
    """Each instance that came from a warm pool gains its `warm_start`. A failed read stops the pass's removals."""

    def read(name: str) -> dict[str, float]:
        page = aws.call("autoscaling:DescribeScalingActivities", AutoScalingGroupName=name, MaxRecords=100)
        return {
            match[1]: each["StartTime"].timestamp()
            for each in sorted(page["Activities"], key=lambda each: each["StartTime"])
            if (match := _WARM_START.search(each.get("Description", "")))
        }

    def completed(group: AutoScalingGroup) -> AutoScalingGroup:
        starts = answers.get(group.name)
        if not isinstance(starts, dict):
            return group
        instances = (msgspec.structs.replace(each, warm_start=starts.get(each.id, 0)) for each in group.instances)
        return msgspec.structs.replace(group, instances=tuple(instances))

    answers = each_answer(read, (group.name for group in groups if group.has_warm_pool and group.instances))
    return list(map(completed, groups))
