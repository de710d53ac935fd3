"""The flags that Cluster Autoscaler runs with."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import chain
from typing import Any

import yaml

from ...module_utils._cluster_autoscaler.command_line import Flags, flag_name, is_on
from ...module_utils._cluster_autoscaler.flag_ranges import range_problems
from ...module_utils._cluster_autoscaler.flags import REPEATABLE, FlagProblem, accepted_flags, expanders, flag_problems
from ...module_utils._cluster_autoscaler.releases import OLDEST
from ...module_utils._cluster_autoscaler.versions import Version
from ...module_utils._errors import NodefitError
from ...module_utils._options.render import Rendering
from ...module_utils._units import parse_duration
from .groups import DISCOVERY, group_flags

# Four times upstream's 15s, which is lost whenever the API server is slow for ten seconds. A loss restarts the pod.
_LEASE_SECONDS = 60.0
LEASE_FLAGS = ("leader-elect-lease-duration", "leader-elect-renew-deadline", "leader-elect-retry-period")


class FlagError(NodefitError):
    """Cluster Autoscaler would refuse the flags named in `flags`, or misbehave with them."""

    def __init__(self, problems: list[FlagProblem]) -> None:
        super().__init__(" ".join(problem.message for problem in problems))
        self.flags = {problem.flag for problem in problems}
        if LEASE_FLAGS[0] in self.flags:  # a conflict among the three is reported on the first
            self.flags.update(LEASE_FLAGS)


def build_flags(options: Rendering, release: Version) -> Flags:
    rules = max(release, OLDEST)
    flags = with_defaults(options, release, _extra_flags(options.extra_args, accepted_flags(rules)))
    if problems := flag_problems(rules, flags) + range_problems(rules, flags):
        raise FlagError(problems)
    if options.priorities and "priority" not in expanders(flags):
        raise NodefitError("The option priorities has no effect with that expander. Put priority in the flag expander.")
    if options.replicas > 1 and not is_on(flags, "leader-elect"):
        raise NodefitError("Without leader election, every replica would scale. Turn it on, or set replicas to 1.")
    return flags


def with_defaults(options: Rendering, release: Version, extra: Flags) -> Flags:
    """Adds nodefit's default flags to `extra`, without validating the result.

    A flag with no values is left out, unless it is the expander that `priorities` needs.
    """
    fixed: Flags = {"cloud-provider": [options.cloud_provider], "namespace": [options.namespace]}
    for name, value in fixed.items():
        if extra.get(name, value) != value:
            raise NodefitError(f"Set the option {name.replace('-', '_')}, not the flag {name} in extra_args.")
    groups = group_flags(options, extra)
    extra = {
        name: values for name, values in extra.items() if values or not (name == "expander" and options.priorities)
    }
    accepted = accepted_flags(max(release, OLDEST))
    tuning = {name: [value] for name, value in _tuning(options, release, extra | groups).items() if name in accepted}
    return {name: values for name, values in (fixed | groups | tuning | extra | groups).items() if values}


def priority_table(priorities: dict[str, list[str]]) -> str:
    """The priority expander's configuration as YAML. The keys are integers, because it rejects quoted ones."""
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
    # Balancing would spread a scale-up over similar groups of lower priority.
    if "priority" not in expanders({"expander": [tuning["expander"]], **extra}):
        tuning["balance-similar-node-groups"] = "true"
    if options.cloud_provider == "aws" and release.within("..1.22"):
        tuning["aws-use-static-instance-list"] = "true"  # or it loads all of EC2's price list into memory
    # Without --regional, only the pod's zone is searched. With it, a config file's local-zone is read as a region.
    if options.cloud_provider == "gce" and extra.get(DISCOVERY) and not extra.get("cloud-config"):
        tuning["regional"] = "true"
    if release < OLDEST.base:
        tuning["leader-elect-resource-lock"] = "leases"
    lease = _LEASE_SECONDS
    with suppress(NodefitError):
        lease = parse_duration((extra.get("leader-elect-lease-duration") or [""])[-1])
    if is_on(extra, "leader-elect"):
        tuning |= {name: f"{lease * share:g}s" for name, share in zip(LEASE_FLAGS, (1, 3 / 4, 1 / 6), strict=True)}
    return tuning | {"v": "2"}


def _extra_flags(extra_args: dict[str, Any], types: dict[str, str]) -> Flags:
    flags: Flags = {}
    for key, value in extra_args.items():
        name = flag_name(key)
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
