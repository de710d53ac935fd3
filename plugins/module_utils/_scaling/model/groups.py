"""Auto Scaling groups, as far as scaling cares. Sizes are in the group's capacity units, which weights define."""

from __future__ import annotations

import hashlib
from typing import Any, Literal

from ..._libraries import Struct, field, msgspec
from .labels import Taint

USUAL_VOLUMES = 25


class Instance(Struct, frozen=True, omit_defaults=True):
    id: str
    zone: str
    type: str
    # "leaving" covers every lifecycle state that is not capacity: terminating, standby, detached, warmed.
    state: Literal["starting", "running", "leaving"] = "running"
    weight: int = 1
    protected: bool = False
    # The launch configuration, or the launch template and version, that it came from.
    origin: str = ""


class Machine(Struct, frozen=True, omit_defaults=True):
    """An instance type that a group may launch."""

    type: str
    vcpus: int
    memory: int
    max_pods: int
    architecture: str = "amd64"
    # By resource name, such as nvidia.com/gpu.
    accelerators: dict[str, int] = field(default_factory=dict)
    weight: int = 1
    # EBS volumes that pods can attach.
    volumes: int = USUAL_VOLUMES


class Choice(Struct, frozen=True, omit_defaults=True):
    """One way in which a group launches, before its launch template or configuration is read."""

    configuration: str = ""
    # An ID or a name.
    template: str = ""
    version: str = ""
    type: str = ""
    requirements: dict[str, Any] | None = None
    weight: int = 1


class LaunchSpec(Struct, frozen=True, omit_defaults=True):
    """What a group launches. The labels and taints are those of its EKS node group."""

    machines: tuple[Machine, ...]
    disk: int = 0
    spot: bool = False
    labels: dict[str, str] = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    os: str = "linux"
    # What `Instance.origin` is for an instance launched now.
    origins: tuple[str, ...] = ()
    # Words that stand before a taint's effect in the user data. A taint on a node with such a key is the group's.
    user_data_taints: tuple[str, ...] = ()


class Group(Struct, frozen=True, omit_defaults=True):
    name: str
    min_size: int
    max_size: int
    desired: int
    zones: tuple[str, ...]
    instances: tuple[Instance, ...] = ()
    tags: dict[str, str] = field(default_factory=dict)
    suspended: tuple[str, ...] = ()
    # Changes whenever the group would launch something else, which outdates what is remembered about it.
    launch_key: str = ""
    launch: LaunchSpec | None = None
    # Why the group cannot be used, if it cannot.
    problem: str = ""
    # What its owner should know, though the group can be used.
    warnings: tuple[str, ...] = ()
    choices: tuple[Choice, ...] = ()
    # units, vcpu or memory-mib.
    capacity_type: str = "units"
    # Whether its mixed instances policy makes all further capacity spot.
    spot_policy: bool = False
    # Tells it from a group of the same name in another account or region.
    uid: str = ""


def digest(*parts: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:16]
