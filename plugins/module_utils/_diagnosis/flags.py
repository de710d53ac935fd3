"""Checks an install's flags: that they exist, that their values are sound, and that no placeholder is left in them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._cluster_autoscaler.flag_ranges import range_problems
from .._cluster_autoscaler.flags import accepted_flags, flag_problems
from .._cluster_autoscaler.install import Install
from .._cluster_autoscaler.versions import Version
from .codes.code import Severity
from .findings import Finding, finding

# Settings that people pass as flags, although no release has such a flag.
_NOT_FLAGS = {
    r"(?:aws-)?region": "Set the variable `AWS_REGION` on the container instead.",
    r"aws-(?:secret-)?access-key(?:-id)?|(?:aws-)?role-arn": "Give the service account an IAM role instead.",
    r"auto-?discovery.*|asg-(?:name|tags?)|m(?:in|ax)-(?:nodes|size)": (
        "Name groups with `--nodes=MIN:MAX:NAME` or `--node-group-auto-discovery=asg:tag=KEY,KEY` instead."
    ),
    r"log-level|verbos(?:e|ity)": "Use `--v=4` instead.",
}
# What a guide leaves for its reader to replace.
_PLACEHOLDER = re.compile(
    r"<[^<>]*>|(?i:\byour[-_ ]?(?:eks[-_ ])?(?:cluster|asg|group|region)\w*|\b(?:change|replace)[-_]?me\b)"
    r"|(?<![\w${(-])(?:CLUSTER|ASG|GROUP)[-_]NAME\b|(?<=k8s\.io/cluster-autoscaler/)(?:,|$)"
)
# What Helm, Terraform, envsubst or the kubelet was meant to replace.
_VARIABLE = re.compile(r"\{\{.*?\}\}|\$[({]?([A-Za-z_][\w.]*)[)}]?")
_NAMING_FLAGS = ("nodes", "node-group-auto-discovery", "cluster-name")


def remedy_for_unknown(flag: str) -> str:
    """What was meant by a flag that has never existed, if that is known."""
    remedies = (remedy for names, remedy in _NOT_FLAGS.items() if re.fullmatch(names, flag))
    return next((f"Remove `--{flag}`. {remedy}" for remedy in remedies), "")


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.search(value))


def in_any_release(install: Install) -> Iterator[Finding]:
    """The faults that can be told without the image's version."""
    for flag in install.flags:
        if remedy := remedy_for_unknown(flag):
            yield finding("flag-unknown", [_passes(install, flag)], f"Cluster Autoscaler has no flag --{flag}.", remedy)
    for flag in _NAMING_FLAGS:
        for value in install.flags.get(flag, ()):
            evidence = [f"{install} passes --{flag}={value}."]
            if is_placeholder(value):
                # On AWS the cluster's name only labels things, so scaling works without it.
                severity: Severity = "warning" if flag == "cluster-name" else "critical"
                summary = f"The flag --{flag} holds a placeholder where a name belongs."
                yield finding("placeholder-unfilled", evidence, summary, severity=severity)
            elif variable := _unset_variable(install, value):
                summary = f"The flag --{flag} holds {variable}, which nothing in the pod fills in."
                fix = "Render the template before you apply it, or put the real name there."
                yield finding("placeholder-unfilled", evidence, summary, fix, "warning")


def _unset_variable(install: Install, value: str) -> str:
    names = {each["name"] for each in install.container.get("env") or ()}
    unset = (match[0] for match in _VARIABLE.finditer(value) if match[1] not in names)
    return "" if install.container.get("envFrom") else next(unset, "")


def in_release(install: Install, version: Version) -> Iterator[Finding]:
    """Checks the flags against the image's version, as a deploy does."""
    accepted = accepted_flags(version)
    refused = [
        ("flag-invalid" if each.flag in accepted else "flag-unknown", each)
        for each in flag_problems(version, install.flags)
    ]
    unwise = [("flag-out-of-range", each) for each in range_problems(version, install.flags)]
    for code, (flag, message) in (*refused, *unwise):
        is_filled_in_later = flag in accepted and any("$" in value for value in install.flags.get(flag, ()))
        if not (is_filled_in_later or remedy_for_unknown(flag)):
            summary, __, remedy = message.partition(". ")
            fix = f"{remedy or f'Correct `--{flag}`.'} It is among the arguments of {install}."
            yield finding(code, [_passes(install, flag)], f"{summary.rstrip('.')}.", fix)


def _passes(install: Install, flag: str) -> str:
    return f"{install} passes --{flag} to {install.image}."
