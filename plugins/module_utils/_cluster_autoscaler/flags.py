"""Whether a release of Cluster Autoscaler would start with some flags."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from .._errors import did_you_mean
from .._units import parse_duration
from .command_line import FALSE, TRUE, Flags, is_on, value_of
from .flag_table import CHOICES, FLAGS
from .releases import WITHOUT_ELECTION_FLAGS
from .versions import Version

REPEATABLE = ("list", "gates")

_DISCOVERY = "node-group-auto-discovery"
_NUMBER = r"(?:\d{1,6}(?:\.\d*)?|\.\d+)"
_BOOLEAN = "|".join(TRUE + FALSE)
_RANGE = (r"\d{1,18}:\d{1,18}", "MIN:MAX")
# By a flag's name, or else by its type: the pattern of a value, and the same in words.
_FORMS = {
    "bool": (_BOOLEAN, "true or false"),
    "int": (r"[+-]?\d{1,18}", "a whole number"),
    "float": (r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", "a number"),
    "duration": (rf"[+-]?(?:0|(?:{_NUMBER}(?:ns|us|µs|ms|s|m|h))+)", "a duration with a unit, like 90s or 10m"),
    "severity": (r"(?i:info|warning|error|fatal|\d)", "INFO, WARNING, ERROR or FATAL"),
    "quantity": (rf"{_NUMBER}(?:[kMGT]|[KMGT]i)?", "a size, like 64Ki"),
    "gates": (rf"(?: *\w+ *= *(?:{_BOOLEAN}) *(?:,|$))*", "NAME=true or NAME=false, separated by commas"),
    "address": (r".*:\d{1,5}", "HOST:PORT or :PORT"),
    "cores-total": _RANGE,
    "memory-total": _RANGE,
    "gpu-total": (rf"[^:]+:{_RANGE[0]}", "TYPE:MIN:MAX"),
    "nodes": (rf"{_RANGE[0]}:.+", "MIN:MAX:NAME"),
}
_PROVIDER_FORMS = {
    "aws": {_DISCOVERY: (r"asg:tag=.+", "asg:tag=KEY[=VALUE],...")},
    "azure": {_DISCOVERY: (r"label:[^:=,]+=[^:=,]+(?:,[^:=,]+=[^:=,]+)*", "label:KEY=VALUE,...")},
    "gce": {
        _DISCOVERY: (
            r"mig:(?=.*namePrefix=)(?=.*max=)(?:(?:namePrefix=[^:=,]+|min=\d+|max=0*[1-9]\d*)(?:,(?!$)|$))+",
            "mig:namePrefix=PREFIX,min=N,max=N, with a max of at least 1",
        ),
        "nodes": (
            rf"{_RANGE[0]}:https://.+/projects/[^/]+/zones/[^/]+/instanceGroups/[^/]+",
            "MIN:MAX:https://www.googleapis.com/compute/v1/projects/PROJECT/zones/ZONE/instanceGroups/NAME "
            "(a regional group cannot be scaled, so make one for each zone)",
        ),
    },
}
_SUCCESSORS = {
    "max-empty-bulk-delete": "max-scale-down-parallelism",
    "parallel-drain": "max-drain-parallelism",
    "lease-resource-name": "leader-elect-resource-name",
}
_SPANS = {name: span for span, types in FLAGS.items() for names in types.values() for name in names.split()}


class FlagProblem(NamedTuple):
    """What is wrong with one flag. `message` gives the cause and the remedy."""

    flag: str
    message: str


@lru_cache
def accepted_flags(version: Version) -> dict[str, str]:
    """Maps each flag of a release to its type. A release newer than the table gets the newest flags."""
    accepted = {
        name: kind
        for span, types in FLAGS.items()
        if version.within(span)
        for kind, names in types.items()
        for name in names.split()
    }
    if version == (1, 32, 0):
        accepted["lease-resource-name"] = "text"
    if str(version) in WITHOUT_ELECTION_FLAGS:
        return {name: kind for name, kind in accepted.items() if not name.startswith("leader-elect")}
    return accepted


def flag_problems(version: Version, flags: Flags) -> list[FlagProblem]:
    """Finds what would make the release exit at start-up. A release older than the table is not checked."""
    accepted = accepted_flags(version)
    if not accepted:
        return []
    problems = [FlagProblem(name, _why_unknown(name, version)) for name in flags if name not in accepted]
    for name in filter(accepted.__contains__, flags):
        messages = (_value_problem(name, value, version, value_of(flags, "cloud-provider")) for value in flags[name])
        problems += [FlagProblem(name, message) for message in messages if message]
    return problems or [*_expander_conflicts(flags), *_conflicts(version, flags), *_lease_conflicts(flags)]


def expanders(flags: Flags) -> list[str]:
    return value_of(flags, "expander").split(",")


def _why_unknown(name: str, version: Version) -> str:
    accepted = accepted_flags(version)
    first, _dots, last = _SPANS.get(name, "").partition("..")
    start = f"Cluster Autoscaler {version} has no flag --{name}"
    if _SUCCESSORS.get(name) in accepted and not (first and not version.within(first)):
        return f"{start}: it was removed. Use --{_SUCCESSORS[name]}."
    if name.startswith("leader-elect") and first:
        return f"{start}, by a fault of that patch. Use a later patch."
    nearest = did_you_mean(f"--{name}", (f"--{each}" for each in accepted))
    if not first:
        return f"{start}.{nearest or ' Remove it.'}"
    when = f"it was removed after {last}" if version.within(first) else f"it came in {first.replace(',', ', ')}"
    return f"{start}: {when}. Remove it.{nearest}"


def _value_problem(name: str, value: str, version: Version, provider: str) -> str | None:
    if name in CHOICES:
        choices = [choice for choice, span in CHOICES[name].items() if version.within(span)]
        parts = value.split(",") if name == "expander" and version.within("1.23") else [value]
        wrong = next((part for part in parts if part not in choices), None)
        if wrong is None:
            return None
        remedy = did_you_mean(wrong, choices)
        return f"In {version}, --{name} takes one of {', '.join(choices)}, not {wrong!r}.{remedy}"
    general = _FORMS.get(name) or _FORMS.get(accepted_flags(version)[name])
    for pattern, words in filter(None, (general, _PROVIDER_FORMS.get(provider, {}).get(name))):
        if not re.fullmatch(pattern, value, re.ASCII):
            return f"The flag --{name} takes {words}, not {value!r}."
        if _RANGE[0] in pattern:
            low, high = map(int, value.split(":")[name == "gpu-total" :][:2])
            if low > high:
                return f"In --{name}={value} the minimum is above the maximum. Correct one."
    return _discovery_problem(value, version, provider) if name == _DISCOVERY else None


def _discovery_problem(value: str, version: Version, provider: str) -> str | None:
    if value.count(":") > 1 and version.within("..1.23"):
        return f"Before 1.24, a tag in --{_DISCOVERY} cannot hold a colon. Use another tag."
    if not (provider == "gce" or (provider == "azure" and version.within("1.31"))):
        return None
    entries = dict(entry.split("=") for entry in value.partition(":")[2].split(","))
    sizes = [entries[key] for key in ("min", "max") if key in entries]
    if not all(re.fullmatch(r"\d{1,18}", size, re.ASCII) for size in sizes) or sizes != sorted(sizes, key=int):
        return f"In --{_DISCOVERY}={value}, min and max must be whole numbers, with min not above max."
    try:
        re.compile(entries.get("namePrefix", ""))
    except re.error as error:
        return f"In --{_DISCOVERY}={value}, the prefix is not a regular expression: {error}. Give the names' start."
    return None


def _expander_conflicts(flags: Flags) -> Iterator[FlagProblem]:
    chain, provider = expanders(flags), value_of(flags, "cloud-provider")
    if len(set(chain)) < len(chain) or "random" in chain[:-1]:
        yield FlagProblem("expander", "The flag --expander must name each expander once, and nothing after random.")
    if "price" in chain and provider in ("aws", "azure"):
        yield FlagProblem(
            "expander", f"--expander=price needs prices, which {provider} does not give. Use least-waste."
        )


def _conflicts(version: Version, flags: Flags) -> Iterator[FlagProblem]:
    def names(flag: str) -> set[str]:
        return {name for value in flags.get(flag, ()) for name in value.split(",") if name}

    parallel = is_on(flags, "parallel-drain") if "parallel-drain" in flags else version.within("1.28")
    allowed, dra = names("allowed-scheduler-names"), "enable-dynamic-resource-allocation"
    rules = {
        "max-drain-parallelism": (
            version.within("1.26..1.31") and int(value_of(flags, "max-drain-parallelism") or 1) > 1 and not parallel,
            "can be above 1 only with --parallel-drain=true. Add that flag",
        ),
        "drain-priority-config": (
            "max-graceful-termination-sec" in flags,
            "cannot be combined with --max-graceful-termination-sec. Keep one",
        ),
        dra: (version.within("1.35") and not is_on(flags, dra), "cannot be turned off from 1.35. Remove it"),
        "predicate-parallelism": (int(value_of(flags, "predicate-parallelism") or 1) < 1, "must be at least 1"),
        "bypassed-scheduler-names": (
            allowed and not names("bypassed-scheduler-names") <= allowed,
            "names a scheduler that --allowed-scheduler-names lacks. Add it there",
        ),
    }
    for name, (broken, why) in rules.items():
        if broken and name in flags:
            yield FlagProblem(name, f"The flag --{name} {why}.")


def _lease_conflicts(flags: Flags) -> Iterator[FlagProblem]:
    """Checks the leader election's durations as client-go does. Its JitterFactor is 1.2."""
    names = [f"leader-elect-{name}" for name in ("lease-duration", "renew-deadline", "retry-period")]
    texts = [value_of(flags, name).lstrip("+") for name in names]
    lease, renew, retry = (0 if text.startswith("-") else parse_duration(text) for text in texts)
    if is_on(flags, "leader-elect") and not lease > renew > 1.2 * retry > 0:
        given = " > ".join(f"--{name} ({text})" for name, text in zip(names, texts, strict=True))
        yield FlagProblem(names[0], f"Leader election needs {given}, the last with 20% to spare. Set all three.")
