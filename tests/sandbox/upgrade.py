"""An update of a managed node group, as "Understand each phase of node updates" in the EKS user guide has it."""

from .aws import autoscaling, ec2
from .kube import pod_path
from .nodes import owner_kind

TAINT = {"key": "eks.amazonaws.com/nodegroup", "value": "unschedulable", "effect": "NoSchedule"}


def upgrade(box, name):
    """Yields after each step, with the name of its phase, so that passes can run in between."""
    old = list(box.instances(name))
    with box.cloud.changing() as region:
        node_group, settings = region.node_groups[box.cluster_name, name], region.group(name).settings
        node_group["status"], surge = "UPDATING", 2 * len(settings["AvailabilityZones"])
        ec2.create_launch_template_version(
            region, {"LaunchTemplateName": name, "SourceVersion": "1", "LaunchTemplateData": {}}
        )
    _resize(box, name, surge)
    yield "scale up"

    for instance in old:
        path = f"/api/v1/nodes/{instance.hostname}"
        box.kube.patch(path, {"spec": {"taints": [*box.kube.get(path)["spec"].get("taints", []), TAINT]}})
    yield "tainted"
    for instance in old:
        for pod in box.pods(node=instance.hostname):
            if owner_kind(pod) != "DaemonSet":
                eviction = {
                    "apiVersion": "policy/v1",
                    "kind": "Eviction",
                    "metadata": {"name": pod["metadata"]["name"]},
                }
                box.kube.create(f"{pod_path(pod)}/eviction", eviction)
                box.settle()
        yield "drained"
        with box.cloud.changing() as region:
            autoscaling.terminate_instance_in_auto_scaling_group(
                region, {"InstanceId": instance.id, "ShouldDecrementDesiredCapacity": False}
            )
        yield "terminated"

    # EKS skips its scale-down phase if an autoscaler has enlarged the group, as the caller's passes are expected to.
    with box.cloud.changing():
        node_group["status"] = "ACTIVE"


def _resize(box, name, change):
    with box.cloud.changing() as region:
        sizes = {key: region.group(name).settings[key] + change for key in ("MaxSize", "DesiredCapacity")}
        autoscaling.update_auto_scaling_group(region, {"AutoScalingGroupName": name} | sizes)
