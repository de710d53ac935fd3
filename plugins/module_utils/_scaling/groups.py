"""Auto Scaling groups, as far as scaling cares. Sizes are in the group's capacity units, which weights define."""

from __future__ import annotations

from typing import Literal

from .._libraries import Struct, field
from .labels import Taint


class Instance(Struct, frozen=True, omit_defaults=True):
    id: str
    zone: str
    type: str
    # "leaving" covers every lifecycle state that is not capacity: terminating, standby, detached, warmed.
    state: Literal["starting", "running", "leaving"] = "running"
    weight: int = 1
    protected: bool = False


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


class LaunchSpec(Struct, frozen=True, omit_defaults=True):
    """What a group launches. The labels and taints are those of its EKS node group."""

    machines: tuple[Machine, ...]
    disk: int = 0
    spot: bool = False
    labels: dict[str, str] = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()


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
