"""Turns Cluster Autoscaler's settings into options of `scale`. A flag that is not given leaves nodefit's default."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from .._documents import parse_yaml
from .._errors import NodefitError
from .._model.snapshot import Inheritance
from .._options.loading import load
from .._options.scale import Policy
from .command_line import FALSE, TRUE, Flags, value_of
from .flags import expanders

# Each has an option of the same name and meaning.
_SHARED = (
    "expendable-pods-priority-cutoff",
    "max-node-provision-time",
    "max-pod-eviction-time",
    "max-total-unready-percentage",
    "scale-down-delay-after-add",
    "scale-down-delay-after-failure",
    "scale-down-enabled",
    "scale-down-unneeded-time",
    "scale-down-unready-time",
    "scale-down-utilization-threshold",
    "skip-nodes-with-custom-controller-pods",
    "skip-nodes-with-local-storage",
    "skip-nodes-with-system-pods",
)
_TRANSLATED = (*_SHARED, "cores-total", "expander", "ignore-taint", "max-nodes-total", "nodes", "startup-taint")
# These say how it runs and which groups it has, and not how it scales.
_OF_THE_PROCESS = """
    *log* address aws-use-static-instance-list cloud-* cluster-name debugging-* emit-* kube* leader-elect* namespace
    node-group-auto-discovery profiling skip-headers status-config-map-name stderrthreshold user-agent v vmodule
    write-status-configmap
""".split()  # noqa: SIM905
# A regular expression that a pattern of `group_options` can stand for.
_PLAIN = re.compile(r"(\^?)((?:[\w-]|\.\*?)+)(\$?)", re.ASCII)


def translate(flags: Flags, priorities: str | None, groups: Sequence[str]) -> Inheritance:
    """`priorities` is the text in the priority expander's ConfigMap. Notes name flags only: a value may be secret."""
    options: dict[str, Any] = {}
    notes = list(_without_counterpart(flags))
    for flag, name, value in _plain_options(flags):
        if _is_valid(name, value):
            options[name] = value
        else:
            notes.append(f"--{flag} is left out, since its value cannot be read. Set {name} yourself.")
    entries = list(_size_limits(flags))
    if "priority" in expanders(flags):
        try:
            entries += _priorities(priorities, groups, notes)
        except (NodefitError, AttributeError, LookupError, TypeError, ValueError, re.error):
            notes.append("The priority expander's ConfigMap is missing, may not be read, or is not valid.")
    return Inheritance(options | ({"group_options": entries} if entries else {}), notes)


def _plain_options(flags: Flags) -> Iterator[tuple[str, str, Any]]:
    for flag in (each for each in _SHARED if each in flags):
        value, is_switch = value_of(flags, flag), flag.startswith("skip-") or flag.endswith("-enabled")
        yield flag, flag.replace("-", "_"), value in TRUE if is_switch and value in TRUE + FALSE else value
    if limit := value_of(flags, "max-nodes-total").lstrip("0"):  # at 0 there is none
        yield "max-nodes-total", "max_nodes_total", limit
    if "cores-total" in flags:
        yield "cores-total", "max_cores_total", value_of(flags, "cores-total").partition(":")[2]
    if taints := [*flags.get("startup-taint", ()), *flags.get("ignore-taint", ())]:
        yield "startup-taint", "startup_taints", taints


def _is_valid(name: str, value: Any) -> bool:
    with suppress(NodefitError):
        return bool(load(Policy, {name: value}))
    return False


def _without_counterpart(flags: Flags) -> Iterator[str]:
    for flag in flags:
        if flag not in _TRANSLATED and not any(fnmatchcase(flag, pattern) for pattern in _OF_THE_PROCESS):
            yield f"--{flag} has no counterpart."
    if "expander" in flags and (others := [name for name in expanders(flags) if name != "priority"]):
        yield f"--expander={','.join(others)} has no counterpart: a pass adds the cheapest mix of nodes."
    if value_of(flags, "cores-total").partition(":")[0].strip("0"):
        yield "The minimum in --cores-total has no counterpart."


def _size_limits(flags: Flags) -> Iterator[dict[str, Any]]:
    for *sizes, name in (spec.split(":", 2) for spec in flags.get("nodes", ())):
        if len(sizes) == 2 and all(map(str.isdecimal, sizes)):
            yield {"name": name, "min_size": int(sizes[0]), "max_size": int(sizes[1])}


def _priorities(text: str | None, groups: Sequence[str], notes: list[str]) -> list[dict[str, Any]]:
    """The highest priority that matches counts, so it comes last. A group that nothing matches ranks below all."""
    levels = sorted((int(level), patterns) for level, patterns in parse_yaml(text or "", "priorities")[0].items())
    lift, entries = max(0, 1 - levels[0][0]), []
    for level, expression in ((level, str(each)) for level, patterns in levels for each in patterns or ()):
        if plain := _PLAIN.fullmatch(expression):
            pattern = f"{'*' * (not plain[1])}{plain[2].replace('.*', '*').replace('.', '?')}{'*' * (not plain[3])}"
            names = [re.sub(r"\*+", "*", pattern)]
        else:
            names = list(filter(re.compile(expression).search, groups))
            notes.append(f"The priority of {expression} holds for today's groups, and not for new ones.")
        entries += [{"name": name, "priority": level + lift} for name in names]
    return entries
