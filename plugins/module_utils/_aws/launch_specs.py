"""Works out what each group launches."""

from __future__ import annotations

from .._libraries import msgspec
from .._scaling.machines.tags import EKS_CLUSTER, EKS_NODEGROUP, parse_template_tags
from .._scaling.model.groups import Choice, Group, LaunchSpec, Machine, digest
from .._threads import in_background
from .._units import GIB, MIB
from .batches import answer, each_answer
from .blueprints import Blueprint, Blueprints
from .client import Aws, AwsError
from .eks import Nodegroup, read_nodegroup
from .machines import Image, matching_types, read_images, read_machines

# GiB: the root volume of the EKS images, and the most that Bottlerocket's read-only one takes.
_USUAL_DISK, _OS_ONLY_DISK = 20, 4


def with_launch_specs(aws: Aws, groups: list[Group]) -> list[Group]:
    """Each group gains its `launch`, or else a `problem`."""
    managed = [key for key in map(_nodegroup_key, groups) if all(key)]
    nodegroups = in_background(each_answer, lambda key: read_nodegroup(aws, *key), managed)
    catalog = _Catalog(aws, [choice for group in groups for choice in group.choices])
    return [_completed(group, catalog, nodegroups.result().get(_nodegroup_key(group))) for group in groups]


def _nodegroup_key(group: Group) -> tuple[str, str]:
    return group.tags.get(EKS_CLUSTER, ""), group.tags.get(EKS_NODEGROUP, "")


class _Catalog:
    """Everything that EC2 has to say about some choices, each thing asked once."""

    def __init__(self, aws: Aws, choices: list[Choice]) -> None:
        self._blueprints = Blueprints(aws, choices)
        readable = [choice for choice in choices if isinstance(self._blueprints.of(choice), Blueprint)]
        self._images = read_images(aws, (self.blueprint(choice).image for choice in readable))
        queries = {digest(query): query for query in map(self._query, readable) if query}
        self._matches = each_answer(lambda key: matching_types(aws, *queries[key]), queries)
        types = (self._types(choice) for choice in readable)
        self._machines = read_machines(aws, (name for each in types if isinstance(each, list) for name in each))

    def blueprint(self, choice: Choice) -> Blueprint:
        return answer(self._blueprints.of(choice))

    def image(self, choice: Choice) -> Image:
        return self._images.get(self.blueprint(choice).image, Image())

    def machines(self, choice: Choice) -> list[Machine]:
        return [answer(self._machines[name]) for name in answer(self._types(choice)) if name in self._machines]

    def _query(self, choice: Choice) -> tuple[dict[str, object], Image] | None:
        requirements = choice.requirements or self.blueprint(choice).requirements
        return (requirements, self.image(choice)) if requirements and not choice.type else None

    def _types(self, choice: Choice) -> list[str] | AwsError:
        if query := self._query(choice):
            return self._matches[digest(query)]
        return list(filter(None, [choice.type or self.blueprint(choice).type]))


def _completed(group: Group, catalog: _Catalog, found: Nodegroup | AwsError | None) -> Group:
    nodegroup = found if isinstance(found, Nodegroup) else Nodegroup()
    try:
        launch = _launch_spec(group, catalog, nodegroup)
    except AwsError as error:
        return msgspec.structs.replace(group, problem=group.problem or f"cannot tell what it launches: {error}")
    weights = {machine.type: machine.weight for machine in launch.machines}
    return msgspec.structs.replace(
        group,
        launch=launch,
        launch_key=digest(group.launch_key, launch.origins, launch.labels, launch.taints),
        # AWS states no weight for an instance of a group that counts vCPUs or memory.
        instances=tuple(
            msgspec.structs.replace(each, weight=weights.get(each.type, 1)) if each.weight == 1 else each
            for each in group.instances
        ),
        warnings=_warnings(group, launch, found),
    )


def _launch_spec(group: Group, catalog: _Catalog, nodegroup: Nodegroup) -> LaunchSpec:
    machines = {
        machine.type: msgspec.structs.replace(machine, weight=_weight(group, choice, machine))
        for choice in group.choices
        for machine in catalog.machines(choice)
    }
    if not machines:
        raise AwsError("It names no instance type that the region has.", "NotFound")
    blueprints = [catalog.blueprint(choice) for choice in group.choices]
    images = [catalog.image(choice) for choice in group.choices]
    return LaunchSpec(
        machines=tuple(machines.values()),
        disk=min(_disk(*pair, nodegroup) for pair in zip(blueprints, images, strict=True)) * GIB,
        spot=group.spot_policy or nodegroup.spot or all(each.spot for each in blueprints),
        labels=nodegroup.labels,
        taints=nodegroup.taints,
        os="windows" if nodegroup.windows else images[0].os,
        origins=tuple(sorted({each.origin for each in blueprints})),
        user_data_taints=tuple(sorted({word for each in blueprints for word in each.user_data_taints})),
    )


def _weight(group: Group, choice: Choice, machine: Machine) -> int:
    return {"vcpu": machine.vcpus, "memory-mib": machine.memory // MIB}.get(group.capacity_type, choice.weight)


def _disk(blueprint: Blueprint, image: Image, nodegroup: Nodegroup) -> int:
    """GiB of the volume that holds the kubelet's directory."""
    sizes = image.disks | blueprint.disks
    given = next((blueprint.disks[device] for device in image.root_devices if device in blueprint.disks), 0)
    root = given or nodegroup.disk or next((sizes[device] for device in image.root_devices if device in sizes), 0)
    return root if root > _OS_ONLY_DISK else sizes.get("/dev/xvdb", root or _USUAL_DISK)


def _warnings(group: Group, launch: LaunchSpec, nodegroup: Nodegroup | AwsError | None) -> tuple[str, ...]:
    warnings = [
        f"The tag {key} of the group {group.name} is ignored. {reason}"
        for key, reason in parse_template_tags(group.tags).malformed.items()
    ]
    if isinstance(nodegroup, AwsError):
        warnings.append(f"The EKS labels and taints of the group {group.name} are unknown. {nodegroup}")
    vcpus, memory = ([getattr(each, size) for each in launch.machines] for size in ("vcpus", "memory"))
    if max(vcpus) > min(vcpus) or max(memory) > 1.1 * min(memory):
        warnings.append(
            f"The group {group.name} mixes instance types of unequal size, so the smallest is assumed. "
            "Give each size its own group."
        )
    return tuple(warnings)
