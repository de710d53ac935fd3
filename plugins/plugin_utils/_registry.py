"""Which options each plugin and role takes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..module_utils._options.iam import IamOptions
from ..module_utils._options.scale import ScaleOptions
from ..module_utils._options.tags import TagOptions


@dataclass(frozen=True)
class Role:
    """Its variables are the options of `own` and of its `modules`, behind the role's name."""

    summary: str
    own: Any = None
    modules: tuple[str, ...] = ()


MODULES: dict[str, Any] = {
    "asg_tags": TagOptions,
    "autoscaler_iam": IamOptions,
    "scale": ScaleOptions,
}

LOOKUPS: dict[str, Any] = {}

ROLES: dict[str, Role] = {}
