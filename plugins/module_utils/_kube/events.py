"""Writes and reads Events."""

from __future__ import annotations

from datetime import datetime, timezone

from .._model.pods import Pod
from .._ports import Event
from .client import Kube


def record(kube: Kube, event: Event) -> None:
    now, about = f"{datetime.fromtimestamp(kube.now(), timezone.utc):%Y-%m-%dT%H:%M:%SZ}", event.subject
    if isinstance(about, Pod):
        subject = {"kind": "Pod", "namespace": about.pod_class.namespace, "name": about.name, "uid": about.uid}
    else:
        subject = {"kind": "Node", "name": about, "uid": about}  # kubectl describe looks for the name as the UID
    body = {
        "metadata": {"generateName": f"{subject['name'][:50].rstrip('.-')}-"},
        "involvedObject": {"apiVersion": "v1", **subject},
        "type": "Normal",
        "reason": event.reason,
        "message": event.message[:1024],
        "source": {"component": "nodefit"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    kube.request("POST", f"/api/v1/namespaces/{subject.get('namespace', 'default')}/events", body, retry=False)


def read_network_failures(kube: Kube) -> dict[str, str]:
    """The kubelet's message for each pod that is still pending after its network could not be set up."""
    events = list(kube.items("/api/v1/events", fieldSelector="reason=FailedCreatePodSandBox"))
    pods = kube.items("/api/v1/pods", fieldSelector="status.phase=Pending,spec.nodeName!=") if events else ()
    waiting = {pod["metadata"]["uid"] for pod in pods}
    subjects = ((event["involvedObject"], event.get("message", "")) for event in events)
    return {f"{pod['namespace']}/{pod['name']}": message for pod, message in subjects if pod.get("uid") in waiting}
