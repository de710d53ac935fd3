"""Writes and reads Events."""

from __future__ import annotations

from datetime import datetime, timezone

from .client import Kube


def record(kube: Kube, subject: dict[str, str], reason: str, message: str, *, warning: bool = False) -> None:
    """`subject` has the object's kind, name and UID, and its namespace if it has one."""
    now = f"{datetime.fromtimestamp(kube.now(), timezone.utc):%Y-%m-%dT%H:%M:%SZ}"
    event = {
        "metadata": {"generateName": f"{subject['name'][:50].rstrip('.-')}-"},
        "involvedObject": {"apiVersion": "v1", **subject},
        "type": "Warning" if warning else "Normal",
        "reason": reason,
        "message": message[:1024],
        "source": {"component": "nodefit"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    kube.request("POST", f"/api/v1/namespaces/{subject.get('namespace', 'default')}/events", event, retry=False)


def read_network_failures(kube: Kube) -> dict[str, str]:
    """The kubelet's message for each pod that is still pending after its network could not be set up."""
    events = list(kube.items("/api/v1/events", fieldSelector="reason=FailedCreatePodSandBox"))
    pods = kube.items("/api/v1/pods", fieldSelector="status.phase=Pending,spec.nodeName!=") if events else ()
    waiting = {pod["metadata"]["uid"] for pod in pods}
    subjects = ((event["involvedObject"], event.get("message", "")) for event in events)
    return {f"{pod['namespace']}/{pod['name']}": message for pod, message in subjects if pod.get("uid") in waiting}
