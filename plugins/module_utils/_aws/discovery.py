"""Finds the groups that belong to a cluster."""

from __future__ import annotations

from collections.abc import Iterable

from .._errors import NodefitError, did_you_mean
from .._model.nodes import Node
from .._text import abridged, some
from .client import Aws
from .groups import all_groups, groups_with_any_key, read_groups
from .model.groups import AutoScalingGroup
from .model.tags import ENABLED, cluster_tag, is_disabled, is_discovered, near_misses

_SHOWN = 10


def discover(
    aws: Aws,
    cluster_name: str | None,
    names: list[str],
    nodes: list[Node],
    remembered: list[str],
    include_control_plane: bool,
) -> tuple[list[AutoScalingGroup], list[str]]:
    """Finds the groups to manage: by name, else by discovery tags, else by the cluster's worker nodes.

    Returns them with warnings. `remembered` names the groups that held worker nodes earlier.
    """
    if names:
        return named_groups(aws, names), []
    if cluster_name:
        candidates = groups_with_any_key(aws, cluster_tag(cluster_name))
        if tagged := [group for group in candidates if is_discovered(group, cluster_name)]:
            misses = near_misses((group for group in candidates if not is_disabled(group)), cluster_name)
            return tagged, [f"The group {name} is not managed: it {reason}." for name, reason in misses.items()]

    everything = all_groups(aws)
    workers = worker_groups(everything, nodes, remembered, include_control_plane)
    untagged = ""
    if cluster_name:
        untagged = f"No group in {aws.region} has the tags {ENABLED} and {cluster_tag(cluster_name)}"
        if misses := near_misses(everything, cluster_name, {group.name for group in workers}):
            shown = "; ".join(abridged((f"{name} {reason}" for name, reason in misses.items()), _SHOWN))
            raise NodefitError(
                f"{untagged}. Near misses: {shown}. "
                "Correct the tags or cluster_name, or name the groups in the option groups."
            )
    if not (managed := [group for group in workers if not is_disabled(group)]):
        raise nothing_found(aws, everything, f"{untagged}, and none" if untagged else f"No group in {aws.region}")
    return managed, [f"{untagged}, so the groups of the worker nodes are managed."] if untagged else []


def named_groups(aws: Aws, names: list[str]) -> list[AutoScalingGroup]:
    groups = read_groups(aws, names)
    if unknown := sorted(set(names) - {group.name for group in groups}):
        known = [group.name for group in all_groups(aws)]
        same = [name for name in known if name.lower() == unknown[0].strip().lower()]
        hint = f" Did you mean {same[0]}?" if same else did_you_mean(unknown[0], known)
        raise NodefitError(
            f"There is no Auto Scaling group {some(unknown, _SHOWN)} in {aws.region}.{hint} "
            "Check the option groups, the region and the account."
        )
    return groups


def worker_groups(
    groups: Iterable[AutoScalingGroup],
    nodes: list[Node],
    remembered: Iterable[str] = (),
    include_control_plane: bool = False,
) -> list[AutoScalingGroup]:
    """The groups that hold one of the nodes or are `remembered`, except those with a control-plane node."""
    joined, known = {node.instance_id for node in nodes}, set(remembered)
    avoided = set() if include_control_plane else {node.instance_id for node in nodes if node.is_control_plane}
    instances = ((group, {each.id for each in group.instances}) for group in groups)
    return [group for group, ids in instances if (group.name in known or ids & joined) and not ids & avoided]


def nothing_found(aws: Aws, everything: list[AutoScalingGroup], subject: str) -> NodefitError:
    present = some((group.name for group in everything), _SHOWN)
    return NodefitError(
        f"{subject} that nodefit may manage holds a worker node of this cluster. "
        f"Groups in {aws.region}: {present or 'none'}. "
        "Check the region, the account and the kubeconfig, or name the groups in the option groups."
    )
