"""Nodes, as far as scaling cares."""

from __future__ import annotations

from ..._libraries import Struct, field
from .labels import CONTROL_PLANE_LABELS, Taint

# Millicores for cpu, and whole units for the rest.
Resources = dict[str, int]

GPU = "nvidia.com/gpu"


class Node(Struct, frozen=True, omit_defaults=True):
    name: str
    labels: dict[str, str]
    allocatable: Resources
    taints: tuple[Taint, ...] = ()
    attach_limits: dict[str, int] = field(default_factory=dict)
    cores: int = 0
    provider_id: str = ""
    addresses: tuple[str, ...] = ()
    attached_volumes: int = 0
    created: float = 0
    ready: bool = True
    ready_changed: float = 0
    cordoned: bool = False
    # The annotation by which its owner asks to keep it, if any.
    kept_by: str = ""
    # Of a group's model node: the instance types it was made from, and whether the group has changed since they began.
    seen_types: tuple[str, ...] = ()
    outdated: bool = False

    @property
    def instance_id(self) -> str:
        """Empty unless the node is an EC2 instance; a Fargate node is not."""
        last = self.provider_id.rpartition("/")[2]
        return last if self.provider_id.startswith("aws:") and last.startswith("i-") else ""

    @property
    def is_control_plane(self) -> bool:
        return any(label in self.labels for label in CONTROL_PLANE_LABELS) or (
            self.labels.get("kubernetes.io/role") == "master" or self.labels.get("master") == "true"
        )
