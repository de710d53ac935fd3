"""Whether Cluster Autoscaler would picture a group's node rightly once the group is empty."""

from __future__ import annotations

from collections.abc import Iterator

from .._aws.model.tags import LABEL_PREFIX, RESOURCE_PREFIX, TAINT_PREFIX, format_template_tags, parse_template_tags
from .._model.groups import NodeGroup
from .._model.nodes import Node
from .._model.snapshot import Snapshot
from .._model.well_known import EBS_ZONE
from .._planner.templates.learning import shared_node
from .._planner.templates.templates import template_node
from .._text import some
from .._units import format_quantity
from .commands import tag_group
from .findings import Finding, finding

_STORAGE = "ephemeral-storage"
_ACCELERATOR = "k8s.amazonaws.com/accelerator"
# Labels of these domains are set by the platform, not chosen by a group's owner.
_PLATFORM_DOMAINS = ("kubernetes.io", "k8s.io", "amazonaws.com", "k8s.aws", "aws.com", "eksctl.io", "nvidia.com")


def template_tags(snapshot: Snapshot) -> Iterator[Finding]:
    requested = {name for pod_class in {pod.pod_class for pod in snapshot.pods} for name in pod_class.requests}
    terms = (term for volume in snapshot.volumes.values() for either in volume.node_terms for term in either)
    has_zonal_volumes = any(requirement.key == EBS_ZONE for term in terms for requirement in term)
    untagged = []
    for group in snapshot.groups:
        seen = shared_node(group, snapshot.nodes, ())
        if seen and not seen.outdated:
            yield from _stale(group, seen, snapshot.nodes)
        if group.min_size == 0:
            untagged += [group.name] * (RESOURCE_PREFIX + _STORAGE not in group.tags and _STORAGE not in requested)
            yield from _incomplete(group, seen, requested)
            yield from _zone_label(group) if has_zonal_volumes else ()
    if untagged:
        summary = f"Pods that request ephemeral storage could not start {some(untagged)} from zero. None does now."
        fix = f"Tag those groups with `{RESOURCE_PREFIX}{_STORAGE}`. The module `asg_tags` does."
        yield finding("template-incomplete", (f"{name} lacks that tag." for name in untagged), summary, fix, "info")


def _stale(group: NodeGroup, seen: Node, nodes: list[Node]) -> Iterator[Finding]:
    tags, instances = parse_template_tags(group.tags), {each.id for each in group.instances}
    own = [node for node in nodes if node.instance_id in instances]
    wrong = {
        LABEL_PREFIX + key: own[0].labels.get(key, "no such label")
        for key, value in tags.labels.items()
        if key != EBS_ZONE and all(node.labels.get(key) != value for node in own)
    }
    for taint in tags.taints:
        if all(taint not in node.taints for node in own) and taint in _expected_taints(group):
            wrong[TAINT_PREFIX + taint.key] = some(map(str, seen.taints)) or "no taint"
    for name, amount in tags.resources.items():
        # A tag often states capacity, which is somewhat more than what can be allocated.
        if all(amount > 1.5 * node.allocatable.get(name, 0) for node in own):
            wrong[RESOURCE_PREFIX + name] = format_quantity(name, seen.allocatable.get(name, 0))
    if wrong:
        yield finding(
            "tag-stale",
            (f"{key} says {group.tags[key]}; the nodes have {real}." for key, real in wrong.items()),
            f"The node-template tags of {group.name} disagree with its running nodes.",
            f"Correct or delete these tags of {group.name}: {', '.join(f'`{key}`' for key in wrong)}.",
        )


def _expected_taints(group: NodeGroup) -> tuple[object, ...]:
    """The taints that the group's running nodes should have. Startup taints are not among them."""
    expected = template_node(group, None, "")
    return expected.taints if expected else tuple(parse_template_tags(group.tags).taints)


def _incomplete(group: NodeGroup, seen: Node | None, requested: set[str]) -> Iterator[Finding]:
    launch, tags = group.launch, parse_template_tags(group.tags)
    node = template_node(group, seen, "") or Node(group.name, {}, {})
    labels = {
        key: value
        for key, value in (seen.labels if seen else {}).items()
        if key not in tags.labels | launch.labels and not _is_platform_label(key)
    }
    declared = {taint.key for taint in (*tags.taints, *launch.taints)}
    taints = [taint for taint in (seen.taints if seen else ()) if taint.key not in declared]
    # It works out CPU, memory and pods from the instance type.
    resources = {
        name: amount
        for name, amount in node.allocatable.items()
        if amount and name in requested and name not in (*tags.resources, "cpu", "memory", "pods")
    }
    if missing := format_template_tags(labels, taints, resources):
        yield finding(
            "template-incomplete",
            (f"{group.name} lacks the tag {key}={value}." for key, value in missing.items()),
            f"While {group.name} is empty, the autoscaler does not know that its nodes have "
            f"{some([*labels, *map(str, taints), *resources])}.",
            f"Run {tag_group(group.name, group.zones, missing)}.",
        )


def _is_platform_label(key: str) -> bool:
    return key.rpartition("/")[0].endswith(_PLATFORM_DOMAINS) and key != _ACCELERATOR


def _zone_label(group: NodeGroup) -> Iterator[Finding]:
    key = LABEL_PREFIX + EBS_ZONE
    if len(group.zones) > 1:
        summary = f"{group.name} spans zones, so from zero it cannot promise a node in a volume's zone."
        yield finding("volume-zone", [f"{group.name} spans {', '.join(group.zones)}."], summary)
    elif group.zones and group.tags.get(key) != group.zones[0]:
        summary = f"A pod with an EBS volume cannot start {group.name} from zero."
        fix = f"Run {tag_group(group.name, group.zones, {key: group.zones[0]})}."
        yield finding("volume-zone", [f"Volumes select {EBS_ZONE}, and no tag gives {group.name} it."], summary, fix)
