"""Stops Cluster Autoscaler and clears what it leaves, or starts it again."""

from __future__ import annotations

from ..._cluster_autoscaler.command_line import is_on
from ..._cluster_autoscaler.install import Install, installs_in
from ..._diagnosis.nodes import DELETION_TAINT
from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._kube.installs import find_installs, read_pods
from ..._kube.nodes import edit_node, read_nodes
from ..._kube.objects import path_of, title_of
from ..._model.state import State
from ..._options.scale import ScaleOptions
from ..deploy.rollout import await_gone, await_working, lease_path
from ..scale.connect import connect
from .record import Record

_TAINTS = (DELETION_TAINT, "DeletionCandidateOfClusterAutoscaler")


def read_autoscaler(kube: Kube, record: Record) -> Install:
    """It may have been installed again under another name."""
    found = list(installs_in(filter(None, [kube.find(path_of(record.workload))]))) or find_installs(kube)
    if len(found) != 1:
        raise NodefitError(f"The {title_of(record.workload)} has gone. Install it again, and run this again.")
    return found[0]


def set_replicas(kube: Kube, install: Install, replicas: int, check_mode: bool) -> list[str]:
    if bool(install.replicas) == bool(replicas):
        return []
    if not check_mode:
        kube.patch(f"{path_of(install.workload)}/scale", {"spec": {"replicas": replicas}})
    return [f"Scale the {install} to {replicas}"]


def stop(kube: Kube, install: Install, options: ScaleOptions, timeout: float, check_mode: bool) -> list[str]:
    """Returns the changes."""
    changes = set_replicas(kube, install, 0, check_mode)
    if not check_mode:
        await_gone(kube, install, timeout)
        require_stopped(kube, install)
    # Passes would take it for alive until these have expired.
    for what, path in (("Lease", lease_path(install)), ("status", install.status_path)):
        if kube.find(path):
            changes.append(f"Delete its {what}")
            if not check_mode:
                kube.delete(path)
    return changes + _reopen(kube, install, options, check_mode)


def require_stopped(kube: Kube, install: Install) -> None:
    live = kube.find(path_of(install.workload))
    if live and live["spec"].get("replicas"):
        raise NodefitError(f"Something has scaled the {install} up again. Find what manages it, and make it stop.")
    for pod in read_pods(kube, install):
        if pod["status"].get("phase") not in ("Succeeded", "Failed"):
            raise NodefitError(
                f"The pod {pod['metadata']['name']} of the {install} does not end. Find out what keeps it."
            )


def why_not_working(kube: Kube, install: Install, timeout: float) -> str:
    """Waits for it to work. Only a Deployment's rollout can be followed."""
    return await_working(kube, install.workload, timeout).reason if install.kind == "Deployment" else ""


def _reopen(kube: Kube, install: Install, options: ScaleOptions, check_mode: bool) -> list[str]:
    """Lifts its taints, except from a node that it has begun to terminate."""
    nodes = read_nodes(kube)
    if not (tainted := [node for node in nodes if any(taint.key in _TAINTS for taint in node.taints)]):
        return []
    groups = connect(options, kube).cloud.read_groups(nodes, State(), kube.now()).groups
    leaving = {each.id for group in groups for each in group.instances if each.state == "leaving"}
    flag, version = "cordon-node-before-terminating", install.version
    cordons = is_on(install.flags, flag) if flag in install.flags else bool(version and version.within("1.34"))
    staying = [node for node in tainted if node.instance_id not in leaving]
    for node in () if check_mode else staying:
        _lift(kube, node.name, uncordon=cordons and any(taint.key == DELETION_TAINT for taint in node.taints))
    return [f"Lift its taint from {node.name}" for node in staying]


def _lift(kube: Kube, node: str, *, uncordon: bool) -> None:
    edit_node(kube, node, _TAINTS, [], lambda labels: {"spec": {"unschedulable": None}} if uncordon else {})
