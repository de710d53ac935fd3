"""Works out what each group launches."""

from __future__ import annotations

import math
import time

from .._digest import digest
from .._libraries import msgspec
from .._threads import in_background
from .._units import GIB, MIB
from .batches import answer, each_answer
from .client import Aws, AwsError
from .eks import Nodegroup, read_nodegroup
from .instance_types import Image, matching_types, price_protection, read_images, read_instance_types
from .launch_templates import LaunchTemplateData, LaunchTemplates
from .model.groups import EKS_NODEGROUP, AutoScalingGroup, Ec2InstanceType, LaunchOverride, LaunchSpec, PriceProtection
from .model.kubelet import least_of
from .model.tags import EKS_CLUSTER, parse_template_tags

# GiB: the root volume of the EKS images, and the most that Bottlerocket's read-only one takes.
_USUAL_DISK, _OS_ONLY_DISK = 20, 4
# By the year in the name of the EKS image, such as Windows_Server-2022-English-Core-EKS_Optimized-1.31.
_WINDOWS_BUILDS = {"Server-2019": "10.0.17763", "Server-2022": "10.0.20348", "Server-2025": "10.0.26100"}


def with_launch_specs(aws: Aws, groups: list[AutoScalingGroup]) -> list[AutoScalingGroup]:
    """Each group gains its `launch`, or else a `problem`."""
    return LaunchSpecs().complete(aws, groups)


class LaunchSpecs:
    """Reads what groups launch. It asks AWS again only if they have changed, or if its reading is old."""

    _catalog: _Catalog

    def __init__(self) -> None:
        self._read_for: object = None
        self._expires = -math.inf
        self.are_reused = False

    def complete(self, aws: Aws, groups: list[AutoScalingGroup]) -> list[AutoScalingGroup]:
        managed = [key for key in map(_nodegroup_key, groups) if all(key)]
        overrides = [override for group in groups for override in group.overrides]
        # An instance of another version shows that `$Latest` or `$Default` has moved.
        wanted = managed, overrides, {each.origin for group in groups for each in group.instances}
        self.are_reused = self._read_for == wanted and time.monotonic() < self._expires
        if not self.are_reused:
            failures = len(aws.failures)
            nodegroups = in_background(each_answer, lambda key: read_nodegroup(aws, *key), managed)
            self._catalog, self._nodegroups = _Catalog(aws, overrides), nodegroups.result()
            # A failed read must show in each pass, since it rules out removals.
            self._read_for = wanted if len(aws.failures) == failures else None
            self._expires = time.monotonic() + aws.timings.launch_specs_last
        return [_completed(group, self._catalog, self._nodegroups.get(_nodegroup_key(group))) for group in groups]


def is_updating(aws: Aws, group: AutoScalingGroup) -> bool:
    key = _nodegroup_key(group)
    return all(key) and read_nodegroup(aws, *key).updating


def _nodegroup_key(group: AutoScalingGroup) -> tuple[str, str]:
    return group.tags.get(EKS_CLUSTER, ""), group.tags.get(EKS_NODEGROUP, "")


class _Catalog:
    """Everything that EC2 has to say about some launch overrides, each thing asked once."""

    def __init__(self, aws: Aws, overrides: list[LaunchOverride]) -> None:
        self._templates = LaunchTemplates(aws, overrides)
        readable = [override for override in overrides if isinstance(self._templates.of(override), LaunchTemplateData)]
        self._images = in_background(read_images, aws, [self.template_data(override).image for override in readable])
        queries = {digest(query): query for query in map(self._query, readable) if query}
        self._matches = each_answer(lambda key: matching_types(aws, *queries[key]), queries)
        types = (self._types(override) for override in readable)
        self._instance_types = read_instance_types(
            aws, (name for each in types if isinstance(each, list) for name in each)
        )
        self._images.result()  # a failure must be known before the groups count as read

    def template_data(self, override: LaunchOverride) -> LaunchTemplateData:
        return answer(self._templates.of(override))

    def image(self, override: LaunchOverride) -> Image:
        return self._images.result().get(self.template_data(override).image, Image())

    def instance_types(self, override: LaunchOverride) -> list[Ec2InstanceType]:
        return [
            answer(self._instance_types[name]) for name in answer(self._types(override)) if name in self._instance_types
        ]

    def price_protection(self, override: LaunchOverride) -> PriceProtection | None:
        query = self._query(override)
        return price_protection(query[0], answer(self._types(override))) if query else None

    def _query(self, override: LaunchOverride) -> tuple[dict[str, object], Image] | None:
        requirements = override.requirements or self.template_data(override).requirements
        return (requirements, self.image(override)) if requirements and not override.type else None

    def _types(self, override: LaunchOverride) -> list[str] | AwsError:
        if query := self._query(override):
            return self._matches[digest(query)]
        return list(filter(None, [override.type or self.template_data(override).type]))


def _completed(group: AutoScalingGroup, catalog: _Catalog, found: Nodegroup | AwsError | None) -> AutoScalingGroup:
    nodegroup = found if isinstance(found, Nodegroup) else Nodegroup()
    try:
        launch = _launch_spec(group, catalog, nodegroup)
    except AwsError as error:
        return msgspec.structs.replace(group, problem=group.problem or f"cannot tell what it launches: {error}")
    weights = {instance_type.type: instance_type.weight for instance_type in launch.instance_types}
    return msgspec.structs.replace(
        group,
        launch=launch,
        updating=nodegroup.updating,
        launch_key=digest(group.launch_key, launch.origins, launch.labels, launch.taints),
        # AWS states no weight for an instance of a group that counts vCPUs or memory.
        instances=tuple(
            msgspec.structs.replace(each, weight=weights.get(each.type, 1)) if each.weight == 1 else each
            for each in group.instances
        ),
        warnings=_warnings(group, launch, found),
    )


def _launch_spec(group: AutoScalingGroup, catalog: _Catalog, nodegroup: Nodegroup) -> LaunchSpec:
    instance_types = {
        instance_type.type: msgspec.structs.replace(instance_type, weight=_weight(group, override, instance_type))
        for override in group.overrides
        for instance_type in map(catalog.template_data(override).launching, catalog.instance_types(override))
    }
    if not instance_types:
        raise AwsError("It names no instance type that the region has.", "NotFound")
    templates = [catalog.template_data(override) for override in group.overrides]
    images = [catalog.image(override) for override in group.overrides]
    kubelet = least_of([each.kubelet for each in templates])
    return LaunchSpec(
        instance_types=tuple(instance_types.values()),
        disk=min(_disk(*pair, nodegroup) for pair in zip(templates, images, strict=True)) * GIB,
        spot=group.spot_policy or nodegroup.spot or all(each.spot for each in templates),
        labels=nodegroup.labels,
        taints=nodegroup.taints,
        os="windows" if nodegroup.windows or kubelet.family == "windows" else images[0].os,
        origins=tuple(sorted({each.origin for each in templates})),
        user_data_taints=tuple(sorted({word for each in templates for word in each.user_data_taints})),
        kubelet=kubelet,
        windows_build=next((build for year, build in _WINDOWS_BUILDS.items() if year in images[0].name), ""),
        price_protections=tuple(filter(None, map(catalog.price_protection, group.overrides))),
    )


def _weight(group: AutoScalingGroup, override: LaunchOverride, instance_type: Ec2InstanceType) -> int:
    return {"vcpu": instance_type.vcpus, "memory-mib": instance_type.memory // MIB}.get(
        group.capacity_type, override.weight
    )


def _disk(template_data: LaunchTemplateData, image: Image, nodegroup: Nodegroup) -> int:
    """GiB of the volume that holds the kubelet's directory."""
    sizes = image.disks | template_data.disks
    given = next((template_data.disks[device] for device in image.root_devices if device in template_data.disks), 0)
    root = given or nodegroup.disk or next((sizes[device] for device in image.root_devices if device in sizes), 0)
    return root if root > _OS_ONLY_DISK else sizes.get("/dev/xvdb", root or _USUAL_DISK)


def _warnings(group: AutoScalingGroup, launch: LaunchSpec, nodegroup: Nodegroup | AwsError | None) -> tuple[str, ...]:
    warnings = [
        f"The tag {key} of the group {group.name} is ignored. {reason}"
        for key, reason in parse_template_tags(group.tags).malformed.items()
    ]
    if isinstance(nodegroup, AwsError):
        warnings.append(f"The EKS labels and taints of the group {group.name} are unknown. {nodegroup}")
    vcpus, memory = ([getattr(each, size) for each in launch.instance_types] for size in ("vcpus", "memory"))
    if max(vcpus) > min(vcpus) or max(memory) > 1.1 * min(memory):
        warnings.append(
            f"The group {group.name} mixes instance types of unequal size, so the smallest is assumed. "
            "Give each size its own group."
        )
    return tuple(warnings)
