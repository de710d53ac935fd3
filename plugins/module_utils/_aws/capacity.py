"""A group's launches and refreshes, and the only writes that can change its size."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from .._errors import NotSent
from .._ports import LastCheck, Launched
from .client import Aws, refusal
from .instances import describe_instances

_REFRESHING = ("Pending", "InProgress", "Baking", "Cancelling", "RollbackInProgress")
# Activities that add no capacity to the group, whether or not they succeed.
_NO_LAUNCH = re.compile("^Terminating|into warm pool")
# The codes by which EC2 says that it has no capacity for the account, and those of a failure that passes by itself.
_SHORTAGE = re.compile(
    r"Insufficient\w*(Capacity|Addresses)|Unfulfillable|(Vcpu|Instance)Limit|MaxSpot|SpotMaxPrice|^Unsupported$"
)
_PASSING = re.compile("Throttl|RequestLimit|Internal|Unavailable")


def read_launches(aws: Aws, instance_ids: Iterable[str]) -> tuple[dict[str, float], dict[str, tuple[str, ...]]]:
    """When each instance was launched, and the names and addresses by which a Node could be it."""
    instances = {each["InstanceId"]: each for each in describe_instances(aws, instance_ids)}
    keys = ("PrivateDnsName", "PrivateIpAddress", "Ipv6Address")
    return (
        {name: each["LaunchTime"].timestamp() for name, each in instances.items()},
        {name: tuple(filter(None, map(each.get, keys))) for name, each in instances.items()},
    )


def launch_failure(aws: Aws, group: str, since: float = 0) -> str:
    """AWS's message, if the group's last launch was after `since` and failed."""
    activities = aws.call("autoscaling:DescribeScalingActivities", AutoScalingGroupName=group, MaxRecords=20)
    launches = (each for each in activities["Activities"] if not _NO_LAUNCH.search(each.get("Description", "")))
    last = max(launches, key=lambda each: each["StartTime"], default=None)
    if last and last["StatusCode"] in ("Failed", "Cancelled") and last["StartTime"].timestamp() >= since:
        return str(last.get("StatusMessage") or last["StatusCode"])
    return ""


def is_refreshing(aws: Aws, group: str) -> bool:
    refreshes = aws.call("autoscaling:DescribeInstanceRefreshes", AutoScalingGroupName=group, MaxRecords=10)
    return any(each["Status"] in _REFRESHING for each in refreshes["InstanceRefreshes"])


def set_desired(aws: Aws, group: str, desired: int, last_check: LastCheck) -> None:
    """Sent once. By the time of a retry the group may be larger, and AWS would choose nodes to kill."""
    action = "autoscaling:SetDesiredCapacity"
    aws.write(action, last_check, AutoScalingGroupName=group, DesiredCapacity=desired, HonorCooldown=False)


def set_protection(aws: Aws, group: str, ids: Sequence[str], is_protected: bool, last_check: LastCheck) -> None:
    action = "autoscaling:SetInstanceProtection"
    aws.write(action, last_check, AutoScalingGroupName=group, InstanceIds=list(ids), ProtectedFromScaleIn=is_protected)


def launch(aws: Aws, group: str, zone: str, units: int, token: str, last_check: LastCheck) -> Launched:
    answer = aws.write(
        "autoscaling:LaunchInstances",
        last_check,
        AutoScalingGroupName=group,
        AvailabilityZones=[zone],
        RequestedCapacity=units,
        ClientToken=token,
        RetryStrategy="none",
    )
    instances = tuple(name for each in answer.get("Instances", ()) for name in each.get("InstanceIds", ()))
    errors = [(each.get("ErrorCode") or "", each.get("ErrorMessage") or "") for each in answer.get("Errors", ())]
    shortages = [message or code for code, message in errors if _SHORTAGE.search(code or message)]
    if errors and not (instances or shortages):
        error = refusal("autoscaling:LaunchInstances", *errors[0])
        error.is_final = True
        # This token would get the same answer again, so a failure that passes needs a new request.
        raise NotSent(str(error)) if _PASSING.search(errors[0][0]) else error
    return Launched(instances, next(iter(shortages), "" if instances else "AWS gave no reason"))


def terminate(aws: Aws, instance_id: str, is_replaced: bool, last_check: LastCheck) -> None:
    """Sent once, since a repeat may lower the group's size again."""
    action = "autoscaling:TerminateInstanceInAutoScalingGroup"
    aws.write(action, last_check, InstanceId=instance_id, ShouldDecrementDesiredCapacity=not is_replaced)
