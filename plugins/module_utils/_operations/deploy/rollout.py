"""Tells whether an autoscaler works. Readiness is not enough, since a stalled or standby pod is Ready too."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Any

from ..._cluster_autoscaler.command_line import is_on, value_of
from ..._cluster_autoscaler.install import Install, installs_in
from ..._cluster_autoscaler.rbac import lease_name
from ..._cluster_autoscaler.releases import NEWEST
from ..._cluster_autoscaler.status import Status
from ..._diagnosis.findings import Finding, finding
from ..._diagnosis.pods import diagnose_pods, has_just_restarted, is_current, is_running, timestamp
from ..._kube.client import Kube, KubeError
from ..._kube.installs import read_log, read_pods, read_status
from ..._kube.objects import Manifest, label_selector, path_of
from ..._waiting import wait_until

# Seconds in which a stuck pod may recover, as when a new IAM role propagates. It spans the kubelet's first two retries.
STARTUP_GRACE = 60
_STUCK = ("CrashLoopBackOff", "ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError")
_REVISION = "deployment.kubernetes.io/revision"


@dataclass(frozen=True, repr=False)
class RolloutStatus:
    """How far a rollout has come. `reason` says why it does not work yet. `pods` are the current revision's."""

    reason: str
    install: Install | None = None
    pods: list[Manifest] = field(default_factory=list)
    status: Status | None = None

    @property
    def is_working(self) -> bool:
        return not self.reason

    def pods_waiting(self, *reasons: str) -> list[Manifest]:
        return [
            pod
            for pod in self.pods
            if any(
                each.get("state", {}).get("waiting", {}).get("reason") in reasons
                for each in pod["status"].get("containerStatuses", ())
            )
        ]


def read_rollout(kube: Kube, workload: Manifest) -> RolloutStatus:
    live = kube.find(path_of(workload))
    install = next(installs_in([live] if live else []), None)
    if install is None:
        return RolloutStatus("The Deployment is gone.")
    if live.get("status", {}).get("observedGeneration", 0) < live["metadata"]["generation"]:
        return RolloutStatus("The Deployment controller has not seen the change yet.", install)
    all_pods = read_pods(kube, install)
    template = _template_hash(kube, install)
    pods = [pod for pod in filter(is_current, all_pods) if pod["metadata"]["labels"]["pod-template-hash"] == template]
    if not pods or not all(map(is_running, pods)):
        return RolloutStatus(_replica_failure(install) or "The new pod is not running.", install, pods)
    others = [pod for pod in all_pods if pod not in pods and pod["status"].get("phase") == "Running"]
    since = _leading_since(kube, install, pods, others)
    if since is None:
        return RolloutStatus("The new pod has not become the leader.", install, pods)
    if not is_on(install.flags, "write-status-configmap"):
        return RolloutStatus("", install, pods)
    status = read_status(kube, install)
    if status and status.running and status.updated >= since and status.is_fresh(kube.now(), install.flags):
        return RolloutStatus("", install, pods, status)
    return RolloutStatus("The new pod has not reported a finished loop in its status.", install, pods, status)


def await_working(kube: Kube, workload: Manifest, timeout: float) -> RolloutStatus:
    """Waits until the autoscaler works, is clearly stuck, or the timeout passes."""
    start = time.monotonic()
    while True:
        try:
            rollout = read_rollout(kube, workload)
        except KubeError as error:
            if 0 < error.status < 429:
                raise
            rollout = RolloutStatus(str(error))
        waited = time.monotonic() - start
        is_stuck = rollout.pods_waiting(*_STUCK) or (rollout.install and _replica_failure(rollout.install))
        if rollout.is_working or waited >= timeout or (is_stuck and waited >= STARTUP_GRACE):
            return rollout
        time.sleep(min(2, 0.2 + waited / 10))


def await_gone(kube: Kube, install: Install, timeout: float) -> None:
    wait_until(lambda: not read_pods(kube, install), min(timeout, STARTUP_GRACE))


def explain(kube: Kube, rollout: RolloutStatus) -> list[Finding]:
    """Diagnoses a failed rollout from the new pods and their logs. It falls back on the rollout's `reason`."""
    install, now = rollout.install, kube.now()
    logs = [
        read_log(kube, install, pod, previous)
        for pod in rollout.pods
        for previous in ((True, False) if has_just_restarted(pod, now) else (False,))
        if install
    ]
    findings = diagnose_pods(rollout.pods, "\n".join(filter(None, logs)), now)
    if any(each.severity == "critical" for each in findings):
        return findings
    code = "status-stale" if any(map(is_running, rollout.pods)) else "not-running"
    return [finding(code, [rollout.reason]), *findings]


def lease_path(install: Install) -> str:
    name = lease_name(install.version or NEWEST, install.flags)
    return f"/apis/coordination.k8s.io/v1/namespaces/{install.status_namespace}/leases/{name}"


def _template_hash(kube: Kube, install: Install) -> str | None:
    selector = label_selector(install.workload["spec"]["selector"]["matchLabels"])
    path = f"/apis/apps/v1/namespaces/{install.namespace}/replicasets"
    for each in kube.items(path, labelSelector=selector):
        metadata = each["metadata"]
        is_its_own = any(owner["uid"] == install.metadata["uid"] for owner in metadata.get("ownerReferences", ()))
        if is_its_own and metadata["annotations"][_REVISION] == install.metadata["annotations"].get(_REVISION):
            return str(metadata["labels"]["pod-template-hash"])
    return None


def _replica_failure(install: Install) -> str:
    conditions = install.workload.get("status", {}).get("conditions", ())
    return next((each["message"] for each in conditions if each["type"] == "ReplicaFailure"), "")


def _leading_since(kube: Kube, install: Install, pods: list[Manifest], others: list[Manifest]) -> float | None:
    """When a new pod became the leader, or None. This time and the status both use the clock of the pod's node."""
    flags = install.flags
    names_its_holder = is_on(flags, "leader-elect") and "leases" in value_of(flags, "leader-elect-resource-lock")
    if not names_its_holder or install.pod_spec.get("hostNetwork"):
        return None if others else min(map(_started, pods))
    lease: dict[str, Any] = (kube.find(lease_path(install)) or {}).get("spec", {})
    # The holder is a host name, which is the pod's name cut to 63 characters.
    leaders = [pod for pod in pods if pod["metadata"]["name"][:63] == lease.get("holderIdentity")]
    return max(_started(leaders[0]), timestamp(lease.get("acquireTime"))) if leaders else None


def _started(pod: Manifest) -> float:
    return min(timestamp(each["state"]["running"].get("startedAt")) for each in pod["status"]["containerStatuses"])
