"""Removes what a deploy made: the objects, then the IAM role, then the tags."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..._cluster_autoscaler import marks
from ..._kube.client import Kube
from ..._kube.installs import find_installs
from ..._kube.objects import title_of
from ..._options.deploy import DeployOptions
from .aws_changes import AwsChanges
from .other_autoscalers import others_among, ours_among, refuse_other_cluster
from .plan import deletion, plan_pruning
from .report import report, summary
from .request import Request
from .rollout import await_gone, lease_path


def remove(kube: Kube, options: DeployOptions, request: Request, check_mode: bool) -> dict[str, Any]:
    installs = find_installs(kube)
    ours, others = ours_among(installs), others_among(installs)
    refuse_other_cluster(ours, options)
    changes = plan_pruning(kube, options, ours, keep=[])
    # What our pods wrote, unless another autoscaler shares it.
    paths = {path for each in ours for path in (lease_path(each), each.status_path)}
    paths -= {path for each in others for path in (lease_path(each), each.status_path)}
    changes += [deletion(live) for live in map(kube.find, sorted(paths)) if live]
    # Another autoscaler may find its groups by the tags.
    aws = AwsChanges(options, replace(request, tags=None) if others else request, {})
    aws.plan_node_role_cleanup()
    result = report(changes, aws.tags, aws.iam)
    result["summary"] = summary([each.manifest for each in changes], [], result)
    result["warnings"] += [f"{other} stays, because nodefit did not install it." for other in others]
    # An autoscaler that was installed under this name in the wrong cluster must be removable from there.
    names = {each.metadata.get("annotations", {}).get(marks.CLUSTER) for each in ours}
    if aws.iam.get("changed") or aws.tags.get("changed") or (changes and options.cluster_name not in names):
        result["warnings"] += aws.check_membership(kube)
    result |= {"working": False, "others": list(map(str, others))}
    if check_mode:
        return result

    for change in changes:
        change.make(kube)
        for install in ours:
            if options.wait and title_of(install.workload) == title_of(change.manifest):
                await_gone(kube, install, options.wait_timeout)
    aws.write_iam()
    aws.clean_up_node_role()
    aws.write_tags()
    return result
