"""Options of installing Cluster Autoscaler."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from .connection import AwsConnection, KubeConnection
from .render import Location, Rendering
from .spec import Seconds, option


@dataclass(frozen=True)
class ClusterInfoOptions(Location, KubeConnection):
    pass


@dataclass(frozen=True)
class LifeCycle:
    state: Literal["present", "absent"] = option("`absent` removes only what nodefit made.", default="present")
    adopt: bool = option("Replace an autoscaler that something else installed, and keep its settings.", default=False)
    drop_settings: list[str] = option(
        "Settings of an adopted install to drop permanently, such as `node_selector` or "
        "`extra_args.max-nodes-total`. `unsupported` drops those that cannot be carried over. `all` drops every one."
    )
    wait: bool = option("Wait until the new pod is the leader and writes a fresh status.", default=True)
    wait_timeout: Seconds = option("How long to wait for the new pod.", default="5m")
    rollback: bool = option("If the wait fails, restore the previous release and its IAM role.", default=True)


@dataclass(frozen=True)
class DeployOptions(LifeCycle, Rendering, AwsConnection, KubeConnection):
    payload: str | None = option("Internal: what the action plugin rendered.", secret=True)


@dataclass(frozen=True)
class DeployRoleOptions:
    manage_tags: bool = option("Whether to tag the Auto Scaling groups.", default=True)
    manage_iam: bool = option("Whether to make the IAM role and policy.", default=True)
