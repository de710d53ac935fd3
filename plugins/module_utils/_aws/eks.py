"""Reads EKS managed node groups."""

from __future__ import annotations

from .._libraries import Struct, field
from .._model.labels import Taint
from .client import Aws, AwsError

_EFFECTS = {"NO_SCHEDULE": "NoSchedule", "NO_EXECUTE": "NoExecute", "PREFER_NO_SCHEDULE": "PreferNoSchedule"}


class Nodegroup(Struct, frozen=True):
    labels: dict[str, str] = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    spot: bool = False
    windows: bool = False
    # GiB, unless a launch template decides.
    disk: int = 0
    groups: tuple[str, ...] = ()
    updating: bool = False


def read_nodegroup(aws: Aws, cluster_name: str, name: str) -> Nodegroup:
    wire = aws.call("eks:DescribeNodegroup", clusterName=cluster_name, nodegroupName=name)["nodegroup"]
    capacity_type = wire.get("capacityType") or "ON_DEMAND"
    return Nodegroup(
        labels={
            **wire.get("labels", {}),
            "eks.amazonaws.com/nodegroup": name,
            "eks.amazonaws.com/capacityType": capacity_type,
        },
        taints=tuple(
            Taint(each["key"], _EFFECTS.get(each["effect"], each["effect"]), each.get("value") or "")
            for each in wire.get("taints", ())
        ),
        spot=capacity_type == "SPOT",
        windows=wire.get("amiType", "").startswith("WINDOWS"),
        disk=wire.get("diskSize") or 0,
        groups=tuple(each["name"] for each in wire.get("resources", {}).get("autoScalingGroups", ())),
        updating=wire.get("status") == "UPDATING",
    )


def nodegroup_names(aws: Aws, cluster_name: str) -> list[str]:
    """Empty if EKS refuses, as it does for a cluster that is not its own."""
    try:
        return aws.items("eks:ListNodegroups", "nodegroups", clusterName=cluster_name)
    except AwsError:
        return []
