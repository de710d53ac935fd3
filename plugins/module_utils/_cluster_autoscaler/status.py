"""Reads the ConfigMap in which Cluster Autoscaler reports: text up to 1.29, YAML from 1.30."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from .._documents import parse_yaml
from .._errors import NodefitError
from .._units import parse_duration
from .command_line import Flags, value_of

LAST_UPDATED = "cluster-autoscaler.kubernetes.io/last-updated"

# Seconds, by judgement. The status is written after every loop, and a loop over a large cluster can take minutes.
_LONGEST_LOOP = 300
_GO_TIME = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)(\.\d+)? ([+-]\d{4})")


@dataclass(frozen=True)
class GroupStatus:
    """The status of one node group, or of the whole cluster if it has no name. The values are upstream's."""

    name: str = ""
    health: str = ""
    scale_up: str = ""
    backoff_reason: str = ""
    ready: int = 0
    registered: int = 0
    long_unregistered: int = 0
    target: int = 0
    min_size: int = 0
    max_size: int = 0

    @property
    def backed_off(self) -> bool:
        return self.scale_up == "Backoff"


@dataclass(frozen=True)
class Status:
    """The autoscaler's last report. `updated` is Unix time, or 0. `running` means that it has finished a loop."""

    updated: float = 0
    running: bool = False
    message: str = ""
    cluster: GroupStatus = field(default_factory=GroupStatus)
    groups: tuple[GroupStatus, ...] = ()

    def is_fresh(self, now: float, flags: Flags | None = None) -> bool:
        """Whether the status is recent enough to come from a live process."""
        interval = 0.0
        with suppress(NodefitError):
            interval = parse_duration(value_of(flags or {}, "scan-interval"))
        return now - self.updated <= _LONGEST_LOOP + interval


def parse_status(configmap: Mapping[str, Any]) -> Status:
    """Parses the status ConfigMap. Unreadable content gives a status that is not running, never an error."""
    text = (configmap.get("data") or {}).get("status") or ""
    annotations = (configmap.get("metadata") or {}).get("annotations") or {}
    updated = _seconds(text.partition("\n")[0]) or _seconds(annotations.get(LAST_UPDATED, "")) or _seconds(text)
    if text.startswith("Cluster-autoscaler status at") or "Cluster-wide:" in text:
        return _from_text(text, updated)
    try:
        return _from_yaml(parse_yaml(text, "The status")[0], updated)
    except (NodefitError, AttributeError, IndexError, TypeError, ValueError):
        return Status(updated, message="The status cannot be read.")


def _seconds(text: str) -> float:
    if match := _GO_TIME.search(text):
        with suppress(ValueError):
            return datetime.strptime(match[1] + match[3], "%Y-%m-%d %H:%M:%S%z").timestamp() + float(match[2] or 0)
    return 0


def _from_text(text: str, updated: float) -> Status:
    if "Cluster-wide:" not in text:
        return Status(updated, message=text.partition("\n")[2].strip())
    cluster, *named = re.split(r"(?m)^ *Name: +(.*?)\r?$", text)
    return Status(updated, True, "", _text_block("", cluster), tuple(map(_text_block, named[::2], named[1::2])))


def _text_block(name: str, block: str) -> GroupStatus:
    states = dict(re.findall(r"\b(Health|ScaleUp): +(\w+)", block))
    counts = {key: int(number) for key, number in re.findall(r"\b([a-zA-Z]+)=(\d{1,18})", block)}
    return GroupStatus(
        name=name,
        health=states.get("Health", ""),
        scale_up=states.get("ScaleUp", ""),
        ready=counts.get("ready", 0),
        registered=counts.get("registered", 0),
        long_unregistered=counts.get("longUnregistered", 0),
        target=counts.get("cloudProviderTarget", 0),
        min_size=counts.get("minSize", 0),
        max_size=counts.get("maxSize", 0),
    )


def _from_yaml(document: dict[str, Any], updated: float) -> Status:
    return Status(
        updated=updated,
        running=document.get("autoscalerStatus") == "Running",
        message=str(document.get("message") or ""),
        cluster=_yaml_block(document.get("clusterWide") or {}),
        groups=tuple(map(_yaml_block, document.get("nodeGroups") or ())),
    )


def _yaml_block(block: dict[str, Any]) -> GroupStatus:
    health, scale_up = block.get("health") or {}, block.get("scaleUp") or {}
    counts = health.get("nodeCounts") or {}
    registered, backoff = counts.get("registered") or {}, scale_up.get("backoffInfo") or {}
    return GroupStatus(
        name=str(block.get("name", "")),
        health=str(health.get("status", "")),
        scale_up=str(scale_up.get("status", "")),
        backoff_reason=": ".join(str(backoff[key]) for key in ("errorCode", "errorMessage") if backoff.get(key)),
        ready=int(registered.get("ready", 0)),
        registered=int(registered.get("total", 0)),
        long_unregistered=int(counts.get("longUnregistered", 0)),
        target=int(health.get("cloudProviderTarget", 0)),
        min_size=int(health.get("minSize", 0)),
        max_size=int(health.get("maxSize", 0)),
    )
