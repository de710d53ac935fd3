"""What a node costs: the price given, else AWS's, else an estimate. All are dollars an hour, so they compare."""

from __future__ import annotations

import math
import re

from ..._units import GIB
from ..model.groups import Group, Machine
from .templates import unit_weight

# The first two come within 5% of the on-demand prices of c5, m5 and r5 in us-east-1.
_PER_VCPU, _PER_GIB, _PER_ACCELERATOR = 0.0335, 0.0036, 0.6
_SPOT_SHARE = 0.4
_GIB_PER_VCPU = {"c": 2, "r": 8, "i": 8, "z": 8, "x": 16}


def price_key(instance_type: str, spot: bool) -> str:
    return f"{instance_type}/spot" if spot else instance_type


def price_of(
    group: Group, instance_type: str | None, given: dict[str, float], known: dict[str, float]
) -> tuple[float, str]:
    """The price and its source. With no type, the most that AWS may charge when one more node is asked for."""
    if instance_type:
        return _price(group, instance_type, given, known)
    weights = {each.type: each.weight for each in (group.launch.machines if group.launch else group.instances)}
    step = unit_weight(group)
    quotes = [(*_price(group, name, given, known), weight) for name, weight in (weights or {"": step}).items()]
    # What the user priced must not be outvoted by a guess about the group's other types.
    trusted = [quote for quote in quotes if quote[1] != "estimate"] or quotes
    return max((price * math.ceil(step / weight), source) for price, source, weight in trusted)


def _price(group: Group, instance_type: str, given: dict[str, float], known: dict[str, float]) -> tuple[float, str]:
    spot = group.launch.spot if group.launch else group.spot_policy
    key = price_key(instance_type, spot)
    for name in (group.name, key, instance_type):
        if name in given:
            return given[name], "given"
    if key in known:
        return known[key], "aws"
    machines = group.launch.machines if group.launch else ()
    machine = next((each for each in machines if each.type == instance_type), None) or _guessed(instance_type)
    return known.get(instance_type, _estimate(machine)) * (_SPOT_SHARE if spot else 1), "estimate"


def _estimate(machine: Machine) -> float:
    accelerators = sum(machine.accelerators.values())
    return machine.vcpus * _PER_VCPU + machine.memory / GIB * _PER_GIB + accelerators * _PER_ACCELERATOR


def _guessed(instance_type: str) -> Machine:
    """From the name alone, for an instance of a type that its group no longer launches."""
    size = re.search(r"[.-](\d*)xl", instance_type)
    vcpus = 4 * int(size[1] or 1) if size else 96 if instance_type.endswith(".metal") else 2
    return Machine(instance_type, vcpus, vcpus * _GIB_PER_VCPU.get(instance_type[:1], 4) * GIB, max_pods=0)
