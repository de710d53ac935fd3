"""Tells what node a group's next instance will be."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from ..._libraries import msgspec
from ..._options.connection import region_of_zone
from ..model.groups import USUAL_VOLUMES, Group, Instance, LaunchSpec, Machine
from ..model.labels import (
    BETA_REGION,
    EXCLUDED_LABEL,
    HOSTNAME,
    INSTANCE_TYPE,
    REGION,
    REMOVAL_TAINT,
    ZONE_LABELS,
    Taint,
)
from ..model.nodes import Node, Resources
from .allocatable import estimate, smallest
from .tag_ledger import current_tags
from .tags import EKS_NODEGROUP, parse_template_tags

EBS_DRIVER = "ebs.csi.aws.com"
TYPE_LABELS = (INSTANCE_TYPE, "beta.kubernetes.io/instance-type")
ARCH_LABELS = ("kubernetes.io/arch", "beta.kubernetes.io/arch")
OS_LABELS = ("kubernetes.io/os", "beta.kubernetes.io/os")
PLACE_LABELS = (*ZONE_LABELS, REGION, BETA_REGION)

_ZONE_ID = "topology.k8s.aws/zone-id"
_PER_NODE_LABELS = (
    HOSTNAME,
    EXCLUDED_LABEL,
    "eks.amazonaws.com/nodegroup-image",
    "eks.amazonaws.com/sourceLaunchTemplate",
    "topology.k8s.aws/network-node-layer-",
    "nodefit.io/",
)
_STARTUP_TAINT_PREFIXES = (
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.cluster.x-k8s.io/uninitialized",
    "readiness.k8s.io/",
    "cni.istio.io/not-ready",
)
# As in node.cilium.io/, ebs.csi.aws.com/ and efs.csi.aws.com/agent-not-ready.
_STARTUP_TAINT_SUFFIX = "/agent-not-ready"
_PASSING_TAINT_PREFIXES = (
    REMOVAL_TAINT,
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "status-taint.cluster-autoscaler.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "aws-node-termination-handler/",
    "karpenter.sh/disrupt",
    "weave.works/kured",
)
# By vendor, since a sliced or shared GPU is advertised under another name.
_ACCELERATOR_PREFIXES = ("nvidia.com/", "amd.com/", "habana.ai/", "aws.amazon.com/neuron")


def model_nodes(group: Group, nodes: list[Node], startup_taints: Collection[str]) -> list[Node]:
    """The group's working nodes. If some are of the present launch template, only those."""
    instances = {each.id: each for each in group.instances}
    expected = template(group, None, "")
    started = [
        node
        for node in nodes
        if node.instance_id in instances
        and node.ready
        and not node.cordoned
        and not is_starting(node, expected, startup_taints)
    ]
    return [node for node in started if _is_current(group.launch, instances[node.instance_id])] or started


def remember(group: Group, nodes: list[Node], startup_taints: Collection[str]) -> Node | None:
    """What the group's working nodes have in common. Nodes of other groups are ignored."""
    instances = {each.id: each for each in group.instances}
    if not (models := model_nodes(group, nodes, startup_taints)):
        return None
    return Node(
        name=group.name,
        labels=_common([_lasting_labels(group, node) for node in models]),
        allocatable=smallest([node.allocatable for node in models]),
        taints=_lasting_taints(set.intersection(*(set(node.taints) for node in models)), startup_taints),
        attach_limits=smallest([node.attach_limits for node in models if node.attach_limits] or [{}]),
        cores=max(node.cores for node in models),
        seen_types=tuple(sorted({instances[node.instance_id].type for node in models})),
        outdated=not _is_current(group.launch, instances[models[0].instance_id]),
    )


def template(group: Group, seen: Node | None, zone: str, startup_taints: Collection[str] = ()) -> Node | None:
    """Real nodes overrule tags, since a tag that promises more than they have would buy nodes without end."""
    launch = group.launch or LaunchSpec(())
    tags = parse_template_tags({} if seen and not seen.outdated else current_tags(group))
    sizes = [_size(group, launch, machine, seen, tags.resources) for machine in launch.machines]
    allocatable = smallest(sizes or [seen.allocatable if seen else {"pods": 110, **tags.resources}])
    if "cpu" not in allocatable or ("memory" not in allocatable and not launch.machines):
        return None

    declared = [*launch.taints, *tags.taints] if not seen or seen.outdated else []
    taints = {(each.key, each.effect): each for each in (*(seen.taints if seen else ()), *declared)}
    volumes = min((machine.volumes for machine in launch.machines), default=USUAL_VOLUMES)
    return Node(
        name=group.name,
        labels=_labels(launch, seen, tags.labels, zone),
        allocatable=allocatable,
        taints=_lasting_taints(taints.values(), startup_taints),
        attach_limits={EBS_DRIVER: volumes, **(seen.attach_limits if seen else {})},
        cores=max((machine.vcpus for machine in launch.machines), default=seen.cores if seen else 0)
        or -(-allocatable["cpu"] // 1000),
    )


def as_template(group: Group, node: Node, expected: Node) -> Node:
    """A real node, with all that is wrong with it, under the name and in the zone of an expected one."""
    place = {
        key: expected.labels[key] for key in (*PLACE_LABELS, HOSTNAME) if key in expected.labels.keys() & node.labels
    }
    return msgspec.structs.replace(
        expected,
        labels=_lasting_labels(group, node) | place,
        allocatable=smallest([expected.allocatable, node.allocatable]),
        attach_limits=expected.attach_limits | node.attach_limits,
        taints=node.taints,
        cordoned=node.cordoned,
    )


def as_started(node: Node, expected: Node) -> Node:
    """A node that is starting, as it is about to become."""
    allocatable = expected.allocatable | {name: amount for name, amount in node.allocatable.items() if amount}
    labels = expected.labels | node.labels
    return msgspec.structs.replace(
        node, ready=True, cordoned=False, taints=expected.taints, labels=labels, allocatable=allocatable
    )


def is_starting(node: Node, expected: Node | None, startup_taints: Collection[str]) -> bool:
    """Whether the node, ready or not, has yet to become the `expected` one."""
    return any(_is_startup_taint(taint, startup_taints) for taint in node.taints) or (
        expected is not None and not _vendors(expected.allocatable) <= _vendors(node.allocatable)
    )


def unit_weight(group: Group) -> int:
    """AWS picks the type, so only the largest weight is sure to bring another instance."""
    if group.launch:
        return max((machine.weight for machine in group.launch.machines), default=1)
    return max([1, *(each.weight for each in group.choices), *(each.weight for each in group.instances)])


def _is_current(launch: LaunchSpec | None, instance: Instance) -> bool:
    if launch is None:
        return True
    has_same_origin = not (instance.origin and launch.origins) or instance.origin in launch.origins
    return has_same_origin and any(machine.type == instance.type for machine in launch.machines)


def _size(group: Group, launch: LaunchSpec, machine: Machine, seen: Node | None, tagged: Resources) -> Resources:
    if seen and machine.type in (seen.seen_types or [seen.labels.get(INSTANCE_TYPE, machine.type)]):
        return tagged | seen.allocatable
    size = estimate(machine, launch.disk, EKS_NODEGROUP in group.tags) | tagged
    # What device plugins add carries over from another type; accelerators do not.
    extras = {name: amount for name, amount in (seen.allocatable if seen else {}).items() if not _vendors({name: 1})}
    return (
        extras | size | {"cpu": min(size["cpu"], machine.vcpus * 1000), "memory": min(size["memory"], machine.memory)}
    )


def _labels(launch: LaunchSpec, seen: Node | None, tagged: dict[str, str], zone: str) -> dict[str, str]:
    labels = {**dict.fromkeys(OS_LABELS, launch.os), **(seen.labels if seen else {}), **tagged, **launch.labels}
    if launch.machines:
        hardware = [
            dict.fromkeys(TYPE_LABELS, machine.type) | dict.fromkeys(ARCH_LABELS, machine.architecture)
            for machine in launch.machines
        ]
        labels = {key: value for key, value in labels.items() if key not in hardware[0]} | _common(hardware)
    if zone:
        labels |= dict.fromkeys(ZONE_LABELS, zone)
    if region := region_of_zone(zone):
        labels |= {REGION: region, BETA_REGION: region}
    return labels


def _common(labels: Sequence[dict[str, str]]) -> dict[str, str]:
    return {key: value for key, value in sorted(labels[0].items()) if all(each.get(key) == value for each in labels)}


def _lasting_labels(group: Group, node: Node) -> dict[str, str]:
    own = {node.name, node.instance_id, node.labels.get(HOSTNAME)}
    if len(group.zones) > 1:
        own |= {*group.zones, node.labels.get(_ZONE_ID)}
    return {
        key: value
        for key, value in node.labels.items()
        if value not in own and key not in PLACE_LABELS and not key.startswith(_PER_NODE_LABELS)
    }


def _lasting_taints(taints: Iterable[Taint], startup_taints: Collection[str]) -> tuple[Taint, ...]:
    lasting = (
        taint
        for taint in taints
        if not taint.key.startswith(_PASSING_TAINT_PREFIXES) and not _is_startup_taint(taint, startup_taints)
    )
    return tuple(sorted(lasting, key=str))


def _is_startup_taint(taint: Taint, startup_taints: Collection[str]) -> bool:
    key = taint.key
    return key in startup_taints or key.startswith(_STARTUP_TAINT_PREFIXES) or key.endswith(_STARTUP_TAINT_SUFFIX)


def _vendors(resources: Resources) -> set[str]:
    present = [name for name, amount in resources.items() if amount]
    return {prefix for prefix in _ACCELERATOR_PREFIXES if any(name.startswith(prefix) for name in present)}
