"""What is left of an instance for pods, by the rules of the EKS images."""

from __future__ import annotations

from collections.abc import Sequence

from ..._units import GIB, MIB
from ..model.groups import Machine
from ..model.nodes import Resources

EPHEMERAL_STORAGE = "ephemeral-storage"

# Millicores reserved of the first four cores; each further core gives 2.5.
_RESERVED_CPU = (60, 10, 5, 5)
# The kernel sees less memory than EC2 lists.
_VISIBLE_MEMORY = 0.925
# Hard eviction keeps back a tenth of the disk, and the file system takes a little.
_USABLE_DISK = 0.89


def estimate(machine: Machine, disk: int, is_managed: bool) -> Resources:
    """Errs on the small side: a node that turns out larger wastes less than one that the pod does not fit on."""
    pods = min(machine.max_pods, 110 if machine.vcpus < 30 else 250)
    reserved_cpu = sum(_RESERVED_CPU[: machine.vcpus]) + int(2.5 * max(0, machine.vcpus - len(_RESERVED_CPU)))
    visible_mib = int((machine.memory // MIB - (64 if machine.architecture == "arm64" else 0)) * _VISIBLE_MEMORY)
    reserved_mib = 255 + 11 * (pods if is_managed else machine.max_pods) + 100
    return {
        "cpu": machine.vcpus * 1000 - reserved_cpu,
        "memory": max(0, visible_mib - reserved_mib) * MIB,
        "pods": pods,
        EPHEMERAL_STORAGE: max(0, int(disk * _USABLE_DISK) - GIB) // MIB * MIB,
        **machine.accelerators,
    }


def smallest(options: Sequence[Resources]) -> Resources:
    """What every option has, at the least."""
    amounts = {name: min(each.get(name, 0) for each in options) for name in sorted(options[0])}
    return {name: amount for name, amount in amounts.items() if amount}
