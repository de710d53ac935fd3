"""The result of a deploy or a removal, with a summary for people."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._cluster_autoscaler.install import Install, installs_in
from ..._kube.objects import Manifest
from ..._text import some
from .changes import Change, diff_of, without_secrets

_SHOWN = 5


def report(changes: list[Change], tags: dict[str, Any], iam: dict[str, Any]) -> dict[str, Any]:
    """Builds the module's result. `tags` and `iam` are the results of their modules, or empty."""
    diff = diff_of(changes)
    _pair_workloads(diff)
    for side in ("before", "after"):
        diff[side] |= {f"IAM {what}": value for what, value in iam.get("diff", {}).get(side, {}).items()}
        diff[side] |= {f"Tags of {name}": value for name, value in tags.get("diff", {}).get(side, {}).items()}
    parts = {"tags": tags, "iam": iam}
    return {
        "changed": bool(changes or tags.get("changed") or iam.get("changed")),
        "changes": list(map(str, changes)),
        "diff": diff,
        "warnings": [*tags.get("warnings", ()), *iam.get("warnings", ())],
        **{
            name: {key: part[key] for key in part.keys() - {"diff", "warnings"}} for name, part in parts.items() if part
        },
    }


def summary(before: list[Manifest], after: list[Manifest], result: dict[str, Any]) -> list[str]:
    """Says in five lines what changes. `before` and `after` hold the workload and roles of the old and new install."""
    old, new = (next(installs_in(without_secrets(objects)), None) for objects in (before, after))
    images = dict.fromkeys(each.image if each else "none" for each in (old, new))
    tagged = [group["name"] for group in result.get("tags", {}).get("groups", ()) if group["changed"]]
    retagging = f"change the tags of {some(tagged, _SHOWN)}" if tagged else ""
    lines = {
        "Image": " -> ".join(images) + " (no change)" * (len(images) == 1),
        "Flags": _difference(_flags(old), _flags(new)),
        "Rights": _permissions_difference(set(_permissions(before)), set(_permissions(after))),
        "Groups": retagging if "tags" in result else "left alone",
        "IAM": "; ".join(result["iam"]["changes"]) if "iam" in result else "left alone",
    }
    return [f"{name + ':':8}{text or 'no change'}" for name, text in lines.items()]


def _pair_workloads(diff: dict[str, Any]) -> None:
    """Makes the diff show a renamed Deployment as one change, and not as a deletion and a creation."""
    before, after = ([title for title in diff[side] if title.startswith("Deployment ")] for side in ("before", "after"))
    if len(before) == len(after) == 1:
        diff["before"][after[0]] = diff["before"].pop(before[0])


def _flags(install: Install | None) -> list[str]:
    return [f"--{name}={value}" for name, values in install.flags.items() for value in values] if install else []


def _difference(old: list[str], new: list[str]) -> str:
    sides = {"add": [each for each in new if each not in old], "drop": [each for each in old if each not in new]}
    return "; ".join(f"{verb} {' '.join(flags)}" for verb, flags in sides.items() if flags)


def _permissions(objects: list[Manifest]) -> Iterator[tuple[str, str]]:
    for rule in (rule for each in objects if each["kind"].endswith("Role") for rule in each.get("rules") or ()):
        yield from ((resource, verb) for resource in rule.get("resources", ()) for verb in rule["verbs"])


def _permissions_difference(old: set[tuple[str, str]], new: set[tuple[str, str]]) -> str:
    def by_resource(permissions: set[tuple[str, str]]) -> Iterator[str]:
        for resource in sorted({resource for resource, verb in permissions}):
            yield f"{resource} ({', '.join(sorted(verb for each, verb in permissions if each == resource))})"

    sides = {"add": new - old, "drop": old - new}
    return "; ".join(
        f"{verb} {some(by_resource(permissions), _SHOWN)}" for verb, permissions in sides.items() if permissions
    )
