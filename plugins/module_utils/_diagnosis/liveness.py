"""Whether the autoscaler is at work: its pods, its Lease and the status that it writes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

from .._cluster_autoscaler.command_line import is_on, value_of
from .._cluster_autoscaler.install import Install
from .._cluster_autoscaler.status import GroupStatus, Status
from .._errors import NodefitError
from .._text import some
from .._units import format_duration
from .commands import change
from .findings import Finding, finding
from .pods import is_running, timestamp

# A new pod waits out its predecessor's Lease, and writes a first status as soon as it leads.
_START_UP = 30
_LEASE_LAPSE = 60


def running(install: Install, pods: list[dict[str, Any]]) -> Iterator[Finding]:
    if not install.replicas:
        yield finding("not-running", [f"{install} is scaled to zero."], fix=change(install, "scale", "--replicas=1"))
    elif not any(map(is_running, pods)):
        conditions = install.workload.get("status", {}).get("conditions") or ()
        refusals = [each.get("message", "") for each in conditions if each["type"] == "ReplicaFailure"]
        yield finding("not-running", [f"{install} has no running pod.", *refusals])


def service_account(install: Install, account: dict[str, Any] | None) -> Iterator[Finding]:
    name, key = f"{install.namespace}/{install.service_account}", "automountServiceAccountToken"
    if "kubeconfig" in install.flags:
        return
    if account is None:
        yield finding("service-account-unusable", [f"The service account {name} does not exist."])
    elif install.pod_spec.get(key, account.get(key)) is False and "kubernetes.io/serviceaccount" not in str(
        install.container.get("volumeMounts")
    ):
        yield finding("service-account-unusable", [f"{install} runs as {name} with {key}: false."])


def lease(held: dict[str, Any] | None, pods: list[dict[str, Any]], now: float) -> Iterator[Finding]:
    spec = (held or {}).get("spec", {})
    age = now - timestamp(spec.get("renewTime"))
    if "renewTime" in spec and age > _LEASE_LAPSE + spec.get("leaseDurationSeconds", 0) and any(map(is_running, pods)):
        evidence = f"{spec.get('holderIdentity') or 'Its last holder'} renewed it {format_duration(age)} ago."
        yield finding("lease-lost", [evidence], "The autoscaler runs, but no pod holds the leader Lease.")


def status_findings(install: Install, status: Status | None, pods: list[dict[str, Any]], now: float) -> list[Finding]:
    if not is_on(install.flags, "write-status-configmap"):
        raise NodefitError("The autoscaler runs with --write-status-configmap=false.")
    name = "/".join(install.status_path.split("/")[4::2])
    if status and not status.is_fresh(now, install.flags):
        when = f"was last written {format_duration(now - status.updated)} ago" if status.updated else "has no time"
        state = "" if status.running else ", before a first loop had finished"
        return [finding("status-stale", [f"The ConfigMap {name} {when}{state}."])]
    if status is None and not any(now - _started(pod) < _START_UP for pod in filter(is_running, pods)):
        return [finding("status-stale", [f"There is no ConfigMap {name}."])]
    if status is None or not status.running:
        raise NodefitError("The autoscaler is starting, and has not finished a first loop. Run again in a minute.")
    return list(reported(status))


def _started(pod: dict[str, Any]) -> float:
    return timestamp(pod["status"].get("startTime") or pod["metadata"]["creationTimestamp"])


def reported(status: Status) -> Iterator[Finding]:
    if not status.groups:
        yield finding("no-groups", ["The autoscaler's status lists no group."])
    if backed_off := [each for each in status.groups if each.backed_off]:
        evidence = (f"{each.name}: Backoff. {each.backoff_reason}" for each in backed_off)
        summary = f"Backed off after a failed scale-up: {some(each.name for each in backed_off)}."
        yield finding("group-backoff", evidence, summary)
    if lost := [each for each in status.groups if each.long_unregistered] or [
        each for each in [status.cluster] if each.long_unregistered
    ]:
        yield finding("instances-unregistered", (f"{_name(each)}: {each.long_unregistered} for long." for each in lost))
    if unhealthy := [each for each in (status.cluster, *status.groups) if each.health == "Unhealthy"]:
        counts = (f"{_name(each)}: Unhealthy, {each.ready} of {each.registered} nodes ready." for each in unhealthy)
        yield finding("nodes-unready", counts)


def _name(group: GroupStatus) -> str:
    return group.name or "The cluster"


def conflicts(installs: list[Install], claims: Mapping[str, set[str]]) -> Iterator[Finding]:
    """Finds installs that share a Lease or a group. `claims` gives the groups that each is known to manage."""
    for one, other in combinations([each for each in installs if each.replicas], 2):
        shared = _selectors(one).union(claims.get(str(one), ())) & _selectors(other).union(claims.get(str(other), ()))
        if _lock(one) and _lock(one) == _lock(other):
            summary = f"{one} and {other} share one Lease, so only the one that happens to hold it works."
            yield finding("several-autoscalers", [f"Both use the Lease {_lock(one)}."], summary, severity="warning")
        elif shared:
            summary = f"{one} and {other} both manage the same groups."
            yield finding("several-autoscalers", [f"Both manage {some(sorted(shared))}."], summary)


def _selectors(install: Install) -> set[str]:
    flags = install.flags
    return {*flags.get("node-group-auto-discovery", ()), *(spec.split(":", 2)[-1] for spec in flags.get("nodes", ()))}


def _lock(install: Install) -> str:
    flags = install.flags
    name = f"{value_of(flags, 'namespace')}/{value_of(flags, 'leader-elect-resource-name')}"
    return name if is_on(flags, "leader-elect") else ""
