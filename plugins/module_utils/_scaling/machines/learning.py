"""Learns from a group's nodes what its next one will be like, without taking an edit by hand for the group's own."""

from __future__ import annotations

from collections.abc import Collection

from ..._libraries import msgspec
from ..model.groups import Group
from ..model.labels import Taint
from ..model.nodes import Node
from ..model.state import Seen
from .tags import parse_template_tags
from .templates import model_nodes, remember

# Drivers and operators label a node, and lift taints of their own, within about this long of its becoming ready.
SETTLES_WITHIN = 3 * 60
# A new node may also have lacked a label by accident, so the older nodes are believed again after a day.
_LACKING_FOR = 24 * 3600


def learn(
    group: Group, nodes: list[Node], earlier: Seen | None, startup_taints: Collection[str], now: float
) -> Seen | None:
    """What the group's nodes share. One that is cordoned or has just joined counts only for want of others."""
    if earlier is None and all(node.cordoned for node in nodes):
        nodes = [msgspec.structs.replace(node, cordoned=False) for node in nodes]
    models = model_nodes(group, nodes, startup_taints) if nodes else []
    models = [node for node in models if now - node.created >= SETTLES_WITHIN] or models
    if not (models and group.launch and (shared := remember(group, models, startup_taints))):
        return earlier and msgspec.structs.replace(earlier, witnesses=0)
    newest = max(models, key=birth)
    seen = Seen(group.launch_key, shared, len(models), birth(newest))
    if earlier is None or (earlier.launch_key, earlier.node.outdated) != (group.launch_key, shared.outdated):
        return seen

    # The group has been seen without any other taint, so someone has put it on its nodes since.
    taints = tuple(each for each in shared.taints if each in earlier.node.taints or _is_declared(group, each))
    lacking = set(earlier.lacking) if now - earlier.newest[0] < _LACKING_FOR else set()
    if seen.newest >= earlier.newest:
        others = set().union(*(node.labels.items() for node in models))
        differing = {key for key, value in others.difference(newest.labels.items())}
        lacking = differing if seen.newest > earlier.newest else differing & lacking
    labels = {key: value for key, value in shared.labels.items() if key not in lacking}
    node = msgspec.structs.replace(shared, labels=labels, taints=taints)
    return Seen(group.launch_key, node, len(models), max(seen.newest, earlier.newest), tuple(sorted(lacking)))


def believed(group: Group, seen: Seen) -> Node:
    """The node to expect. A taint that nothing declares counts only while several nodes have it."""
    taints = tuple(each for each in seen.node.taints if seen.witnesses > 1 or _is_declared(group, each))
    # A new image seldom changes what user data sets.
    is_outdated = seen.node.outdated or seen.launch_key != group.launch_key
    return msgspec.structs.replace(seen.node, taints=taints, outdated=is_outdated)


def birth(node: Node) -> tuple[float, str]:
    """Orders nodes by age. Timestamps are whole seconds, so the name breaks ties."""
    return node.created, node.name


def _is_declared(group: Group, taint: Taint) -> bool:
    declared = (*parse_template_tags(group.tags).taints, *(group.launch.taints if group.launch else ()))
    in_user_data = group.launch is not None and taint.key in group.launch.user_data_taints
    return in_user_data or any(each.key == taint.key for each in declared)
