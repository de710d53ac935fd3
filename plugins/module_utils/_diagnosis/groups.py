"""What a managed group's own settings show."""

from __future__ import annotations

from collections.abc import Iterator

from .._aws.model.groups import EKS_NODEGROUP, AutoScalingGroup
from .._aws.model.tags import parse_template_tags
from .commands import on_group
from .findings import Finding, finding


def processes(group: AutoScalingGroup) -> Iterator[Finding]:
    if stopped := [name for name in ("Launch", "Terminate") if name in group.suspended]:
        resume = on_group("resume-processes", group.name, group.zones, "--scaling-processes", *stopped)
        summary = f"The group {group.name} has {' and '.join(stopped)} suspended."
        yield finding("process-suspended", [f"Suspended: {', '.join(group.suspended)}."], summary, f"Run {resume}.")
    if len(group.zones) > 1 and "AZRebalance" not in group.suspended:
        suspend = on_group("suspend-processes", group.name, group.zones, "--scaling-processes", "AZRebalance")
        is_drained = EKS_NODEGROUP in group.tags  # by the lifecycle hook that EKS installs
        yield finding(
            "az-rebalance",
            [f"{group.name} spans {', '.join(group.zones)}, and AZRebalance is active."],
            f"AWS may terminate busy nodes of {group.name}{'' if is_drained else ' undrained'} to even out its zones.",
            f"Run {suspend}, or use one group for each zone.",
            "info" if is_drained else None,
        )


def malformed_tags(group: AutoScalingGroup) -> Iterator[Finding]:
    if malformed := parse_template_tags(group.tags).malformed:
        yield finding(
            "tag-malformed",
            (f"{key}={group.tags[key]}" for key in malformed),
            f"The autoscaler ignores malformed node-template tags of {group.name}.",
            " ".join(f"Correct `{key}`: {why}" for key, why in malformed.items()),
        )


def evenness(group: AutoScalingGroup) -> Iterator[Finding]:
    machines = group.launch.instance_types if group.launch else ()
    memories = [machine.memory for machine in machines]
    if any(choice.weight > 1 for choice in group.overrides) or group.capacity_type != "units":
        summary = f"{group.name} counts its capacity in weights, which the autoscaler reads as nodes."
        yield finding("group-uneven", [f"Its desired capacity is {group.desired}."], summary)
    elif len({machine.vcpus for machine in machines}) > 1 or (memories and min(memories) < 0.9 * max(memories)):
        evidence = f"{group.name} launches {', '.join(machine.type for machine in machines[:10])}."
        yield finding("group-uneven", [evidence], f"{group.name} mixes instance types of different sizes.")
