"""Decides the tags that let Cluster Autoscaler find a group and start it from zero."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from ..._aws.model.groups import EKS_NODEGROUP, AutoScalingGroup
from ..._aws.model.node_groups import as_node_group
from ..._aws.model.tag_ledger import LEDGER, Ledger, TagChange, current_tags, hardware_key, read_ledger
from ..._aws.model.tags import (
    EFFECTS,
    ENABLED,
    LABEL_PREFIX,
    RESOURCE_PREFIX,
    TEMPLATE_PREFIX,
    cluster_tag,
    discovery_tags,
    format_template_tags,
    is_disabled,
    parse_template_tags,
)
from ..._errors import NodefitError
from ..._libraries import msgspec
from ..._model.labels import LABEL_KEY, LABEL_VALUE, Taint
from ..._model.nodes import Node, Resources
from ..._model.well_known import ARCH_LABELS, BETA_REGION, BETA_ZONE, EPHEMERAL_STORAGE, OS_LABELS, REGION, TYPE_LABELS
from ..._options.tags import TagOptions
from ..._planner.templates.learning import shared_node
from ..._planner.templates.templates import template_node
from ..._units import MIB, parse_quantity

MAX_TAGS, _MAX_KEY, _MAX_VALUE = 50, 128, 256  # Auto Scaling's limits

# Cluster Autoscaler works these out itself.
_IMPLIED_LABELS = (
    *TYPE_LABELS,
    *ARCH_LABELS,
    OS_LABELS[1],
    REGION,
    BETA_REGION,
    BETA_ZONE,
    "k8s.io/cloud-provider-aws",
)
# Feature discovery puts dozens of labels on a node, and pods select by only a few.
_NOISY_LABELS = ("feature.node.kubernetes.io/", "nvidia.com/")
_USEFUL_LABELS = ("nvidia.com/gpu", "nvidia.com/gpu.present", "nvidia.com/gpu.product")
# Nodes of one type differ a little in these. The tolerance of 2% is by judgement.
_UNEVEN, _TOLERANCE = ("memory", EPHEMERAL_STORAGE), 1.02


def given_tags(options: TagOptions) -> dict[str, str]:
    for key in (*options.node_labels, *options.node_resources):
        _match(LABEL_KEY, key, "the name of a label or resource")
    for value in options.node_labels.values():
        _match(f"(?:{LABEL_VALUE})?", value, "a label's value: up to 63 letters, digits, dots, dashes and underscores")
    pattern = rf"({LABEL_KEY})(?:=({LABEL_VALUE})?)?:({'|'.join(EFFECTS)})"
    form = f"KEY=VALUE:EFFECT, with {' or '.join(EFFECTS)}"
    taints = [_match(pattern, text.strip(), form) for text in options.node_taints]
    return format_template_tags(
        options.node_labels,
        [Taint(each[1], each[3], each[2] or "") for each in taints],
        {name: parse_quantity(name, text) for name, text in options.node_resources.items()},
    )


def _match(pattern: str, text: str, what: str) -> re.Match[str]:
    if match := re.fullmatch(pattern, text, re.ASCII):
        return match
    raise NodefitError(f"{text!r} is not {what}. Correct node_labels, node_taints or node_resources.")


def plan_untagging(group: AutoScalingGroup) -> TagChange:
    return TagChange(group, _ours(group, read_ledger(group)), {})


def plan_exclusion(group: AutoScalingGroup, cluster_name: str) -> TagChange:
    """Removes only the discovery tags. The other tags show later runs that the group was left out on purpose."""
    old = read_ledger(group)
    given = {key: value for key, value in old.given.items() if key not in discovery_tags(cluster_name)}
    return TagChange(group, _ours(group, old), msgspec.structs.replace(old, given=given).as_tags())


def plan_tagging(group: AutoScalingGroup, nodes: list[Node], given: dict[str, str], options: TagOptions) -> TagChange:
    old = read_ledger(group)
    before = _ours(group, old)
    theirs = {key: value for key, value in group.tags.items() if key not in before}
    kept = {key: value for key, value in old.given.items() if not (options.purge_given and _is_template(key))}
    known = _template_tags(group, nodes, old, options)
    marks = discovery_tags(options.cluster_name) | kept | given
    if is_disabled(group):  # Cluster Autoscaler ignores that value, so only the lack of the other tag keeps it away
        del marks[cluster_tag(options.cluster_name)]
    wanted = (known.derived, known.learnt, marks)
    new = Ledger(known.hardware, *({key: each[key] for key in sorted(each.keys() - theirs)} for each in wanted))
    after = new.as_tags()
    if after.items() - before.items():
        _check_limits(group.name, theirs, after)
    found = known.derived | known.learnt
    facts = {key: value for key, value in found.items() if not key.startswith(RESOURCE_PREFIX)} | given
    return TagChange(group, before, after, tuple(_conflicts(group.name, theirs, facts)))


def _ours(group: AutoScalingGroup, ledger: Ledger) -> dict[str, str]:
    """The group's tags that nodefit owns. `enabled` is no longer among them once someone sets it to false."""
    owned = {LEDGER, *ledger.owned} - ({ENABLED} if is_disabled(group) else set())
    return {key: value for key, value in group.tags.items() if key in owned}


def _is_template(key: str) -> bool:
    return key.startswith(TEMPLATE_PREFIX)


def _template_tags(group: AutoScalingGroup, nodes: list[Node], old: Ledger, options: TagOptions) -> Ledger:
    """Works out node-template tags from AWS and from live nodes. With no nodes, earlier learnt values are kept."""
    bare = msgspec.structs.replace(group, tags={key: group.tags[key] for key in group.tags if not _is_template(key)})
    zone = group.zones[0] if len(group.zones) == 1 else ""
    expected = template_node(as_node_group(bare), None, zone, options.startup_taints)
    if group.launch is None or expected is None:
        return old
    derived = _as_tags(expected, expected.allocatable, options)
    if EKS_NODEGROUP in group.tags and not group.launch.labels:  # EKS did not answer.
        derived = old.derived | derived
    learnt = {
        key: value for key, value in current_tags(group).items() if key in old.learnt and not _is_ignored(key, options)
    }
    # Real nodes overrule the user data. A taint that they lost, as after starting, stays away when they are gone.
    kubelet = group.launch.kubelet
    refuted = format_template_tags({}, kubelet.taints, {}).keys() - old.owned if old.learnt else set()
    observed = shared_node(as_node_group(group), nodes, options.startup_taints)
    if observed and (real := template_node(as_node_group(bare), observed, zone, options.startup_taints)):
        amounts = dict.fromkeys(expected.allocatable, 0) | _stable_amounts(
            real, observed, parse_template_tags(learnt).resources
        )
        found = _as_tags(real, amounts, options)
        learnt = dict(found.items() - derived.items())
        refuted = format_template_tags(kubelet.labels, kubelet.taints, {}).keys() - found
    derived = {key: value for key, value in derived.items() if key not in refuted}
    return Ledger(hardware_key(group.launch), derived, learnt)


def _stable_amounts(real: Node, observed: Node, earlier: Resources) -> Resources:
    """The node's allocatable resources, smoothed so that the tags do not change with every new node."""
    amounts = {}
    for name, amount in real.allocatable.items():
        was = earlier.get(name, 0)
        if name in _UNEVEN:
            amount = was if was <= amount <= was * _TOLERANCE else amount // MIB * MIB
        # A type that is not running just now is only estimated, and what was seen of it earlier is better.
        amounts[name] = max(amount, was) if was <= observed.allocatable.get(name, 0) else amount
    return amounts


def _as_tags(node: Node, resources: Resources, options: TagOptions) -> dict[str, str]:
    labels = {
        key: value
        for key, value in node.labels.items()
        if key not in _IMPLIED_LABELS
        and (key, value) != (OS_LABELS[0], "linux")
        and (key in _USEFUL_LABELS or not key.startswith(_NOISY_LABELS))
        and not _is_ignored(LABEL_PREFIX + key, options)
    }
    return format_template_tags(labels, node.taints, resources)


def _is_ignored(tag: str, options: TagOptions) -> bool:
    return any(fnmatchcase(tag, LABEL_PREFIX + pattern) for pattern in options.ignore_labels)


def _check_limits(name: str, theirs: dict[str, str], ours: dict[str, str]) -> None:
    others = sum(not key.startswith("aws:") for key in theirs)
    if others + len(ours) > MAX_TAGS:
        raise NodefitError(
            f"The group {name} would have {others + len(ours)} tags, {len(ours)} of them from this task. AWS "
            f"allows {MAX_TAGS}. Remove some of its tags, or leave labels out with ignore_labels. Nothing was changed."
        )
    for key, value in ours.items():
        if len(key) > _MAX_KEY or len(value) > _MAX_VALUE:
            raise NodefitError(
                f"The tag {key} for the group {name} is too long: AWS allows {_MAX_KEY} characters in a key and "
                f"{_MAX_VALUE} in a value. Shorten it, or leave a label out with ignore_labels. Nothing was changed."
            )


def _conflicts(name: str, theirs: dict[str, str], facts: dict[str, str]) -> Iterator[str]:
    for key, value in sorted(facts.items()):
        if theirs.get(key, value) != value:
            yield (
                f"The tag {key} of the group {name} is {theirs[key]!r} and should be {value!r}. "
                "nodefit did not add it, so it stays. Correct or delete it."
            )
