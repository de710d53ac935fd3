"""Applies the option `patches` to rendered objects."""

from __future__ import annotations

from typing import Any

from ...module_utils._errors import NodefitError, did_you_mean

# In a named item, as in a strategic merge patch.
DELETE = {"$patch": "delete"}


def apply_patches(objects: list[dict[str, Any]], patches: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    kinds = {each["kind"].lower(): each["kind"] for each in objects}
    for kind in patches:
        if kind.lower() not in kinds:
            remedy = did_you_mean(kind, kinds.values()) or f" Use one of {', '.join(kinds.values())}."
            raise NodefitError(f"The option patches names {kind}, but no such object is rendered.{remedy}")
    by_kind = {kind.lower(): patch for kind, patch in patches.items()}
    return [_patched(each, by_kind.get(each["kind"].lower(), {})) for each in objects]


def merge(base: Any, patch: Any) -> Any:
    if isinstance(patch, dict):
        merged = dict(base) if isinstance(base, dict) else {}
        for key, value in patch.items():
            if value is None:
                merged.pop(key, None)
            else:
                merged[key] = merge(merged.get(key), value)
        return merged
    if is_named(base) and is_named(patch):
        changes = {each["name"]: None if DELETE.items() <= each.items() else each for each in patch}
        return list(merge({each["name"]: each for each in base}, changes).values())
    return patch


def _patched(original: dict[str, Any], patch: dict[str, Any]) -> dict[str, Any]:
    """Applies one patch. It fails if the patch changes the object's kind, name, namespace or existing labels."""
    result: dict[str, Any] = merge(original, patch)
    kept = {key: original["metadata"].get(key) for key in ("name", "namespace", "labels")}
    marks = {"apiVersion": original["apiVersion"], "kind": original["kind"], "metadata": kept}
    if merge(result, marks) != result:
        raise NodefitError(
            f"The patch for {original['kind']} changes its kind, name, namespace or a label that it has. "
            "Use the options name, namespace and labels."
        )
    return result


def is_named(items: Any) -> bool:
    return (
        isinstance(items, list)
        and bool(items)
        and all(isinstance(each, dict) and isinstance(each.get("name"), str) for each in items)
    )
