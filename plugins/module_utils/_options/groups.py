"""Options for single groups."""

from __future__ import annotations

from dataclasses import dataclass

from .headroom import Headroom
from .spec import Age, Seconds, option

_OWN = "The group's own value for the option of this name."


@dataclass(frozen=True)
class GroupOptions:
    name: str = option("Name of a group or of its EKS node group, or a pattern such as `spot-*`.", required=True)
    priority: int | None = option("Groups of higher priority are bought first, whatever they cost. Unset, it is 0.")
    min_size: int | None = option("Keep at least this size, within the group's own limits.", minimum=0)
    max_size: int | None = option("Buy no more than this size, within the group's own limits.", minimum=0)
    force_max_size: bool | None = option(
        "Drain nodes above `max_size` even if their pods fit nowhere else. Budgets and protections still hold."
    )
    headroom: Headroom | None = option("Spare capacity in the group, in place of the general `buffer_` options.")
    max_node_provision_time: Seconds | None = option(_OWN)
    max_node_age: Age | None = option(_OWN)
    scale_down_unneeded_time: Seconds | None = option(_OWN)
    scale_down_unready_time: Seconds | None = option(_OWN)
    scale_down_delay_after_add: Seconds | None = option(_OWN)
    scale_down_utilization_threshold: float | None = option(_OWN, minimum=0, maximum=1)
