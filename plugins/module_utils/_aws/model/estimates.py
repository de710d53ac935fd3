"""Estimates what an EC2 instance leaves for pods, and what it costs, for when nothing better is known."""

from __future__ import annotations

import re

from ..._model.nodes import Resources
from ..._model.well_known import EPHEMERAL_STORAGE
from ..._units import GIB, MIB
from .groups import Ec2InstanceType, LaunchSpec

# The EKS images reserve these millicores of the first four cores, and 2.5 of each further core.
_RESERVED_CPU = (60, 10, 5, 5)
# The kernel sees less memory than EC2 lists. Karpenter assumes the same share.
_VISIBLE_MEMORY = 0.925
# Hard eviction keeps back a tenth of the disk, and the file system takes a little.
_USABLE_DISK = 0.89
# The kubelet's hard eviction threshold on the EKS images.
_EVICTION_MEMORY = 100 * MIB
# EKS makes each Windows pod request one of these.
_WINDOWS_ADDRESS = "vpc.amazonaws.com/PrivateIPv4Address"

# Dollars an hour. The first two come within 5% of the on-demand prices of c5, m5 and r5 in us-east-1.
_PER_VCPU, _PER_GIB, _PER_ACCELERATOR = 0.0335, 0.0036, 0.6
_GIB_PER_VCPU = {"c": 2, "r": 8, "i": 8, "z": 8, "x": 16}


def estimate_allocatable(instance_type: Ec2InstanceType, spec: LaunchSpec, is_eks_managed: bool) -> Resources:
    """What a node offers by the rules of the EKS images. It errs low, so that a pod fits the node that it gets."""
    vcpus, kubelet, is_windows = instance_type.vcpus, spec.kubelet, spec.os == "windows"
    # With prefix delegation, the user data raises the number of pods. EKS writes it there for a managed node group.
    pods = kubelet.max_pods or (110 if is_windows else min(instance_type.max_pods, 110 if vcpus < 30 else 250))
    listed_mib = instance_type.memory // MIB - (64 if instance_type.architecture == "arm64" else 0)
    capacity = {
        "cpu": vcpus * 1000,
        "memory": int(listed_mib * _VISIBLE_MEMORY) * MIB - _EVICTION_MEMORY,
        EPHEMERAL_STORAGE: int(_kubelet_disk(instance_type, spec) * _USABLE_DISK) // MIB * MIB,
    }
    # Amazon Linux reserves memory for as many pods as the network interfaces allow, whatever max pods is.
    follows_pods = is_windows or (kubelet.family != "amazon-linux" and (is_eks_managed or kubelet.max_pods))
    reserved = {
        "cpu": sum(_RESERVED_CPU[:vcpus]) + int(2.5 * max(0, vcpus - len(_RESERVED_CPU))),
        "memory": (255 + 11 * (pods if follows_pods else instance_type.max_pods)) * MIB,
        EPHEMERAL_STORAGE: GIB,
    } | kubelet.kube_reserved
    left = {name: max(0, capacity[name] - reserved[name] - kubelet.system_reserved.get(name, 0)) for name in capacity}
    # Windows uses one network interface, and one of its addresses is the node's.
    addresses = {_WINDOWS_ADDRESS: max(0, instance_type.addresses_per_interface - 1)} if is_windows else {}
    return {**left, "pods": pods, **addresses, **instance_type.accelerators}


def _kubelet_disk(instance_type: Ec2InstanceType, spec: LaunchSpec) -> int:
    """The bytes of the file system that holds pods' ephemeral storage. RAID 10 needs four disks, and mirrors them."""
    count = instance_type.nvme_count
    usable = {"raid0": count, "raid10": count // 2 if count >= 4 else 0}.get(spec.kubelet.local_disks, 0)
    return usable * instance_type.nvme_size or spec.disk


def estimate_price(instance_type: Ec2InstanceType) -> float:
    accelerators = sum(instance_type.accelerators.values())
    return instance_type.vcpus * _PER_VCPU + instance_type.memory / GIB * _PER_GIB + accelerators * _PER_ACCELERATOR


def guess_from_name(name: str) -> Ec2InstanceType:
    """The size of an instance type that its group no longer launches, and that was therefore not read."""
    size = re.search(r"[.-](\d*)xl", name)
    vcpus = 4 * int(size[1] or 1) if size else 96 if name.endswith(".metal") else 2
    return Ec2InstanceType(name, vcpus, vcpus * _GIB_PER_VCPU.get(name[:1], 4) * GIB, max_pods=0)
