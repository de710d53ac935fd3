"""Finds the patch that gives a rendered object the settings of an existing one."""

from __future__ import annotations

from typing import Any

from ..._render.patches import DELETE, is_named

# A mix of two of these may be invalid, or mean something that neither did.
_INDIVISIBLE = ("securityContext", "strategy", "livenessProbe", "readinessProbe", "ports", "groups", "resourcePolicy")


def overlay(rendered: Any, existing: Any, key: str = "") -> Any:
    """Merges `existing` over `rendered`. None in `existing` removes a key."""
    if _includes(rendered, existing):
        return rendered
    if key in _INDIVISIBLE:
        return existing
    if isinstance(rendered, dict) and isinstance(existing, dict):
        merged = rendered | {name: overlay(rendered.get(name), each, name) for name, each in existing.items()}
        return {name: each for name, each in merged.items() if each is not None}
    if _has_unique_names(rendered) and _has_unique_names(existing):
        ours, theirs = _by_name(rendered), _by_name(existing)
        return list((overlay(ours, theirs) if key == "containers" else ours | theirs).values())
    return existing


def difference(rendered: Any, wanted: Any) -> Any:
    """The patch that turns `rendered` into `wanted`. It is empty for two equal mappings."""
    if isinstance(rendered, dict) and isinstance(wanted, dict):
        changed = {key: each for key, each in wanted.items() if not _same(rendered.get(key), each)}
        return {key: difference(rendered.get(key), each) for key, each in changed.items()} | dict.fromkeys(
            key for key in rendered if key not in wanted
        )
    if _has_unique_names(rendered) and _has_unique_names(wanted):
        changes = difference(_by_name(rendered), _by_name(wanted))
        return [{"name": name} | (DELETE if each is None else each) for name, each in changes.items()]
    return wanted


def _same(one: Any, other: Any) -> bool:
    """Whether two values are equal, ignoring the order of named items."""
    is_comparable = all(isinstance(each, dict) for each in (one, other)) or all(map(_has_unique_names, (one, other)))
    return not difference(one, other) if is_comparable else bool(one == other)


def _includes(whole: Any, part: Any) -> bool:
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(_includes(whole.get(key), each) for key, each in part.items())
    if isinstance(whole, list) and isinstance(part, list):
        return all(any(_includes(item, each) for item in whole) for each in part)
    return bool(whole == part)


def _has_unique_names(items: Any) -> bool:
    return is_named(items) and len(_by_name(items)) == len(items)


def _by_name(items: list[dict[str, Any]]) -> dict[str, Any]:
    return {each["name"]: each for each in items}
