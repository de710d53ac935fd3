"""The part of Sandbox that makes and reads Auto Scaling groups and EKS clusters."""

import base64
from pathlib import Path

from .aws import autoscaling, ec2, eks
from .node_shape import EKS_EFFECTS, TEMPLATE_TAG, parse_taint


class Groups:
    def add_group(
        self,
        name,
        instance_type="m5.large",
        min=0,
        max=10,
        desired=0,
        *,
        zones=("a",),
        labels=None,
        taints=(),
        tags=None,
        discoverable=True,
        template_tags=False,
        managed=False,
        spot=False,
        overrides=None,
        disk=20,
        max_pods=None,
        cluster=None,
        template=None,
        **settings,
    ):
        cluster, labels, taints = cluster or self.cluster_name, labels or {}, [parse_taint(item) for item in taints]
        node_group = name if managed is True else managed
        script = _bootstrap(cluster, max_pods, *(({}, []) if managed else (labels, taints)))
        data = {"ImageId": ec2.IMAGE, "InstanceType": instance_type, "UserData": script}
        data["BlockDeviceMappings"] = ec2.root_disk(disk)
        if spot and not (overrides or managed):
            data["InstanceMarketOptions"] = {"MarketType": "spot"}
        overrides = _overrides(overrides or ([instance_type] if managed else []))
        all_tags = eks.managed_tags(cluster, node_group) if managed else {f"kubernetes.io/cluster/{cluster}": "owned"}
        all_tags |= eks.discovery_tags(cluster) if discoverable else {}
        all_tags |= (_template_tags(labels, taints) if template_tags else {}) | (tags or {})
        group = {
            "AutoScalingGroupName": name,
            "MinSize": min,
            "MaxSize": max,
            "DesiredCapacity": desired or min,
            "AvailabilityZones": [self.region + zone if len(zone) == 1 else zone for zone in zones],
            "Tags": [{"Key": key, "Value": value} for key, value in all_tags.items()],
        }
        if managed:
            self.make_eks(cluster)
        with self.cloud.changing() as region:
            ec2.create_launch_template(
                region, {"LaunchTemplateName": name, "LaunchTemplateData": data | (template or {})}
            )
            autoscaling.create_auto_scaling_group(region, group | _launch_source(name, overrides, spot) | settings)
            if managed:
                effects = {effect: spelling for spelling, effect in EKS_EFFECTS.items()}
                description = {
                    "clusterName": cluster,
                    "nodegroupName": node_group,
                    "nodeRole": f"arn:{region.partition}:iam::{self.account_id}:role/{cluster}-node",
                    "instanceTypes": [item["InstanceType"] for item in overrides if "InstanceType" in item],
                    "capacityType": "SPOT" if spot else "ON_DEMAND",
                    "diskSize": disk,
                    "labels": labels,
                    "taints": [taint | {"effect": effects[taint["effect"]]} for taint in taints],
                    "resources": {"autoScalingGroups": [{"name": name}]},
                }
                eks.create_nodegroup(region, description)
        return name

    def add_system_group(self, **options):
        """One fixed node, on which an autoscaler's pod can run."""
        return self.add_group("system", **({"min": 1, "max": 1, "discoverable": False} | options))

    def make_eks(self, name=None):
        """Make a cluster known to EKS, if it is not yet, and return its description. Only our name leads here."""
        name = name or self.cluster_name
        is_ours = name == self.cluster_name
        with self.cloud.changing() as region:
            if name not in region.clusters:
                role = f"arn:{region.partition}:iam::{self.account_id}:role/{name}-cluster"
                details = {"name": name, "version": self.version, "roleArn": role}
                details |= _access(self.kube.url, Path(self.ca_cert).read_text()) if is_ours else _elsewhere(name)
                eks.create_cluster(region, details)
            return region.clusters[name]

    def sizes(self):
        with self.cloud.lock:
            return {name: group.settings["DesiredCapacity"] for name, group in self.cloud.region().groups.items()}

    def instances(self, group=None):
        with self.cloud.lock:
            region = self.cloud.region()
            groups = [region.group(group)] if group else region.groups.values()
            return [instance for item in groups for instance in item.instances]

    def tags(self, group):
        with self.cloud.lock:
            return self.cloud.region().group(group).tag_values

    def resize(self, group, desired):
        with self.cloud.changing() as region:
            autoscaling.set_desired_capacity(region, {"AutoScalingGroupName": group, "DesiredCapacity": desired})


def _access(endpoint, ca):
    return {"endpoint": endpoint, "certificateAuthority": {"data": base64.b64encode(ca.encode()).decode()}}


def _elsewhere(name):
    body = base64.b64encode(name.encode()).decode()
    return _access("https://127.0.0.1:9", f"-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n")


def _bootstrap(cluster, max_pods, labels, taints):
    flags = {
        "node-labels": ",".join(f"{key}={value}" for key, value in labels.items()),
        "register-with-taints": ",".join(f"{t['key']}={t.get('value', '')}:{t['effect']}" for t in taints),
        "max-pods": max_pods,
    }
    arguments = " ".join(f"--{flag}={value}" for flag, value in flags.items() if value)
    script = f"#!/bin/bash\n/etc/eks/bootstrap.sh {cluster} --kubelet-extra-args '{arguments}'\n"
    return base64.b64encode(script.encode()).decode()


def _template_tags(labels, taints):
    tags = {f"{TEMPLATE_TAG}label/{key}": value for key, value in labels.items()}
    return tags | {f"{TEMPLATE_TAG}taint/{t['key']}": f"{t.get('value', '')}:{t['effect']}" for t in taints}


def _overrides(overrides):
    if isinstance(overrides, dict):
        return [{"InstanceType": kind, "WeightedCapacity": str(weight)} for kind, weight in overrides.items()]
    return [{"InstanceType": item} if isinstance(item, str) else item for item in overrides]


def _launch_source(name, overrides, spot):
    reference = {"LaunchTemplateName": name, "Version": "$Latest"}
    if not overrides:
        return {"LaunchTemplate": reference}
    return {
        "MixedInstancesPolicy": {
            "LaunchTemplate": {"LaunchTemplateSpecification": reference, "Overrides": overrides},
            "InstancesDistribution": {"OnDemandPercentageAboveBaseCapacity": 0 if spot else 100},
        }
    }
