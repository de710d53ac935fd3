"""Keeps an adopted install's secret values in the cluster. The controller and the stored settings get placeholders."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from ..._cluster_autoscaler import marks
from ..._cluster_autoscaler.install import Install, installs_in
from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._kube.install_objects import read_install_objects
from ..._kube.objects import Manifest, find_labelled, with_metadata
from .changes import comparable

# The chart keeps Azure's names in its Secret too, and the options need them.
_AZURE_PREFIX = "ARM_"


def hide_secrets(objects: list[Manifest]) -> tuple[list[Manifest], dict[str, str]]:
    """Replaces the secret values in an install's objects with placeholders. Also returns each placeholder's value."""
    # The ID tells that the API server has filled in an object's defaults.
    shown = [with_metadata(comparable(each), uid=each["metadata"].get("uid")) for each in deepcopy(objects)]
    stored = {each["metadata"]["name"]: each.get("data") or {} for each in shown if each["kind"] == "Secret"}
    values: dict[str, str] = {}
    kept: dict[str, dict[str, str]] = {name: {} for name in stored}
    for placeholder, variable, earlier in _variables(next(installs_in(shown))):
        name, reference = variable["name"], variable.get("valueFrom", {}).get("secretKeyRef", {})
        if (text := variable.get("value")) and marks.is_secret(name, text):
            if not any(f"$({each})" in text for each in earlier):  # a Secret's value could not refer to those
                values[placeholder], variable["value"] = text.replace("$$", "$"), placeholder
        elif encoded := stored.get(reference.get("name", ""), {}).get(reference.get("key")):
            if marks.is_secret(name, text := _decode(encoded)) or not name.startswith(_AZURE_PREFIX):
                values[placeholder], encoded = text, _encode(placeholder)
            kept[reference["name"]][reference["key"]] = encoded
    for secret in (each for each in shown if each["kind"] == "Secret"):
        secret.pop("stringData", None)
        secret["data"] = kept[secret["metadata"]["name"]]
    return shown, values


def fill_secrets(kube: Kube, wanted: list[Manifest], ours: list[Install], others: list[Install]) -> list[Manifest]:
    """Replaces placeholders with the values from the adopted install, or on later runs from nodefit's own."""
    secrets = [each["data"] for each in wanted if each["kind"] == "Secret"]
    if marks.PLACEHOLDER not in json.dumps([wanted, [list(map(_decode, data.values())) for data in secrets]]):
        return wanted
    wanted = deepcopy(wanted)
    new = next(installs_in(wanted))
    values: dict[str, str] = {}
    for secret in find_labelled(kube, marks.LABELS, {each.namespace for each in (new, *ours)}, ["Secret"]):
        values |= {marks.PLACEHOLDER + name: _decode(each) for name, each in secret.get("data", {}).items()}
    for install in ours + sorted(others, key=lambda each: each.replicas):
        values |= hide_secrets(read_install_objects(kube, install) if install in others else [install.workload])[1]

    def value_of(text: str) -> str:
        if text.startswith(marks.PLACEHOLDER) and text not in values:
            raise NodefitError(
                f"The adopted value of {text.removeprefix(marks.PLACEHOLDER)} is no longer in the cluster. "
                "Set it again, as in extra_env, or name that setting in drop_settings."
            )
        return values.get(text, text)

    for data in (each["data"] for each in wanted if each["kind"] == "Secret"):
        data |= {key: _encode(value_of(_decode(each))) for key, each in data.items()}
    for _placeholder, variable, _earlier in _variables(new):
        if variable.get("value", "").startswith(marks.PLACEHOLDER):
            variable["value"] = value_of(variable["value"]).replace("$", "$$")
    return wanted


def _variables(install: Install) -> Iterator[tuple[str, dict[str, Any], list[str]]]:
    """Each environment variable of the pod, with its placeholder and the names that it may refer to."""
    for container in install.pod_spec["containers"] + install.pod_spec.get("initContainers", []):
        prefix = marks.PLACEHOLDER + ("" if container is install.container else f"{container['name']}/")
        env = container.get("env") or []
        for index, variable in enumerate(env):
            yield prefix + variable["name"], variable, [each["name"] for each in env[:index]]


def _decode(text: str) -> str:
    return base64.b64decode(text).decode(errors="replace")


def _encode(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
