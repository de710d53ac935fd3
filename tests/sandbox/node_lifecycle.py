"""What the node lifecycle controller does when its monitor finds a node not ready or silent.

That monitor is off, since it needs heartbeats. The evictions that follow are the real taint manager's.
"""

import contextlib

from .kube import KubeError, pod_path, timestamp
from .node_shape import ready_condition

TAINT_KEYS = {False: "node.kubernetes.io/not-ready", None: "node.kubernetes.io/unreachable"}


def set_ready(kube, name, ready):
    """`ready` is None, for Unknown, when the kubelet is silent."""
    path = f"/api/v1/nodes/{name}"
    spec = kube.patch(f"{path}/status", {"status": {"conditions": [ready_condition(ready)]}})["spec"]
    taints = [taint for taint in spec.get("taints", []) if taint["key"] not in TAINT_KEYS.values()]
    if key := TAINT_KEYS.get(ready):
        taints += [{"key": key, "effect": "NoSchedule"}, {"key": key, "effect": "NoExecute", "timeAdded": timestamp()}]
    kube.patch(path, {"spec": {"taints": taints}})


def mark_unreachable(kube, name):
    set_ready(kube, name, None)
    not_ready = {"status": {"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": timestamp()}]}}
    for pod in kube.items("/api/v1/pods", fieldSelector=f"spec.nodeName={name},status.phase=Running"):
        with contextlib.suppress(KubeError):
            kube.patch(f"{pod_path(pod)}/status", not_ready, "strategic")
