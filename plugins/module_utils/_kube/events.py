"""Events, for `kubectl describe`."""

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
