"""Commands for fixes, quoted so that they can be pasted whatever the names in them."""

from __future__ import annotations

import json
import shlex
from collections.abc import Sequence
from typing import Any

from .._cluster_autoscaler.install import Install
from .._options.connection import region_of_zone

_SOURCES = {"Helm": "the chart's values", "kOps": "the kOps cluster spec", "nodefit": "the deploy's variables"}


def command(*words: str) -> str:
    return f"`{shlex.join(words)}`"


def change(install: Install, verb: str, *arguments: str) -> str:
    """A sentence with a kubectl command, which also says where the change must go to last."""
    if install.kind == "Pod":
        return f"In the manifest of {install}, make this change: {command(*verb.split(), *arguments)}."
    run = command(
        "kubectl", "-n", install.namespace, *verb.split(), f"{install.kind.lower()}/{install.name}", *arguments
    )
    return f"Run {run}, and make the same change in {_SOURCES.get(install.installer, 'its manifest')}."


def patch_pod(install: Install, **spec: Any) -> str:
    return change(install, "patch", "-p", json.dumps({"spec": {"template": {"spec": spec}}}))


def patch_container(install: Install, **fields: Any) -> str:
    return patch_pod(install, containers=[{"name": install.container.get("name"), **fields}])


def in_region(zones: Sequence[str]) -> list[str]:
    """The flag for the region of these zones. A region's own name serves as a zone.

    Without it the AWS CLI takes its default region, which may hold another group of the same name.
    """
    region = next(map(region_of_zone, zones), None)
    return ["--region", region] if region else []


def tag_group(group: str, zones: Sequence[str], tags: dict[str, str]) -> str:
    target = {"ResourceId": group, "ResourceType": "auto-scaling-group", "PropagateAtLaunch": False}
    listed = [{**target, "Key": key, "Value": value} for key, value in tags.items()]
    return command("aws", "autoscaling", "create-or-update-tags", "--tags", json.dumps(listed), *in_region(zones))


def on_group(operation: str, group: str, zones: Sequence[str], *arguments: str) -> str:
    return command("aws", "autoscaling", operation, "--auto-scaling-group-name", group, *arguments, *in_region(zones))
