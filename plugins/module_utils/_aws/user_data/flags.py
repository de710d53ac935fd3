"""Reads kubelet flags. Whatever Kubernetes would not accept is left out, such as a value with a shell variable."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from ..._errors import NodefitError
from ..._model.labels import LABEL_KEY, LABEL_VALUE, Taint
from ..._model.nodes import Resources
from ..._model.well_known import EPHEMERAL_STORAGE, PER_NODE_LABELS
from ..._units import parse_quantity
from ..model.kubelet import KubeletSettings, Threshold
from ..model.max_pods import storable
from ..model.tags import EFFECTS

# Each as its name, without the dashes, and its value. Some are no flags of the kubelet: "local-disks",
# "max-pods-expression", and "eviction-config", which holds the thresholds from the kubelet's config file.
Flags = list[tuple[str, str]]

_LABEL = re.compile(rf"({LABEL_KEY})=({LABEL_VALUE})?", re.ASCII)
_TAINT = re.compile(rf"({LABEL_KEY})(?:=({LABEL_VALUE})?)?:({'|'.join(EFFECTS)})", re.ASCII)
# Only these signals take from what is allocatable.
_SIGNALS = {"memory.available": "memory", "nodefs.available": EPHEMERAL_STORAGE}
_MAPS = ("node-labels", "kube-reserved", "system-reserved", "eviction-hard", "eviction-config")


def as_flags(words: list[str]) -> Flags:
    """Reads both `--name=value` and `--name value`. PowerShell's parameters have one dash and any case."""
    flags = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        name, equals, value = word.partition("=")
        if name.startswith("-"):
            flags.append((name.lstrip("-").lower(), value if equals else following))
    return flags


def parse_flags(family: str, flags: Flags) -> KubeletSettings:
    """As in the kubelet, a repeated flag adds to a map, and replaces any other value."""
    values: dict[str, list[str]] = defaultdict(list)
    for name, value in flags:
        items = [item.strip() for item in value.strip("\"'").split(",")]
        values[name] = values[name] + items if name in _MAPS else items
    labels = filter(None, map(_LABEL.fullmatch, values["node-labels"]))
    taints = filter(None, map(_TAINT.fullmatch, values["register-with-taints"]))
    max_pods, local_disks = "".join(values["max-pods"]), "".join(values["local-disks"]).lower()
    return KubeletSettings(
        family,
        {each[1]: each[2] or "" for each in labels if not each[1].startswith(PER_NODE_LABELS)},
        tuple(Taint(each[1], each[3], each[2] or "") for each in taints),
        int(max_pods) if re.fullmatch("[0-9]{1,5}", max_pods) else 0,
        _resources(values["kube-reserved"]),
        _resources(values["system-reserved"]),
        local_disks if local_disks in ("raid0", "raid10") else "",
        storable(",".join(values["max-pods-expression"])),
        _thresholds(values["eviction-hard"], values["eviction-config"]),
    )


def _thresholds(flagged: list[str], configured: list[str]) -> dict[str, Threshold]:
    """The config changes single thresholds. The flag replaces them all, so one that it leaves out is zero."""
    given = dict(item.partition("<")[::2] for item in flagged or configured)
    is_whole = bool(flagged) and all(re.fullmatch(r"[a-zA-Z]+\.[a-zA-Z]+", signal) for signal in given)
    thresholds: dict[str, Threshold] = {}
    for signal, name in _SIGNALS.items():
        text = given.get(signal, "0" * is_whole).strip()
        if text == "100%":  # the kubelet takes this for none
            thresholds[name] = (0, 0.0)
        elif re.fullmatch(r"[0-9]{1,2}(\.[0-9]*)?%", text):
            thresholds[name] = (0, float(text[:-1]) / 100)
        elif amounts := _resources([f"{name}={text}"]):
            thresholds[name] = (max(0, amounts[name]), 0.0)
    return thresholds


def _resources(items: Iterable[str]) -> Resources:
    amounts = {}
    for name, __, text in (item.partition("=") for item in items):
        if name in ("cpu", "memory", EPHEMERAL_STORAGE):
            with suppress(NodefitError):
                amounts[name] = min(parse_quantity(name, text), 2**62)  # snapshots hold 64 bits
    return amounts
