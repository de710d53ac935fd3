"""Installs, upgrades, adopts or removes Cluster Autoscaler, from objects that are already rendered."""

from __future__ import annotations

from typing import Any

from ..._catalog import marks
from ..._catalog.command_line import value_of
from ..._catalog.install import Install, installs_in
from ..._errors import NodefitError
from ..._kube.client import Kube, KubeError
from ..._kube.installs import find_installs
from ..._kube.objects import title_of
from ..._options.deploy import DeployOptions
from .changes import Change, diff_of
from .plan import deletion, plan_pruning, plan_rollout
from .rivals import adoption_notes, refuse_other_cluster, refuse_rivals, rivals_among
from .rollout import Progress, await_gone, await_working, explain, lease_path, observe


def cluster_autoscaler(options: DeployOptions, check_mode: bool) -> dict[str, Any]:
    kube = Kube(options)
    installs = find_installs(kube)
    ours = [each for each in installs if marks.is_ours(each.workload)]
    refuse_other_cluster(ours, options)
    job = _install if options.state == "present" else _remove
    return job(kube, options, ours, rivals_among(installs), check_mode)


def _install(
    kube: Kube, options: DeployOptions, ours: list[Install], rivals: list[Install], check_mode: bool
) -> dict[str, Any]:
    refuse_rivals(rivals, options)
    wanted = [{**each, "data": options.secret_data} if each["kind"] == "Secret" else each for each in options.manifests]
    new = next(installs_in(wanted), None)
    if new is None:
        raise NodefitError("No rendered object runs Cluster Autoscaler. Check the patch for the Deployment.")
    changes = plan_rollout(kube, options, wanted, ours + rivals)
    pruning = plan_pruning(kube, options, ours, keep=wanted + [each.workload for each in ours])
    earlier = observe(kube, ours[0].workload) if ours else Progress("Nothing is installed.")
    waits = options.wait and new.replicas > 0
    if waits and all(each.manifest["kind"] != "Deployment" for each in changes):
        # What made it crash may be mended by now, and the kubelet would not try again for five minutes.
        crashing = earlier.pods_waiting("CrashLoopBackOff")
        changes += [Change("Restart", {"apiVersion": "v1", "kind": "Pod", **pod}) for pod in crashing]
    result = _result(changes + pruning, working=not (changes or earlier.obstacle))
    result["warnings"] = [note for rival in rivals for note in adoption_notes(rival, new)]
    if check_mode:
        return result

    can_go_back = options.rollback and bool(rivals or not earlier.obstacle)
    progress = _roll_out(kube, changes, new, options.wait_timeout if waits else None, can_go_back)
    for change in pruning:  # only now, since the earlier release needed them
        change.make(kube)
    if progress:
        result["working"] = True
        if progress.status and not progress.status.groups:
            result["warnings"].append("Cluster Autoscaler runs, but has found no node group. Run the doctor.")
    return result


def _roll_out(
    kube: Kube, changes: list[Change], new: Install, timeout: float | None, can_go_back: bool
) -> Progress | None:
    made: list[Change] = []
    findings = []
    try:
        for change in changes:
            made.append(change)  # first, since a call whose reply is lost may have been carried out
            change.make(kube)
        progress = None if timeout is None else await_working(kube, new.workload, timeout)
        if not (progress and progress.obstacle):
            return progress
        findings = explain(kube, progress)
        cause = findings[0]
        reason = f"{new.image} is not working. {cause.summary} {' '.join(cause.evidence[:2])} Fix: {cause.fix}"
    except KubeError as error:
        reason = str(error)
    outcome, restored = _go_back(kube, made) if can_go_back and made else ("It is left in place.", False)
    raise NodefitError(
        f"{reason}\n{outcome}",
        **_result([] if restored else made, working=False),
        rolled_back=restored,
        findings=[each.as_dict() for each in findings],
    )


def _go_back(kube: Kube, made: list[Change]) -> tuple[str, bool]:
    try:
        for change in reversed(made):
            change.undo(kube)
    except KubeError as error:
        return f"The previous release could not be restored. {error}", False
    return "The previous release is restored.", True


def _remove(
    kube: Kube, options: DeployOptions, ours: list[Install], rivals: list[Install], check_mode: bool
) -> dict[str, Any]:
    changes = plan_pruning(kube, options, ours, keep=[])
    # What our pods wrote, unless another autoscaler shares it.
    paths = {path for each in ours for path in (lease_path(each), each.status_path)}
    paths -= {path for each in rivals for path in (lease_path(each), each.status_path)}
    changes += [deletion(live) for live in map(kube.find, sorted(paths)) if live]
    for change in [] if check_mode else changes:
        change.make(kube)
        for install in ours:
            if options.wait and title_of(install.workload) == title_of(change.manifest):
                await_gone(kube, install, options.wait_timeout)
    return {
        **_result(changes, working=False),
        "cloud_provider": value_of(ours[0].flags, "cloud-provider") if ours else options.cloud_provider,
        "warnings": [f"{rival} stays, because nodefit did not install it." for rival in rivals],
        "others": [str(rival) for rival in rivals],
    }


def _result(changes: list[Change], working: bool) -> dict[str, Any]:
    return {"changed": bool(changes), "changes": list(map(str, changes)), "diff": diff_of(changes), "working": working}
