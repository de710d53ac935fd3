"""Installs, upgrades or adopts Cluster Autoscaler, from objects that are already rendered."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from ..._cluster_autoscaler import marks
from ..._cluster_autoscaler.install import Install, installs_in
from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._kube.install_objects import read_install_objects
from ..._kube.installs import find_installs
from ..._options.deploy import DeployOptions
from .aws_changes import AwsChanges
from .changes import Change
from .helm import plan_keep_policies
from .other_autoscalers import (
    adoption_notes,
    others_among,
    ours_among,
    refuse_external_autoscaler,
    refuse_other_autoscalers,
    refuse_other_cluster,
)
from .plan import plan_pruning, plan_rollout, require_movable
from .report import report, summary
from .request import Request
from .rollout import RolloutStatus, await_working, explain, read_rollout
from .secrets import fill_secrets


def install(kube: Kube, options: DeployOptions, request: Request, check_mode: bool) -> dict[str, Any]:
    """Plans and rolls out the install, and returns the module's result.

    If the manifests were rendered for the wrong AWS identity, it changes nothing and returns only `credentials`.
    If they name EKS node groups, it returns only `real_names`.
    """
    installs = find_installs(kube)
    ours, others = ours_among(installs), others_among(installs)
    refuse_other_cluster(ours, options)
    refuse_other_autoscalers(others, options)
    new = next(installs_in(request.manifests), None)
    if new is None:
        raise NodefitError("No rendered object runs Cluster Autoscaler. Check the patch for the Deployment.")
    aws = AwsChanges(options, request, new.flags)
    if corrections := _corrections(aws, request):
        return corrections
    if not installs:
        refuse_external_autoscaler(kube)
    if any(marks.identity_of(each) == "node_role" for each in ours):
        aws.plan_node_role_cleanup()

    wanted = fill_secrets(kube, request.manifests, ours, others)
    require_movable(kube, wanted, new, ours + others)
    changes = plan_rollout(kube, options, wanted, ours + others)
    keep_policies, helm_notes = plan_keep_policies(kube, changes, wanted, new)
    changes = keep_policies + changes
    pruning = plan_pruning(kube, options, ours, keep=wanted + [each.workload for each in ours])
    earlier = read_rollout(kube, ours[0].workload) if ours else RolloutStatus("Nothing is installed.")
    waits = options.wait and new.replicas > 0
    changes += _restarts(earlier, changes) if waits else []
    result = report(changes + pruning, aws.tags, aws.iam)
    before = [each for old in (others + ours)[:1] for each in read_install_objects(kube, old)] if changes else wanted
    result["summary"] = summary(before, wanted, result)
    result["warnings"] += [*helm_notes, *adoption_notes(others)]
    if result["changed"]:
        result["warnings"] += aws.check_membership(kube)
    result["working"] = earlier.is_working and not changes
    if check_mode or (earlier.is_working and not result["changed"]):
        return result

    # New tags would give the old release more groups, so they wait until a rollback is ruled out.
    can_roll_back = options.rollback and (bool(others) or earlier.is_working)
    if not can_roll_back:
        aws.write_tags()
    rollout = _roll_out(kube, aws, changes, new, options.wait_timeout if waits else None, can_roll_back)
    if can_roll_back:
        aws.write_tags()
    for change in pruning:  # only now, since the earlier release needed them
        change.make(kube)
    aws.clean_up_node_role()
    if rollout:
        result["working"] = True
        if rollout.status and not rollout.status.groups and not aws.tags.get("changed"):
            result["warnings"].append("Cluster Autoscaler runs, but has found no node group. Run the doctor.")
    return result


def _corrections(aws: AwsChanges, request: Request) -> dict[str, Any]:
    if real_names := aws.real_names():
        return {"real_names": real_names}
    is_wrong = aws.iam and _credentials(aws.iam) != request.credentials
    return {"credentials": _credentials(aws.iam)} if is_wrong else {}


def _credentials(iam: dict[str, Any]) -> dict[str, str | None]:
    return {"identity": iam["identity"], "role_arn": iam["role_arn"] if iam["identity"] == "irsa" else None}


def _restarts(earlier: RolloutStatus, changes: list[Change]) -> list[Change]:
    """Restarts crash-looping pods. The cause may be fixed by now, and the kubelet would wait up to five minutes."""
    if any(each.manifest["kind"] == "Deployment" for each in changes):
        return []
    crashing = earlier.pods_waiting("CrashLoopBackOff")
    return [Change("Restart", {"apiVersion": "v1", "kind": "Pod", **pod}) for pod in crashing]


def _roll_out(
    kube: Kube, aws: AwsChanges, changes: list[Change], new: Install, timeout: float | None, can_roll_back: bool
) -> RolloutStatus | None:
    made: list[Change] = []
    findings = []
    try:
        aws.write_iam()
        for change in changes:
            made.append(change)  # first, since a call whose reply is lost may have been carried out
            change.make(kube)
        rollout = None if timeout is None else await_working(kube, new.workload, timeout)
        if rollout is None or rollout.is_working:
            return rollout
        findings = explain(kube, rollout)
        cause = findings[0]
        reason = f"{new.image} is not working. {cause.summary} {' '.join(cause.evidence[:2])} Fix: {cause.fix}"
    except NodefitError as error:
        reason = str(error)
    outcome, restored = "It is left in place.", False
    if can_roll_back:
        # IAM first: a pod gets Pod Identity only if its association is there when it is made.
        failures = _try_all([aws.restore_iam, *(partial(change.undo, kube) for change in reversed(made))])
        restored = not failures
        outcome = (
            f"The previous release could not be restored. {failures[0]}"
            if failures
            else "The previous release is restored."
        )
    left = report([], {}, {}) if restored else report(made, {} if can_roll_back else aws.tags, aws.iam)
    raise NodefitError(
        f"{reason}\n{outcome}",
        **left,
        working=False,
        rolled_back=restored,
        findings=[each.as_dict() for each in findings],
    )


def _try_all(steps: list[Callable[[], None]]) -> list[NodefitError]:
    """Runs every step and returns the failures, so that one failure does not stop a rollback."""
    failures = []
    for step in steps:
        try:
            step()
        except NodefitError as error:  # noqa: PERF203
            failures.append(error)
    return failures
