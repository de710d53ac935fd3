"""Groups and their nodes, for tests of the pure layer."""

from msgspec.structs import replace

from ansible_collections.nodefit.autoscaler.plugins.module_utils._aws.model.groups import (
    AutoScalingGroup,
    Ec2InstanceType,
    LaunchSpec,
)
from ansible_collections.nodefit.autoscaler.plugins.module_utils._aws.model.node_groups import as_node_group
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.groups import Instance
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.nodes import Node
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.well_known import GPU
from ansible_collections.nodefit.autoscaler.plugins.module_utils._planner.templates.templates import template_node
from ansible_collections.nodefit.autoscaler.plugins.module_utils._units import GIB, MIB

ZONE = "us-east-1a"
TEMPLATE = "k8s.io/cluster-autoscaler/node-template/"
M5_LARGE = Ec2InstanceType("m5.large", 2, 8 * GIB, 29)
M5_XLARGE = Ec2InstanceType("m5.xlarge", 4, 16 * GIB, 58)
C5_XLARGE = Ec2InstanceType("c5.xlarge", 4, 8 * GIB, 58)
R5_LARGE = Ec2InstanceType("r5.large", 2, 16 * GIB, 29)
G4DN = Ec2InstanceType("g4dn.xlarge", 4, 16 * GIB, 29, accelerators={GPU: 1})


def group(*machines, name="workers", tags=None, zones=(ZONE,), **launch):
    spec = LaunchSpec(machines, **{"disk": 20 * GIB, **launch}) if machines else None
    return AutoScalingGroup(name, 0, 10, 0, zones, tags=tags or {}, launch=spec)


def node(number, machine=M5_LARGE, labels=None, resources=None, zone=ZONE, **fields):
    name = f"ip-10-0-0-{number}"
    usual = {
        "kubernetes.io/hostname": name,
        "node.kubernetes.io/instance-type": machine.type,
        "topology.kubernetes.io/zone": zone,
    }
    allocatable = {
        "cpu": machine.vcpus * 1000 - 70,
        "memory": machine.memory - 1100 * MIB,
        "pods": machine.max_pods,
        "ephemeral-storage": 17 * GIB,
        **machine.accelerators,
    }
    return Node(
        name,
        usual | (labels or {}),
        allocatable | (resources or {}),
        provider_id=f"aws:///{zone}/i-{number}",
        cores=machine.vcpus,
        **fields,
    )


def holding(empty, nodes, origin=""):
    instances = (
        Instance(each.instance_id, ZONE, each.labels["node.kubernetes.io/instance-type"], origin=origin)
        for each in nodes
    )
    return replace(empty, instances=tuple(instances))


def template_of(group, *arguments):
    return template_node(as_node_group(group), *arguments)
