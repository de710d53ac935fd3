"""Estimates what an EC2 instance leaves for pods, and what it costs, for when nothing better is known."""

from __future__ import annotations

import re

from ..._model.nodes import Resources
from ..._model.well_known import EPHEMERAL_STORAGE
from ..._units import GIB, MIB
from .groups import Ec2InstanceType

# The EKS images reserve these millicores of the first four cores, and 2.5 of each further core.
_RESERVED_CPU = (60, 10, 5, 5)
# The kernel sees less memory than EC2 lists. Karpenter assumes the same share.
_VISIBLE_MEMORY = 0.925
# Hard eviction keeps back a tenth of the disk, and the file system takes a little.
_USABLE_DISK = 0.89

# Dollars an hour. The first two come within 5% of the on-demand prices of c5, m5 and r5 in us-east-1.
_PER_VCPU, _PER_GIB, _PER_ACCELERATOR = 0.0335, 0.0036, 0.6
_GIB_PER_VCPU = {"c": 2, "r": 8, "i": 8, "z": 8, "x": 16}


def estimate_allocatable(instance_type: Ec2InstanceType, disk: int, is_eks_managed: bool) -> Resources:
    """Follows the rules of the EKS images. It errs on the small side, so that a pod fits the node that it gets."""
    vcpus, max_pods = instance_type.vcpus, instance_type.max_pods
    pods = min(max_pods, 110 if vcpus < 30 else 250)
    reserved_cpu = sum(_RESERVED_CPU[:vcpus]) + int(2.5 * max(0, vcpus - len(_RESERVED_CPU)))
    listed_mib = instance_type.memory // MIB - (64 if instance_type.architecture == "arm64" else 0)
    reserved_mib = 255 + 11 * (pods if is_eks_managed else max_pods) + 100
    return {
        "cpu": vcpus * 1000 - reserved_cpu,
        "memory": max(0, int(listed_mib * _VISIBLE_MEMORY) - reserved_mib) * MIB,
        "pods": pods,
        EPHEMERAL_STORAGE: max(0, int(disk * _USABLE_DISK) - GIB) // MIB * MIB,
        **instance_type.accelerators,
    }


def estimate_price(instance_type: Ec2InstanceType) -> float:
    accelerators = sum(instance_type.accelerators.values())
    return instance_type.vcpus * _PER_VCPU + instance_type.memory / GIB * _PER_GIB + accelerators * _PER_ACCELERATOR


def guess_from_name(name: str) -> Ec2InstanceType:
    """The size of an instance type that its group no longer launches, and that was therefore not read."""
    size = re.search(r"[.-](\d*)xl", name)
    vcpus = 4 * int(size[1] or 1) if size else 96 if name.endswith(".metal") else 2
    return Ec2InstanceType(name, vcpus, vcpus * _GIB_PER_VCPU.get(name[:1], 4) * GIB, max_pods=0)
