"""Builds snapshots by hand, and plans from them."""

import itertools

from msgspec.structs import replace

from ansible_collections.nodefit.autoscaler.plugins.module_utils._aws.model.groups import (
    AutoScalingGroup,
    Ec2InstanceType,
    LaunchSpec,
)
from ansible_collections.nodefit.autoscaler.plugins.module_utils._aws.model.node_groups import as_node_group
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.groups import Instance
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.labels import equal_to
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.nodes import Node
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.pods import (
    Pod,
    PodClass,
    PodDisruptionBudget,
    PodSelector,
)
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.snapshot import Snapshot
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.scale.result import result
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.scale import Policy
from ansible_collections.nodefit.autoscaler.plugins.module_utils._planner.outcome import predicted_outcome
from ansible_collections.nodefit.autoscaler.plugins.module_utils._planner.planner import make_plan
from ansible_collections.nodefit.autoscaler.plugins.module_utils._units import GIB, MIB, parse_quantity

START = 1_800_000_000.0
OPTION_PREFIX = "k8s.io/cluster-autoscaler/node-template/autoscaling-options/"
AT_ONCE = {"scale_down_unneeded_time": "0s", "scale_down_delay_after_add": "0s"}

_VCPUS = {"large": 2, "xlarge": 4, "2xlarge": 8, "4xlarge": 16}
_MAX_PODS = {"large": 29, "xlarge": 58, "2xlarge": 58, "4xlarge": 234}
_GIB_PER_VCPU = {"c5": 2, "m5": 4, "r5": 8}


def machine(instance_type, **fields):
    family, size = instance_type.split(".")
    return Ec2InstanceType(
        instance_type, _VCPUS[size], _VCPUS[size] * _GIB_PER_VCPU[family] * GIB, _MAX_PODS[size], **fields
    )


def registered(group, instance):
    """The Node that an EKS image registers. Like a real one, it is a little larger than nodefit predicts."""
    kind, name = (
        next(each for each in group.launch.instance_types if each.type == instance.type),
        f"node-{instance.id[2:]}",
    )
    labels = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        "node.kubernetes.io/instance-type": kind.type,
        "topology.kubernetes.io/region": instance.zone[:-1],
        "topology.kubernetes.io/zone": instance.zone,
        "topology.ebs.csi.aws.com/zone": instance.zone,
    }
    allocatable = {
        "cpu": kind.vcpus * 1000 - {2: 70, 4: 80, 8: 90, 16: 110}[kind.vcpus],
        "memory": int(kind.memory * 0.94) - (355 + 11 * kind.max_pods) * MIB,
        "pods": kind.max_pods,
        "ephemeral-storage": 17 * GIB,
        **kind.accelerators,
    }
    provider_id = f"aws:///{instance.zone}/{instance.id}"
    return Node(
        name, labels | group.launch.labels, allocatable, group.launch.taints, cores=kind.vcpus, provider_id=provider_id
    )


def app(name):
    return PodSelector(equal_to({"app": name}), ("default",))


def pod_class(name, cpu="100m", memory="128Mi", requests=None, **fields):
    amounts = {"cpu": parse_quantity("cpu", cpu), "memory": parse_quantity("memory", memory), **(requests or {})}
    defaults = {"namespace": "default", "labels": {"app": name}, "owner_kind": "ReplicaSet", "owner_name": name}
    return PodClass(requests=amounts, **defaults | fields)


class World:
    def __init__(self):
        self.snapshot = Snapshot(START)
        self._numbers = itertools.count(1)

    def group(self, name, instance_type="m5.large", *, nodes=0, min=0, max=100, zones="a", launch=None, **fields):
        """Returns the names of its nodes. `launch` holds fields of its launch spec."""
        spec = LaunchSpec(**{"instance_types": (machine(instance_type),), "disk": 20 * GIB} | (launch or {}))
        in_zones = tuple(f"us-east-1{letter}" for letter in zones)
        self.snapshot.groups.append(AutoScalingGroup(name, min, max, 0, in_zones, launch=spec, **fields))
        return [self.node(name) for _ in range(nodes)]

    def find(self, group):
        return next(each for each in self.snapshot.groups if each.name == group)

    def edit_group(self, name, **fields):
        self.snapshot.groups = [replace(each, **fields) if each.name == name else each for each in self.snapshot.groups]

    def edit_node(self, name, **fields):
        self.snapshot.nodes = [replace(each, **fields) if each.name == name else each for each in self.snapshot.nodes]

    def instance(self, name, **fields):
        """Launches one into the group's emptiest zone, and raises its size to match."""
        group = self.find(name)
        zone = min(group.zones, key=lambda zone: sum(each.zone == zone for each in group.instances))
        kind = group.launch.instance_types[0]
        defaults = {"id": f"i-{next(self._numbers):06}", "zone": zone, "type": kind.type, "weight": kind.weight}
        instance = Instance(**defaults | fields)
        self.edit_group(name, instances=(*group.instances, instance), desired=group.desired + instance.weight)
        self.snapshot.launched[instance.id] = self.snapshot.now
        self.snapshot.addresses[instance.id] = (f"node-{instance.id[2:]}.ec2.internal",)
        return instance

    def node(self, group, instance=None, **fields):
        """Joins the instance, or a new one. The node is a day old unless `created` says otherwise."""
        instance = instance or self.instance(group)
        node = replace(registered(self.find(group), instance), **{"created": self.snapshot.now - 86400} | fields)
        self.snapshot.nodes.append(node)
        return node.name

    def pods(self, name, count=1, cpu="100m", memory="128Mi", *, on=None, state=None, **fields):
        """Pending ones, or else `count` on each of the nodes `on`. Other keywords are fields of their shape."""
        common = pod_class(name, cpu, memory, **fields)
        state = state or ("bound" if on else "unschedulable")
        numbered = ((next(self._numbers), node) for node in on or [""] for _ in range(count))
        pods = [
            Pod(f"{name}-{number}", common, f"uid-{number}", self.snapshot.now, node, state)
            for number, node in numbered
        ]
        self.snapshot.pods += pods
        return pods

    def daemon_set(self, name, cpu="100m", memory="128Mi", **fields):
        self.snapshot.daemon_sets.append(
            pod_class(name, cpu, memory, owner_kind="DaemonSet", daemon=True, evicted=False, **fields)
        )

    def budget(self, name, allowed, of=None):
        self.snapshot.budgets.append(PodDisruptionBudget(f"default/{name}", app(of or name), allowed))

    def observed(self):
        """The snapshot as a pass reads it. The world's own has the groups as AWS describes them."""
        return replace(self.snapshot, groups=list(map(as_node_group, self.snapshot.groups)))

    def restore(self, snapshot):
        self.snapshot = replace(snapshot, groups=[group.record for group in snapshot.groups])

    def edit_state(self, **fields):
        self.snapshot.state = replace(self.snapshot.state, **fields)

    def plan(self, **options):
        """Keeps the plan's state for the next one, as a pass does, but carries nothing out."""
        made = make_plan(self.observed(), load(Policy, options))
        self.snapshot = replace(self.snapshot, state=made.state)
        return made

    def result(self, **options):
        made = self.plan(**options)
        return result(made, predicted_outcome(made))

    def bought(self, **options):
        return dict(self.plan(**options).new_nodes)

    def codes(self, **options):
        return {name: each.decision.code for name, each in self.plan(**options).nodes.items()}

    def wait(self, seconds):
        self.snapshot.now += seconds
