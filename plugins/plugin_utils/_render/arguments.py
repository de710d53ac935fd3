"""The flags that Cluster Autoscaler runs with."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import yaml

from ...module_utils._catalog.command_line import Flags, is_on, value_of
from ...module_utils._catalog.flags import REPEATABLE, accepted_flags, expanders, flag_problems
from ...module_utils._catalog.releases import OLDEST
from ...module_utils._catalog.versions import Version
from ...module_utils._errors import NodefitError
from ...module_utils._options.render import NodeGroup, Rendering
from ...module_utils._scaling.machines.tags import ENABLED, cluster_tag
from ...module_utils._units import parse_duration

GROUP_FLAGS = ("nodes", "node-group-auto-discovery")

# Upstream's 15s is lost when the API server is slow for ten seconds, and each loss restarts the process.
_LEASE_SECONDS = 60.0


def build_flags(options: Rendering, release: Version) -> Flags:
    rules = max(release, OLDEST)
    extra = _extra_flags(options.extra_args, accepted_flags(rules))
    fixed: Flags = {"cloud-provider": [options.cloud_provider], "namespace": [options.namespace]}
    for name, value in fixed.items():
        if extra.get(name, value) != value:
            raise NodefitError(f"Set the option {name.replace('-', '_')}, not the flag {name}: more depends on it.")
    tuning = {
        name: [value] for name, value in _tuning(options, release, extra).items() if name in accepted_flags(rules)
    }
    groups = _group_flags(options, extra)
    flags = {**fixed, **groups, **tuning, **extra}
    for name in groups.keys() & extra.keys():
        flags[name] = groups[name] + extra[name]
    flags = {name: values for name, values in flags.items() if values}
    if problems := flag_problems(rules, flags):
        raise NodefitError(" ".join(problem.message for problem in problems))
    if options.priorities and "priority" not in expanders(flags):
        raise NodefitError("The option priorities has no effect with that expander. Put priority in the flag expander.")
    if options.replicas > 1 and not is_on(flags, "leader-elect"):
        raise NodefitError("Without leader election, every replica would scale. Turn it on, or set replicas to 1.")
    return flags


def default_flags(options: Rendering, release: Version) -> Flags:
    """What nodefit passes when `extra_args` says nothing but where to find the groups."""
    groups = {name: value for name, value in options.extra_args.items() if name in GROUP_FLAGS}
    return build_flags(replace(options, extra_args=groups), release)


def default_discovery(cloud: str, cluster: str) -> str | None:
    return {
        "aws": f"asg:tag={ENABLED},{cluster_tag(cluster)}",
        "azure": f"label:cluster-autoscaler-enabled=true,cluster-autoscaler-name={cluster}",
    }.get(cloud)


def priority_table(priorities: dict[str, list[str]]) -> str:
    """YAML with integer keys: the expander rejects the quoted ones that a trip through JSON leaves."""
    if wrong := [key for key in priorities if not re.fullmatch(r"-?\d{1,9}", key)]:
        raise NodefitError(f"The keys of the option priorities must be whole numbers, not {wrong[0]!r}.")
    try:
        for pattern in chain.from_iterable(priorities.values()):
            re.compile(pattern)
    except re.error as error:
        raise NodefitError(
            f"In the option priorities, {error.pattern!r} is not a regular expression: {error}. Write .* for any text."
        ) from None
    return yaml.safe_dump({int(key): patterns for key, patterns in priorities.items()})


def _tuning(options: Rendering, release: Version, extra: Flags) -> dict[str, str]:
    by_priority = "priority,least-waste" if release.within("1.23") else "priority"
    tuning = {"expander": by_priority if options.priorities else "least-waste"}
    # Balancing would spread a purchase over look-alike groups of lower priority.
    if "priority" not in expanders({"expander": [tuning["expander"]], **extra}):
        tuning["balance-similar-node-groups"] = "true"
    if options.cloud_provider == "aws" and release.within("..1.22"):
        tuning["aws-use-static-instance-list"] = "true"  # or it loads all of EC2's price list into memory
    if release < OLDEST.base:
        tuning["leader-elect-resource-lock"] = "leases"
    lease = _LEASE_SECONDS
    with suppress(NodefitError):
        lease = parse_duration((extra.get("leader-elect-lease-duration") or [""])[-1])
    if is_on(extra, "leader-elect"):
        shares = {"lease-duration": 1, "renew-deadline": 3 / 4, "retry-period": 1 / 6}
        tuning |= {f"leader-elect-{name}": f"{lease * share:g}s" for name, share in shares.items()}
    return tuning | {"v": "2"}


def _group_flags(options: Rendering, extra: Flags) -> Flags:
    flags: Flags = {}
    for group in options.node_groups:
        name, value = _group_flag(group, options.cloud_provider)
        flags.setdefault(name, []).append(value)
    cluster = options.cluster_name
    if flags or not cluster or any(value_of(extra, name) for name in GROUP_FLAGS):
        return flags
    discovery = default_discovery(options.cloud_provider, cluster)
    return {"node-group-auto-discovery": [discovery]} if discovery else {}


def _group_flag(group: NodeGroup, cloud: str) -> tuple[str, str]:
    if group.min_size > group.max_size:
        raise NodefitError(f"The min_size of {group.name} is above its max_size. Correct one.")
    if cloud == "gce" and not group.name.startswith("https://"):
        return "node-group-auto-discovery", f"mig:namePrefix={group.name},min={group.min_size},max={group.max_size}"
    return "nodes", f"{group.min_size}:{group.max_size}:{group.name}"


def _extra_flags(extra_args: dict[str, Any], types: dict[str, str]) -> Flags:
    flags: Flags = {}
    for key, value in extra_args.items():
        name = key.strip().lstrip("-").replace("_", "-").lower()
        if name in flags:
            raise NodefitError(f"The flag {name} is in extra_args twice. Keep one.")
        flags[name] = _values(name, value, types.get(name))
    return flags


def _values(name: str, given: Any, kind: str | None) -> list[str]:
    if given == []:
        return []
    if given in (None, "") and kind == "bool":
        return ["true"]
    if isinstance(given, dict) and kind == "gates":
        return [",".join(f"{gate}={as_text(state)}" for gate, state in given.items())]
    values = given if isinstance(given, list) else [given]
    takes_several = kind in REPEATABLE or name == "expander"
    is_plain = all(isinstance(value, (str, int, float)) for value in values)
    if kind and not (is_plain and (takes_several or len(values) == 1)):
        raise NodefitError(f"In extra_args, give the flag {name} one plain value{' or a list' * takes_several}.")
    return [",".join(map(as_text, values))] if name == "expander" else list(map(as_text, values))


def as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
