"""The EKS API: each operation is the function of that name."""

import hashlib
import uuid

from . import autoscaling, ec2
from .region import new_id, now
from .wire import AwsError, page

SIZES = {"minSize": "MinSize", "maxSize": "MaxSize", "desiredSize": "DesiredCapacity"}


def _page(items, key, params):
    return page(items, key, params, size=100, most=100, size_key="maxResults", token_key="nextToken")


def _find(table, key, what):
    if key not in table:
        raise AwsError("ResourceNotFoundException", f"No {what} found for name: {key}.", 404)
    return table[key]


def _cluster_name(region, params):
    return _find(region.clusters, params["clusterName"], "cluster")["name"]


def create_cluster(region, params):
    name = params["name"]
    if name in region.clusters:
        raise AwsError("ResourceInUseException", f"Cluster already exists with name: {name}", 409)
    domain = "amazonaws.com.cn" if region.partition == "aws-cn" else "amazonaws.com"
    issuer = f"https://oidc.eks.{region.name}.{domain}/id/{hashlib.sha256(name.encode()).hexdigest()[:32].upper()}"
    region.clusters[name] = params | {
        "arn": region.arn("eks", f"cluster/{name}"),
        "createdAt": now(),
        "status": "ACTIVE",
        "identity": {"oidc": {"issuer": issuer}},
        "addons": [],
    }
    return {"cluster": region.clusters[name]}


def describe_cluster(region, params):
    return {"cluster": _find(region.clusters, params["name"], "cluster")}


def list_clusters(region, params):
    return _page(sorted(region.clusters), "clusters", params)


def create_addon(region, params):
    region.clusters[_cluster_name(region, params)]["addons"].append(params["addonName"])
    return describe_addon(region, params)


def describe_addon(region, params):
    _find(dict.fromkeys(list_addons(region, params)["addons"]), params["addonName"], "addon")
    return {"addon": params | {"status": "ACTIVE"}}


def list_addons(region, params):
    return _page(region.clusters[_cluster_name(region, params)]["addons"], "addons", params)


def create_nodegroup(region, params):
    """Also makes the Auto Scaling group, unless the sandbox passes one of its own under `resources`."""
    cluster, name = _cluster_name(region, params), params["nodegroupName"]
    if (cluster, name) in region.node_groups:
        raise AwsError("ResourceInUseException", f"NodeGroup already exists with name {name}", 409)
    node_group = {"capacityType": "ON_DEMAND", "amiType": "AL2023_x86_64_STANDARD", "labels": {}} | params
    node_group |= {"nodegroupArn": region.arn("eks", f"nodegroup/{cluster}/{name}/{uuid.uuid4()}"), "status": "ACTIVE"}
    if "resources" not in params:
        node_group["resources"] = {"autoScalingGroups": [{"name": _create_group(region, node_group)}]}
    region.node_groups[cluster, name] = node_group
    return describe_nodegroup(region, params)


def managed_tags(cluster, node_group):
    return {"eks:cluster-name": cluster, "eks:nodegroup-name": node_group, f"kubernetes.io/cluster/{cluster}": "owned"}


def discovery_tags(cluster):
    return {"k8s.io/cluster-autoscaler/enabled": "true", f"k8s.io/cluster-autoscaler/{cluster}": "owned"}


def _create_group(region, node_group):
    cluster, name = node_group["clusterName"], f"eks-{node_group['nodegroupName']}-{uuid.uuid4()}"
    data = {"InstanceType": "t3.medium", "BlockDeviceMappings": ec2.root_disk(node_group.get("diskSize", 20))}
    if own := node_group.get("launchTemplate"):
        keys = {"id": "LaunchTemplateId", "name": "LaunchTemplateName", "version": "Version"}
        data |= region.template_version({keys[key]: value for key, value in own.items()})["LaunchTemplateData"]
    ec2.create_launch_template(region, {"LaunchTemplateName": name, "LaunchTemplateData": data})
    sizes = {"minSize": 1, "maxSize": 2, "desiredSize": 2} | node_group.get("scalingConfig", {})
    tags = managed_tags(cluster, node_group["nodegroupName"]) | discovery_tags(cluster)
    template = {
        "LaunchTemplateSpecification": {"LaunchTemplateName": name, "Version": "1"},
        "Overrides": [{"InstanceType": kind} for kind in node_group.get("instanceTypes", [data["InstanceType"]])],
    }
    shares = {"OnDemandPercentageAboveBaseCapacity": 0 if node_group["capacityType"] == "SPOT" else 100}
    settings = {
        "AutoScalingGroupName": name,
        "MinSize": sizes["minSize"],
        "MaxSize": sizes["maxSize"],
        "DesiredCapacity": sizes["desiredSize"],
        "AvailabilityZones": [region.name + zone for zone in "abc"[: len(node_group["subnets"]) or 1]],
        "MixedInstancesPolicy": {"LaunchTemplate": template, "InstancesDistribution": shares},
        "Tags": [{"Key": key, "Value": value} for key, value in tags.items()],
    }
    autoscaling.create_auto_scaling_group(region, settings)
    return name


def describe_nodegroup(region, params):
    node_group = _find(region.node_groups, (_cluster_name(region, params), params["nodegroupName"]), "node group")
    if group := region.groups.get(node_group["resources"]["autoScalingGroups"][0]["name"]):
        node_group["scalingConfig"] = {key: group.settings[setting] for key, setting in SIZES.items()}
    return {"nodegroup": node_group}


def update_nodegroup_config(region, params):
    """Only the sizes are modelled."""
    node_group = describe_nodegroup(region, params)["nodegroup"]
    sizes = {SIZES[key]: size for key, size in params["scalingConfig"].items()}
    name = node_group["resources"]["autoScalingGroups"][0]["name"]
    autoscaling.update_auto_scaling_group(region, {"AutoScalingGroupName": name, **sizes})


def list_nodegroups(region, params):
    wanted = _cluster_name(region, params)
    return _page(sorted(name for cluster, name in region.node_groups if cluster == wanted), "nodegroups", params)


def _associations(region, params):
    _cluster_name(region, params)
    keys = {"clusterName", "namespace", "serviceAccount"} & set(params)
    return [item for item in region.associations.values() if all(item[key] == params[key] for key in keys)]


def create_pod_identity_association(region, params):
    if _associations(region, params):
        raise AwsError("ResourceInUseException", "Association already exists.", 409)
    name = new_id("a")
    arn = region.arn("eks", f"podidentityassociation/{params['clusterName']}/{name}")
    region.associations[name] = {"tags": {}} | params | {"associationId": name, "associationArn": arn}
    return {"association": region.associations[name]}


def list_pod_identity_associations(region, params):
    return _page(_associations(region, params), "associations", params)


def describe_pod_identity_association(region, params):
    return {"association": _find(region.associations, params["associationId"], "association")}


def update_pod_identity_association(region, params):
    describe_pod_identity_association(region, params)["association"].update(params)
    return describe_pod_identity_association(region, params)


def delete_pod_identity_association(region, params):
    result = describe_pod_identity_association(region, params)
    del region.associations[params["associationId"]]
    return result
