"""What the action plugin asks of the module, beyond the user's options."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, repr=False)
class Request:
    step: Literal["facts", "apply"] = "facts"
    manifests: list[dict[str, Any]] = field(default_factory=list)
    # Options of the modules asg_tags and autoscaler_iam. None leaves that part alone.
    tags: dict[str, Any] | None = None
    iam: dict[str, Any] | None = None
    # The options identity and role_arn that the manifests were rendered with.
    credentials: dict[str, str | None] = field(default_factory=dict)
