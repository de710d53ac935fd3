"""EC2's instance types, from the data that moto ships, with plausible prices."""

import functools
import gzip
import json
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path

from .wire import AwsError

PRICE_OF_LARGE = {"m5": 0.096, "c5": 0.085, "r5": 0.126, "m6g": 0.077, "c6g": 0.068, "r6g": 0.1008}
SPOT_SHARE = 0.35


@functools.cache
def catalog():
    data = Path(find_spec("moto").origin).parent / "ec2/resources/instance_types.json.gz"
    return json.loads(gzip.decompress(data.read_bytes()))


def describe(name):
    if name not in catalog():
        raise AwsError("InvalidInstanceType", f"The following supplied instance types do not exist: [{name}]")
    return catalog()[name]


def vcpus(name):
    return describe(name)["VCpuInfo"]["DefaultVCpus"]


def memory_mib(name):
    return describe(name)["MemoryInfo"]["SizeInMiB"]


def gpus(name):
    return sum(gpu.get("Count", 0) for gpu in describe(name).get("GpuInfo", {}).get("Gpus", []))


def architectures(name):
    return describe(name)["ProcessorInfo"]["SupportedArchitectures"]


def price(name, spot=False):
    """Dollars an hour. Within a known family the price doubles with each size."""
    family = name.split(".")[0]
    if family in PRICE_OF_LARGE:
        hourly = PRICE_OF_LARGE[family] * vcpus(name) / 2
    else:
        hourly = 0.034 * vcpus(name) + 0.0045 * memory_mib(name) / 1024 + 0.32 * gpus(name)
    return round(hourly * (SPOT_SHARE if spot else 1), 6)


def matching(requirements, wanted_architectures=("x86_64",)):
    """The types that meet attribute-based requirements, cheapest first."""
    found = (name for name in catalog() if set(architectures(name)) & set(wanted_architectures))
    return sorted((name for name in found if _meets(name, requirements)), key=lambda name: (price(name), name))


def _meets(name, requirements):
    amounts = {
        "VCpuCount": vcpus(name),
        "MemoryMiB": memory_mib(name),
        "MemoryGiBPerVCpu": memory_mib(name) / 1024 / vcpus(name),
        "AcceleratorCount": gpus(name),
    }
    traits = {"BareMetal": "BareMetal", "BurstablePerformance": "BurstablePerformanceSupported"}
    for key, amount in amounts.items():
        limits = requirements.get(key, {})
        if not limits.get("Min", 0) <= amount <= limits.get("Max", amount):
            return False
    for key, field in traits.items():
        if requirements.get(key, "excluded") == ("excluded" if describe(name).get(field) else "required"):
            return False
    allowed = any(fnmatchcase(name, pattern) for pattern in requirements.get("AllowedInstanceTypes") or ["*"])
    return allowed and not any(fnmatchcase(name, pattern) for pattern in requirements.get("ExcludedInstanceTypes", []))
