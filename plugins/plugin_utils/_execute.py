"""How the controller's half of a module runs the other half."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..module_utils._errors import NodefitError

# Runs a module of this collection, by its short name, where the task runs.
Execute = Callable[[str, dict[str, Any]], dict[str, Any]]
# Among a module's arguments, it asks for check mode.
REHEARSAL = {"_ansible_check_mode": True}


def succeed(result: dict[str, Any]) -> dict[str, Any]:
    """Returns a module's result, or raises its failure."""
    if result.get("failed"):
        details = {key: value for key, value in result.items() if key not in ("msg", "invocation")}
        raise NodefitError(str(result.get("msg")), **details)
    return result
