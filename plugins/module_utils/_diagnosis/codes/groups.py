"""Faults of node groups and nodes, and what keeps them from growing or shrinking."""

from __future__ import annotations

from .code import Code

GROUPS = {
    "no-groups": Code(
        "critical",
        "The autoscaler manages no node group.",
        "Compare `--node-group-auto-discovery` with the groups' tags, letter case and stray spaces included, and "
        "check the region.",
        ("pod-pending",),
    ),
    "group-not-found": Code(
        "critical",
        "A group that the autoscaler is told to manage does not exist.",
        "Correct the name in `--nodes`, and check the region, project or resource group.",
        ("no-groups", "template-failed"),
    ),
    "tag-near-miss": Code(
        "warning",
        "A group is left out because its discovery tags almost match.",
        "Give the group exactly the tags that `--node-group-auto-discovery` names.",
        ("no-groups",),
    ),
    "tag-malformed": Code(
        "warning",
        "A group's tag is malformed, so the autoscaler ignores it.",
        "Write taints as `VALUE:NoSchedule`, resources as quantities and durations with a unit. A discovered Azure "
        "scale set needs whole numbers in its tags `min` and `max`.",
    ),
    "tag-stale": Code(
        "warning",
        "A group's node-template tags disagree with its running nodes, so it scales wrongly once it is empty.",
        "Make the tags say what the nodes really have. The module `asg_tags` writes them.",
    ),
    "template-incomplete": Code(
        "warning",
        "The autoscaler's picture of an empty group's node lacks something that pods ask for.",
        "Tag the Auto Scaling group with `k8s.io/cluster-autoscaler/node-template/` and `label/KEY`, `taint/KEY` or "
        "`resources/NAME`. Propagation at launch does not matter.",
        ("pods-waiting",),
    ),
    "instance-type-unknown": Code(
        "critical",
        "A group's instance type is missing from the autoscaler's list.",
        "Remove `--aws-use-static-instance-list` and allow `ec2:DescribeInstanceTypes`, so that types are loaded "
        "from EC2; or upgrade the autoscaler.",
        ("template-failed",),
    ),
    "template-failed": Code(
        "critical",
        "The autoscaler cannot work out what a group's node would look like, which can stop all scaling.",
        "Check that the group's launch template and its version exist and name an instance type.",
        ("scale-up-failed", "fatal-error"),
    ),
    "group-uneven": Code(
        "warning",
        "A group mixes instance sizes or weights, but the autoscaler plans as if every node were of its first type.",
        "Give a group only types with the same CPU, memory and GPUs, and no weights.",
    ),
    "az-rebalance": Code(
        "warning",
        "AWS may terminate this group's nodes without a drain, to even out its zones.",
        "Suspend the process `AZRebalance`, or use one group for each zone.",
    ),
    "process-suspended": Code(
        "warning",
        "A group cannot launch or terminate instances, because that process is suspended.",
        "Resume it with `aws autoscaling resume-processes`.",
        ("scale-up-failed", "instances-unregistered"),
    ),
    "group-at-maximum": Code(
        "warning",
        "A group is at its maximum size.",
        "Raise the group's maximum, or the one in `--nodes`, which wins over it.",
        ("pods-waiting",),
    ),
    "cluster-at-limit": Code(
        "warning",
        "The cluster has reached a limit on its total size.",
        "Raise `--max-nodes-total`, `--cores-total`, `--memory-total` or `--gpu-total`.",
        ("pods-waiting",),
    ),
    "launch-failed": Code(
        "critical",
        "The cloud fails to launch a group's instances, commonly for lack of capacity or quota.",
        "Read the reason with `aws autoscaling describe-scaling-activities --auto-scaling-group-name NAME`, or in "
        "the cloud's activity log. Add instance types, zones or a fallback group, or raise the quota.",
        ("scale-up-failed", "instances-unregistered"),
    ),
    "scale-up-failed": Code(
        "warning",
        "A request to grow a group failed.",
        "Act on the cloud's error in the evidence.",
        ("group-backoff",),
    ),
    "group-backoff": Code(
        "warning",
        "A group is backed off after a failed scale-up, for up to 30 minutes.",
        "Mend what made the scale-up fail. The back-off then ends by itself, or at once with a restart.",
        ("pods-waiting",),
    ),
}

NODES = {
    "provider-id-missing": Code(
        "critical",
        "Nodes have no usable provider ID, so their instances look unregistered and are terminated without a drain.",
        "Run the cloud controller manager, or start the kubelet with `--provider-id=aws:///ZONE/INSTANCE_ID`.",
        ("instances-unregistered", "topology-labels-missing"),
    ),
    "instances-unregistered": Code(
        "warning",
        "Instances were launched but never became nodes.",
        "Read an instance's boot log with `aws ec2 get-console-output --instance-id ID`. Check its user data, its "
        "route to the API server, and that the cluster admits its role, by access entry or in `aws-auth`.",
        ("size-stuck", "group-backoff", "nodes-unready"),
    ),
    "size-stuck": Code(
        "critical",
        "The autoscaler cannot correct a group's size, because it holds instances that are not nodes.",
        "Compare the group's instances with `kubectl get nodes`, and end those that have no node with "
        "`aws autoscaling terminate-instance-in-auto-scaling-group --should-decrement-desired-capacity "
        "--instance-id ID`.",
    ),
    "nodes-unready": Code(
        "critical",
        "So many nodes are not ready that the autoscaler has stopped scaling them.",
        "Repair or terminate the nodes that `kubectl get nodes` shows as NotReady. The limits are "
        "`--max-total-unready-percentage` and `--ok-total-unready-count`.",
        ("pods-waiting",),
    ),
    "addresses-exhausted": Code(
        "warning",
        "Pods have a node but get no IP address. They are scheduled, so no autoscaler adds a node for them.",
        "Give the subnets more addresses, turn on prefix delegation, or lower the kubelet's `--max-pods`.",
    ),
    "topology-labels-missing": Code(
        "warning",
        "Nodes have no zone label, so volumes and spread constraints cannot be planned for.",
        "Run the cloud controller manager, or set `topology.kubernetes.io/zone` with the kubelet's `--node-labels`.",
    ),
    "taint-leftover": Code(
        "warning",
        "An interrupted removal left its taint on a node, which now takes no pods.",
        "Run `kubectl taint node NAME ToBeDeletedByClusterAutoscaler-`, and `kubectl uncordon NAME` if it is cordoned.",
    ),
}

SCALING = {
    "volume-zone": Code(
        "warning",
        "No group's node is known to be in the zone of a pod's volume.",
        "Provide a single-zone group in that zone, and tag it with "
        "`k8s.io/cluster-autoscaler/node-template/label/topology.ebs.csi.aws.com/zone`.",
        ("pods-waiting",),
    ),
    "pod-pending": Code(
        "warning",
        "A pending pod fits no node that any group can add.",
        "Change the pod's requests, selectors or tolerations, or add a group that suits it. If an empty group does "
        "suit it, say so in that group's `k8s.io/cluster-autoscaler/node-template/` tags.",
    ),
    "pods-waiting": Code(
        "warning",
        "Pods wait although a group's node would suit them.",
        "Read the autoscaler's reason with `kubectl describe pod`.",
    ),
    "scale-down-blocked": Code(
        "warning",
        "A pod keeps an otherwise unneeded node from being removed.",
        "Let the pod be evicted: give it a disruption budget that allows one, or annotate it "
        "`cluster-autoscaler.kubernetes.io/safe-to-evict=true`.",
    ),
    "scale-down-failed": Code(
        "warning",
        "A node could not be drained or deleted.",
        "Check the disruption budgets and grace periods of its pods, and the error in the evidence.",
        ("taint-leftover",),
    ),
    "node-stays": Code(
        "info",
        "An idle node stays, for the reason given.",
        "Nothing, if that is intended. Otherwise lift what the evidence names.",
    ),
}
