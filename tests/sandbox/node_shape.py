"""The Node that the kubelet of an EKS image would register for an instance."""

import re

from .aws import instance_types
from .aws.wire import user_data
from .kube import timestamp

TEMPLATE_TAG = "k8s.io/cluster-autoscaler/node-template/"
EKS_EFFECTS = {"NO_SCHEDULE": "NoSchedule", "NO_EXECUTE": "NoExecute", "PREFER_NO_SCHEDULE": "PreferNoSchedule"}
GIB = 1 << 30


def parse_taint(taint):
    """A taint from a dict, or from the kubelet's `key=value:Effect` or `key:Effect`."""
    if isinstance(taint, dict):
        return taint
    pair, _, effect = taint.rpartition(":")
    key, _, value = pair.partition("=")
    return {"key": key, "effect": effect} | ({"value": value} if value else {})


def belongs(instance, cluster):
    if named := re.search(r"bootstrap\.sh (\S+)", user_data(instance.template)):
        return named[1] == cluster
    tags = instance.group.tag_values
    return f"kubernetes.io/cluster/{cluster}" in tags or f"k8s.io/cluster-autoscaler/{cluster}" in tags


def node_for(region, instance, version, kubelet_port):
    tags = instance.group.tag_values
    node_group = region.node_groups.get((tags.get("eks:cluster-name"), tags.get("eks:nodegroup-name")))
    labels, taints = _registered(instance, node_group)
    capacity, allocatable = _resources(instance, managed=bool(node_group))
    architecture = "arm64" if "arm64" in instance_types.architectures(instance.type) else "amd64"
    usual = {
        "kubernetes.io/hostname": instance.hostname,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": architecture,
        "node.kubernetes.io/instance-type": instance.type,
        "topology.kubernetes.io/region": region.name,
        "topology.kubernetes.io/zone": instance.zone,
        "beta.kubernetes.io/os": "linux",
        "beta.kubernetes.io/arch": architecture,
        "beta.kubernetes.io/instance-type": instance.type,
        "failure-domain.beta.kubernetes.io/region": region.name,
        "failure-domain.beta.kubernetes.io/zone": instance.zone,
    }
    addresses = {"InternalIP": instance.ip, "Hostname": instance.hostname, "ExternalDNS": "127.0.0.1"}
    return {
        "metadata": {"name": instance.hostname, "labels": usual | labels},
        "spec": {"providerID": f"aws:///{instance.zone}/{instance.id}", "taints": taints},
        "status": {
            "capacity": capacity,
            "allocatable": allocatable,
            "conditions": [ready_condition(True)],
            "addresses": [{"type": kind, "address": address} for kind, address in addresses.items()],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet_port}},
            "nodeInfo": {"kubeletVersion": f"v{version}.0", "architecture": architecture, "operatingSystem": "linux"},
        },
    }


def ready_condition(ready):
    reason = "KubeletReady" if ready else "KubeletNotReady"
    times = {"lastHeartbeatTime": timestamp(), "lastTransitionTime": timestamp()}
    return {"type": "Ready", "status": str(ready), "reason": reason} | times


def _flag(instance, name):
    """The comma-separated values of a kubelet flag in the user data."""
    found = re.search(rf"--{name}=([^\s'\"]+)", user_data(instance.template))
    return found[1].split(",") if found else []


def _registered(instance, node_group):
    labels = dict(label.split("=", 1) for label in _flag(instance, "node-labels"))
    taints = [parse_taint(taint) for taint in _flag(instance, "register-with-taints")]
    if node_group:
        labels |= node_group["labels"] | {
            "eks.amazonaws.com/nodegroup": node_group["nodegroupName"],
            "eks.amazonaws.com/capacityType": node_group["capacityType"],
        }
        taints += [taint | {"effect": EKS_EFFECTS[taint["effect"]]} for taint in node_group.get("taints", [])]
    elif not user_data(instance.template):
        labels = _template_tags(instance, "label/")
        taints = [parse_taint(f"{key}={value}") for key, value in _template_tags(instance, "taint/").items()]
    return labels, [taint for taint in taints if taint["effect"] in EKS_EFFECTS.values()]


def _template_tags(instance, kind):
    prefix = TEMPLATE_TAG + kind
    return {
        key.removeprefix(prefix): value for key, value in instance.group.tag_values.items() if key.startswith(prefix)
    }


def _max_pods(instance, managed):
    if given := _flag(instance, "max-pods"):
        return int(given[0])
    network = instance_types.describe(instance.type)["NetworkInfo"]
    interfaces = (network.get("NetworkCards") or [network])[0]["MaximumNetworkInterfaces"]
    pods = interfaces * (network["Ipv4AddressesPerInterface"] - 1) + 2
    return min(pods, 110 if instance_types.vcpus(instance.type) < 30 else 250) if managed else pods


def _resources(instance, managed):
    cores, pods = instance_types.vcpus(instance.type), _max_pods(instance, managed)
    reserved_cpu = int(sum([60, 10, 5, 5][:cores]) + 2.5 * max(0, cores - 4))
    # The kernel keeps some memory to itself: a real m5.large reports about 7.5 of its 8 GiB.
    memory_kib = int(instance_types.memory_mib(instance.type) * 1024 * 0.945)
    reserved_kib = (255 + 11 * pods + 100) * 1024
    volumes = [mapping["Ebs"] for mapping in instance.template.get("BlockDeviceMappings", []) if "Ebs" in mapping]
    disk = (volumes[0].get("VolumeSize", 20) if volumes else 20) * GIB - (12 << 20)
    shared = {"pods": str(pods), "hugepages-1Gi": "0", "hugepages-2Mi": "0"}
    if gpus := instance_types.gpus(instance.type):
        shared["nvidia.com/gpu"] = str(gpus)
    capacity = {"cpu": str(cores), "memory": f"{memory_kib}Ki", "ephemeral-storage": f"{disk // 1024}Ki"}
    allocatable = {
        "cpu": f"{cores * 1000 - reserved_cpu}m",
        "memory": f"{max(0, memory_kib - reserved_kib)}Ki",
        "ephemeral-storage": str(int(disk * 0.9) - GIB),
    }
    return shared | capacity, shared | allocatable
