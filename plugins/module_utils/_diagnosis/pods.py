"""What the autoscaler's own pods and their logs show."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from .findings import Finding, corroborate, finding, fold
from .logs.reader import LogReader

# A restart is news for this long. After that, a container that runs has recovered.
_RECENT = 3600
_NOT_STARTED = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError", "StartError")


def diagnose_pods(pods: Iterable[dict[str, Any]], log: str = "", now: float = 0) -> list[Finding]:
    """Root causes first, from pods as the API server sends them and from their log."""
    return fold(corroborate(pod_states(pods, now), LogReader([log]).findings()))


def pod_states(pods: Iterable[dict[str, Any]], now: float = 0) -> list[Finding]:
    """Finds the faults in the pods' statuses. The kubelet's messages go through the same rules as a log."""
    found: list[Finding] = []
    for pod in filter(is_current, pods):
        name = pod["metadata"]["name"]
        for condition in pod.get("status", {}).get("conditions") or ():
            if condition.get("reason") == "Unschedulable":
                evidence = f"Pod {name}: {condition.get('message', 'Unschedulable')}"
                found = corroborate(found, [finding("autoscaler-unschedulable", [evidence])])
        for reason, line in _troubles(pod, now):
            explained = LogReader([line]).findings()
            if reason in _NOT_STARTED:
                explained.append(finding("container-not-started", [line]))
            elif reason == "Error" and not is_running(pod):
                explained.append(finding("pod-crashing", [line]))
            found = corroborate(found, explained)
    return found


def is_current(pod: dict[str, Any]) -> bool:
    has_ended = pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
    return not has_ended and "deletionTimestamp" not in pod["metadata"]


def is_running(pod: dict[str, Any]) -> bool:
    containers = pod.get("status", {}).get("containerStatuses") or ()
    return is_current(pod) and bool(containers) and all("running" in each.get("state", {}) for each in containers)


def has_just_restarted(pod: dict[str, Any], now: float) -> bool:
    """Whether the log of its previous run matters."""
    return any(_last_exit(each, now) for each in _containers(pod))


def timestamp(text: str | None) -> float:
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp() if text else 0


def _troubles(pod: dict[str, Any], now: float) -> Iterator[tuple[str, str]]:
    """Each reason why a container waits or ended, with a line that tells of it."""
    for container in _containers(pod):
        state = container.get("state", {})
        for each in filter(None, (state.get("waiting"), state.get("terminated"), _last_exit(container, now))):
            code = f" (exit code {each['exitCode']})" if "exitCode" in each else ""
            where = f"Pod {pod['metadata']['name']}, after {container.get('restartCount', 0)} restarts"
            reason = each.get("reason", "")
            yield reason, f"{where}: {reason}{code}: {each.get('message', '')}".rstrip(": ")


def _containers(pod: dict[str, Any]) -> list[dict[str, Any]]:
    status = pod.get("status", {})
    return [*(status.get("initContainerStatuses") or ()), *(status.get("containerStatuses") or ())]


def _last_exit(container: dict[str, Any], now: float) -> dict[str, Any] | None:
    ended: dict[str, Any] = container.get("lastState", {}).get("terminated") or {}
    is_old = "waiting" not in container.get("state", {}) and now - timestamp(ended.get("finishedAt")) > _RECENT
    return ended if ended and not is_old else None
