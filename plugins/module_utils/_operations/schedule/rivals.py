"""Refuses a second schedule for the same groups, since each would heed only its own limits."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from ..._aws.client import Aws
from ..._aws.discovery import discover
from ..._aws.identity import region_of
from ..._aws.model.node_groups import as_node_group
from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._kube.nodes import read_nodes
from ..._options.loading import load
from ..._options.scale import ScaleOptions
from .installed import Installed


def refuse_rivals(old: Installed, each_pass: ScaleOptions, others: Iterable[Installed]) -> None:
    """`old` is the one that is overwritten. `others` are the cluster's other ones, in it or on this machine."""
    if each_pass.shadow or (old.options and not old.is_shadow and _scope(old).groups == each_pass.groups):
        return
    for other in others:
        if other.options and not other.is_shadow and _shares_groups(each_pass, other):
            method = other.settings["method"]
            which = f"{other.name} on this machine" if other.name else "in the cluster"
            same = f"schedule_name to {other.name} and method to {method}" if other.name else f"method to {method}"
            raise NodefitError(
                f"The schedule {which} scales some of these groups already. Nothing was changed. "
                f"To replace it, set {same}. Otherwise remove it first, or give each its own groups."
            )


def _scope(schedule: Installed) -> ScaleOptions:
    names = schedule.options.keys() & {"cluster_name", "groups", "inherited"}
    return load(ScaleOptions, {name: schedule.options[name] for name in names})


def _shares_groups(ours: ScaleOptions, other: Installed) -> bool:
    """If AWS cannot be asked, only the options tell."""
    theirs = _scope(other)
    if ours.groups == theirs.groups or set(ours.groups) & set(theirs.groups):
        return True
    with suppress(NodefitError):
        nodes = read_nodes(Kube(ours))
        aws = Aws(ours, ours.region or region_of(nodes))
        found = (discover(aws, each.cluster_name, each.groups, nodes, [], False, True)[0] for each in (ours, theirs))
        return bool(set.intersection(*({as_node_group(group).name for group in groups} for groups in found)))
    return False
