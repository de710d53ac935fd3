"""What the autoscaler writes about groups that do not grow and nodes that do not go."""

from __future__ import annotations

from ..nodes import NO_ADDRESS
from .rule import Rule

_TEMPLATE = "k8s.io/cluster-autoscaler/node-template"
_SAFE_TO_EVICT = "`cluster-autoscaler.kubernetes.io/safe-to-evict=true`"
# Every scale-up logs why the other groups were passed over, which is no fault.
_SCALED_UP = r"Best option to resize|Final scale-up plan|Scale-up: setting group|TriggeredScaleUp"
_GAVE_UP = r"didn't trigger scale-up[^\n]*"
_VOLUME = (
    r"(?:volume node affinity conflict|didn't match PersistentVolume's node affinity|no available volume zone"
    r"|PersistentVolume and node mismatch|mismatch with node \S*template-node)"
)
_GPU = r"Insufficient (?:nvidia|amd)\.com/gpu"
_AT_MAXIMUM = r"max (?:node group size|limit) reached"
# Reasons for a pending pod that have rules of their own.
_EXPLAINED = rf"Insufficient ephemeral-storage|{_GPU}|{_VOLUME}"
_AT_A_LIMIT = rf"in backoff|{_AT_MAXIMUM}|limit reached|exceeded quota"


def _blocker(pattern: str, summary: str, fix: str) -> Rule:
    return Rule("scale-down-blocked", pattern, summary, fix, distinct=True)


def _missing_gpu(pattern: str, unless: str = "") -> Rule:
    summary = "No group's template node has the GPUs that a pod asks for."
    fix = (
        f"Tag the GPU group with `{_TEMPLATE}/resources/nvidia.com/gpu` and "
        f"`{_TEMPLATE}/label/k8s.amazonaws.com/accelerator`, and with its taints."
    )
    return Rule("template-incomplete", pattern, summary, fix, unless=unless)


_GROUPS = (
    Rule("no-groups", r"Regenerating instance to ASG map for ASGs: \[\]"),
    Rule(
        "no-groups",
        r"for ASG names: \[\](?:.*\n){0,3}.*for ASG tags: map\[\]",
        "The autoscaler is given no groups to manage.",
        "Set `--node-group-auto-discovery` or `--nodes`.",
    ),
    # Each group is registered once, at start-up, so only a log that holds the start can show that none was.
    Rule(
        "no-groups",
        r"for ASG tags: map\[\S(?:.*\n){1,3}.*\b0 launch configurations to query(?:.*\n){1,3}.*\b0 launch temp",
        given=r"Building aws cloud provider",
        unless=r"Registering ASG|Updated ASG cache",
    ),
    Rule(
        "group-not-found",
        r"Unable to get first autoscaling\.Group for|AutoScalingGroup name not found|could not find (?:vmss|VMSS)"
        r"|instanceGroupManagers/\S+ was not found|unable to get first AvailabilityZone for ASG",
    ),
    Rule("tag-malformed", r"failed to convert asg \S+ \S+ tag|Failed to parse resource quan|ignoring vmss \S+ because"),
    Rule(
        "instance-type-unknown",
        r'uses the unknown EC2 instance type "([\w.-]*)"',
        "The instance type {0} is missing from the autoscaler's list.",
    ),
    Rule(
        "instance-type-unknown",
        r'instance type "\w+" not supported',
        fix="Set `AZURE_ENABLE_DYNAMIC_INSTANCE_LIST=true`, or upgrade the autoscaler.",
    ),
    Rule(
        "template-failed",
        r"Unable to build proper template node|Failed to (?:get node infos for groups|recompute template node infos)"
        r"|Failed to query launch templ?ate|no instance types found for requirements|Can't build node from template"
        r"|unable to retrieve instance requirements",
    ),
    Rule(
        "launch-failed",
        r"Instance group (\S+) cannot provision any more nodes",
        "AWS fails to launch instances for {0}, commonly for lack of capacity or quota.",
        "Read the reason with `aws autoscaling describe-scaling-activities --auto-scaling-group-name {first}`. "
        "Add instance types, zones or a fallback group, or raise the quota.",
    ),
    Rule(
        "launch-failed",
        r"Failed adding \d+ nodes|ASG \S+ scaling failed with|errorClass=OutOfResource|placeholder-cannot-be-fulfilled"
        r"|InsufficientInstanceCapacity|VcpuLimitExceeded|MaxSpotInstanceCountExceeded|UnfulfillableCapacity"
        r"|QUOTA_EXCEEDED|RESOURCE_POOL_EXHAUSTED|AllocationFailed|SkuNotAvailable|exceeding approved .*[Qq]uota",
    ),
    Rule(
        "group-at-maximum",
        r"Skipping node group (\S+) - max size reached",
        "Pods wait while {0} is at its maximum size.",
        unless=_SCALED_UP,
    ),
    Rule("group-at-maximum", rf"{_GAVE_UP}{_AT_MAXIMUM}", unless=rf"{_GAVE_UP}in backoff"),
    Rule("group-at-maximum", r"size increase too large|New SetDesiredCapacity value \d+ is above max value"),
    Rule(
        "az-rebalance", r"[Ii]nstances were launched to balance instances in zones|aid in balancing the group's zones"
    ),
    Rule(
        "cluster-at-limit",
        rf"Max total nodes in cluster reached|max node total count already reached"
        rf"|{_GAVE_UP}(?:max cluster .*limit reached|exceeded quota)|Skipping node group \S+ maximal limit exceeded",
    ),
    Rule("scale-up-failed", r"Failed to scale up: |Scale-up failed for group"),
    Rule("group-backoff", r"Disabling scale-up for node group (\S+) ", "{0} is backed off after a failed scale-up."),
    Rule("group-backoff", r"is not ready for scaleup - backoff|in backoff after failed scale-up|ScaleUp: +Backoff"),
)

_NODES = (
    Rule("provider-id-missing", r"Node (\S+) has no providerId", "Nodes have no provider ID: {0}."),
    Rule("provider-id-missing", r"expected format aws:///<zone>/<name>, got *[\n\"]|ProviderID for node: \S+ is empty"),
    Rule(
        "instances-unregistered",
        r"unregistered node (\S+://\S*[\w])",
        "Instances were launched but never became nodes: {0}.",
    ),
    Rule(
        "instances-unregistered",
        r"Scale-up timed out for node group|failed to register within|Removing \d+ unregistered nodes"
        r"|skipping removal of \d+ unregistered|Failed to remove (?:\d+ )?unregistered nodes"
        r"|longUnregistered Nodes \[\w",
    ),
    Rule("addresses-exhausted", rf"{NO_ADDRESS}|InsufficientFreeAddressesInSubnet"),
    Rule("size-stuck", r"Failed to fix node group sizes|attempt to delete existing nodes"),
    Rule("nodes-unready", r"Cluster is not ready for autoscaling|Cluster is unhealthy|Cluster has no (?:ready )?nodes"),
    Rule(
        "nodes-unready",
        r"Node group (\S+) is not ready for scaleup - unhealthy",
        "So many nodes of {0} are not ready that it is not scaled up.",
    ),
)

_PODS = (
    Rule(
        "template-incomplete",
        r"(?:can't be scheduled on|predicate|didn't trigger scale-up).*Insufficient ephemeral-storage",
        "A group's template node has too little ephemeral storage: none, if the group is empty and untagged.",
        f"Tag the Auto Scaling group with `{_TEMPLATE}/resources/ephemeral-storage`, set to its disk's size.",
    ),
    _missing_gpu(rf"{_GAVE_UP}{_GPU}"),
    _missing_gpu(rf"(?:can't be scheduled on|predicate).*{_GPU}", unless=_SCALED_UP),
    Rule("volume-zone", rf"{_GAVE_UP}{_VOLUME}"),
    Rule("volume-zone", _VOLUME, unless=_SCALED_UP),
    Rule(
        "pod-pending",
        r"(?:can't be scheduled on|didn't trigger scale-up).*didn't match (?:Pod's )?node (?:affinity|selector)",
        "No group's template node has the labels that a pod selects.",
        f"If an empty group's nodes will have the label, tag the Auto Scaling group with `{_TEMPLATE}/label/KEY`. "
        "Otherwise correct the pod's selector.",
        unless=_SCALED_UP,
    ),
    Rule("pod-pending", r"didn't trigger scale-up", unless=rf"{_GAVE_UP}(?:{_EXPLAINED}|{_AT_A_LIMIT})"),
    Rule("pod-pending", r"can't be scheduled on \S+ predicate", unless=rf"{_SCALED_UP}|{_EXPLAINED}"),
)

_SCALE_DOWN = (
    _blocker(
        r"non-pdb-assigned kube-system pod present: ([\w.-]+)",
        "kube-system pods without a disruption budget block scale-down: {0}.",
        "Give them a PodDisruptionBudget that allows an eviction, or set `--skip-nodes-with-system-pods=false`.",
    ),
    _blocker(
        r"enough pod disruption budget to move ([\w./-]+)",
        "A disruption budget allows no eviction of {0}, which blocks scale-down.",
        "Add replicas, repair the unhealthy ones, or relax the budget: `kubectl get pdb -A` shows which allow none.",
    ),
    _blocker(
        r"pod with local storage present: ([\w.-]+)",
        "Pods with local storage block scale-down: {0}.",
        f"Annotate them {_SAFE_TO_EVICT}, or set `--skip-nodes-with-local-storage=false`.",
    ),
    _blocker(
        r"/[\w.-]+ is not replicated",
        "A pod without a controller blocks scale-down.",
        f"Run it from a Deployment or a Job, or annotate it {_SAFE_TO_EVICT}.",
    ),
    Rule(
        "scale-down-failed",
        r"Failed to scale down: |Failed to evict pod|[Ff]ailed to (?:drain|delete) (?:the |empty )?node"
        r"|couldn't delete (?:empty )?node|Error while trying to delete nodes|ScaleDownFailed"
        r"|Cannot evict pod as it would violate",
    ),
    Rule(
        "node-stays",
        r"pod annotated as not safe to evict present: ([\w.-]+)",
        "Nodes stay for pods that are annotated as not safe to evict: {0}.",
        distinct=True,
    ),
)

RULES = (*_GROUPS, *_NODES, *_PODS, *_SCALE_DOWN)
