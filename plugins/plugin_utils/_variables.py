"""Ansible variables that stand for options: their spelling, and values that arrive as text."""

from __future__ import annotations

import difflib
from collections.abc import Collection
from functools import cache
from typing import Any

from ansible.module_utils.common.validation import check_type_dict

from ..module_utils._documents import parse_yaml
from ..module_utils._errors import NodefitError
from ..module_utils._options.spec import Option, options_of
from ._registry import MODULES, ROLES

COMMON_PREFIX = "nodefit_"
# A letter or two apart. Users' own variables may have our prefixes, so anything less alike is let be.
_ALIKE = 0.85


def refuse_misspelt(variables: Collection[str], options: Collection[str], own_prefix: str) -> None:
    """Ansible would ignore a misspelt variable, such as the one that was to turn scale-down off."""
    prefixes = (COMMON_PREFIX, own_prefix)
    role = ROLES.get(own_prefix.rstrip("_"))
    of_role = list(options_of(role.own)) if role else []
    unset = [name for name in options if not any(prefix + name in variables for prefix in prefixes)]
    for variable, prefix in ((each, prefix) for each in variables for prefix in prefixes if each.startswith(prefix)):
        name = variable.removeprefix(prefix)
        if name in options or (name in of_role and prefix == own_prefix) or name in _known_names():
            continue
        for meant in difflib.get_close_matches(name.lower(), unset + of_role, 1, _ALIKE):
            right = (own_prefix if meant in of_role else prefix) + meant
            raise NodefitError(f"The variable {variable} sets no option. Did you mean {right}? If not, rename it.")


@cache
def _known_names() -> set[str]:
    return {"hosts", *(name for section in MODULES.values() for name in options_of(section))}


def from_text(declared: Option, value: Any) -> Any:
    """A list or a mapping may be YAML in brackets or braces, or `a,b`, or Ansible's `a=1,b=2`."""
    if not isinstance(value, str) or declared.kind.type not in ("list", "dict"):
        return value
    if value.lstrip().startswith(("[", "{")):
        parsed = parse_yaml(value, f"The option {declared.name}")[0]
        return [parsed] if declared.kind.type == "list" and isinstance(parsed, dict) else parsed
    if declared.kind.type == "list":
        return [item.strip() for item in value.split(",") if item.strip()]
    try:
        return check_type_dict(value)
    except (TypeError, ValueError):
        raise NodefitError(f"The option {declared.name} takes KEY=VALUE, or a YAML mapping in braces.") from None
