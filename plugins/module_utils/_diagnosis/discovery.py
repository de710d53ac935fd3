"""Whether the autoscaler finds the groups that it is meant to."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches

from .._aws.model.groups import AutoScalingGroup
from .._aws.model.tags import ENABLED, OWNER_PREFIX, PREFIX, is_disabled, near_misses
from .._cluster_autoscaler.command_line import discovery_tags, fixed_groups
from .._cluster_autoscaler.install import Install
from .._errors import did_you_mean
from .._text import some
from .commands import tag_group
from .findings import Finding, finding


def wanted_tags(install: Install) -> dict[str, str]:
    return {key: value for tags in discovery_tags(install.flags) for key, value in tags.items()}


def cluster_in_tags(install: Install) -> str:
    """The cluster's name, if the discovery flag follows a convention."""
    keys = (key for key in wanted_tags(install) if key.startswith((PREFIX, OWNER_PREFIX)))
    return next((key.rpartition("/")[2] for key in keys if key != ENABLED), "")


def any_group(install: Install) -> Iterator[Finding]:
    if not {"nodes", "node-group-auto-discovery"} & install.flags.keys():
        yield finding(
            "no-groups",
            [f"{install} has neither --nodes nor --node-group-auto-discovery."],
            "The autoscaler is given no groups to manage.",
            f"On AWS, set `--node-group-auto-discovery=asg:tag={ENABLED},{PREFIX}CLUSTER_NAME`.",
        )


def discovery(
    install: Install,
    everything: list[AutoScalingGroup],
    managed: list[AutoScalingGroup],
    workers: set[str],
    region: str,
) -> Iterator[Finding]:
    """Finds groups that are missing or left out. `workers` names those that hold a node of this cluster."""
    names = [group.name for group in everything]
    for name in fixed_groups(install.flags):
        if name not in names and "$" not in name:
            evidence = f"--nodes names {name}.{did_you_mean(name, names)}"
            yield finding("group-not-found", [evidence], f"There is no Auto Scaling group {name} in {region}.")
    wanted = wanted_tags(install)
    if wanted and not managed:
        evidence = f"None of the {len(everything)} groups in {region} has the tags {some(wanted, 9)}."
        fix = " ".join(f"Run {tag_group(name, [region], _filled(wanted))}." for name in sorted(workers)[:3])
        yield finding("no-groups", [evidence], fix=fix)
    others = [group for group in everything if group not in managed and not is_disabled(group)]
    # A similar name is more likely a sister cluster's than a slip if some groups are found, or if it has other nodes.
    unclaimed = [group for group in others if group.name in workers or not group.instances]
    resembling = {} if managed else near_misses(unclaimed, cluster_in_tags(install), workers)
    for group in others:
        if wanted and (group.name in resembling or _is_meant(group, wanted, workers)):
            yield _near_miss(group, wanted, is_only_cause=not managed)


def _is_meant(group: AutoScalingGroup, wanted: dict[str, str], workers: set[str]) -> bool:
    """Whether its tags suggest that the group was meant to be discovered."""
    spelt = {key.strip().lower(): value.strip().lower() for key, value in group.tags.items()}
    own = ((key.strip().lower(), value.strip().lower()) for key, value in wanted.items() if key.strip() != ENABLED)
    # Every group of a cluster has the kubernetes.io/cluster tag, so it shows no wish to be scaled.
    if any(key in spelt and value in ("", spelt[key]) and not key.startswith("kubernetes.io/") for key, value in own):
        return True
    return group.name in workers and any(_closest(group, key) for key in wanted if not key.startswith("kubernetes.io/"))


def _near_miss(group: AutoScalingGroup, wanted: dict[str, str], is_only_cause: bool) -> Finding:
    unmet = {key: value for key, value in wanted.items() if key not in group.tags or value not in ("", group.tags[key])}
    evidence = []
    for key, value in unmet.items():
        similar = key if key in group.tags else _closest(group, key, wanted)
        has = repr(f"{similar}={group.tags[similar]}" if value else similar) if similar else "nothing like it"
        evidence.append(f"The flag wants {f'{key}={value}' if value else key!r}; {group.name} has {has}.")
    return finding(
        "tag-near-miss",
        evidence,
        f"{'No group is discovered, and ' if is_only_cause else ''}{group.name} misses only by its tags.",
        "If the group is this cluster's, correct `--node-group-auto-discovery`, "
        f"or run {tag_group(group.name, group.zones, _filled(unmet))}.",
    )


def _closest(group: AutoScalingGroup, key: str, taken: dict[str, str] | None = None) -> str:
    keys = {each.strip().lower(): each for each in group.tags if each not in (taken or ())}
    return next((keys[each] for each in get_close_matches(key.lower(), keys, n=1, cutoff=0.8)), "")


def _filled(tags: dict[str, str]) -> dict[str, str]:
    return {key: value or ("true" if key == ENABLED else "owned") for key, value in tags.items()}
