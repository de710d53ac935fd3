"""Chooses the direction."""

from __future__ import annotations

from typing import Any

from .back import switch_back
from .forward import Forward
from .steps import Switch


def run_switch(switch: Switch, check_mode: bool) -> dict[str, Any]:
    is_forward = switch.options.state == "present"
    return switch.report(lambda: Forward(switch).run(check_mode) if is_forward else switch_back(switch))
