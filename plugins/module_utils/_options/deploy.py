"""Options of installing Cluster Autoscaler."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from .connection import KubeConnection
from .render import Location, Rendering
from .spec import Seconds, option


@dataclass(frozen=True)
class ClusterInfoOptions(Location, KubeConnection):
    pass


@dataclass(frozen=True)
class LifeCycle:
    state: Literal["present", "absent"] = option("`absent` removes only what nodefit made.", default="present")
    adopt: bool = option("Replace an autoscaler that something else installed, rather than fail.", default=False)
    wait: bool = option("Wait until the new pod leads and writes a fresh status.", default=True)
    wait_timeout: Seconds = option("How long to wait.", default="5m")
    rollback: bool = option("If the wait fails, restore the release that worked before.", default=True)


@dataclass(frozen=True)
class DeployOptions(LifeCycle, Rendering, KubeConnection):
    manifests: list[dict[str, Any]] = option("Internal: the objects that the action plugin rendered.")
    secret_data: dict[str, str] = option("Internal: the data of the Secret among `manifests`.", secret=True)


@dataclass(frozen=True)
class DeployRoleOptions:
    manage_tags: bool = option("Whether to tag the Auto Scaling groups.", default=True)
    manage_iam: bool = option("Whether to make the IAM role and policy.", default=True)
