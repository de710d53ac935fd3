"""Options for single groups."""

from __future__ import annotations

from dataclasses import dataclass

from .spec import option


@dataclass(frozen=True)
class GroupOptions:
    name: str = option("Name of a group, or a pattern such as `spot-*`.", required=True)
    priority: int | None = option("Groups of higher priority are bought first, whatever they cost. Unset, it is 0.")
    min_size: int | None = option("Keep at least this size, within the group's own limits.", minimum=0)
    max_size: int | None = option("Buy no more than this size, within the group's own limits.", minimum=0)
    force_max_size: bool | None = option(
        "Drain nodes above `max_size` even if their pods fit nowhere else. Budgets and protections still hold."
    )
