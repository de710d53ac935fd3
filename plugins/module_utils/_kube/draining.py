"""The writes of a drain: taints and evictions."""

from __future__ import annotations

from collections.abc import Collection

from .._libraries import msgspec
from .._scaling.model.labels import REMOVAL_TAINT, UNNEEDED_TAINT, Taint
from .._scaling.model.pods import Pod
from .client import Kube, KubeError, tolerating

_OURS = (REMOVAL_TAINT, UNNEEDED_TAINT)
_ATTEMPTS = 6


def set_our_taints(kube: Kube, node: str, wanted: Collection[Taint]) -> None:
    """Everyone else's taints stay as they are: the write fails if the node has changed since it was read."""
    path = f"/api/v1/nodes/{node}"
    for attempt in range(1, _ATTEMPTS + 1):
        with tolerating(404) if attempt == _ATTEMPTS else tolerating(404, 409):
            current = kube.find(path)
            if current:
                others = [taint for taint in current["spec"].get("taints", ()) if taint["key"] not in _OURS]
                version = {"resourceVersion": current["metadata"]["resourceVersion"]}
                kube.patch(path, {"metadata": version, "spec": {"taints": others + msgspec.to_builtins(list(wanted))}})
            return


def evict(kube: Kube, pod: Pod) -> KubeError | None:
    """The refusal, if the pod is still there. Its UID is named so that a successor of the same name is spared."""
    eviction = {
        "apiVersion": "policy/v1" if kube.minor >= 22 else "policy/v1beta1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.shape.namespace},
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    }
    try:
        kube.request(
            "POST", f"/api/v1/namespaces/{pod.shape.namespace}/pods/{pod.name}/eviction", eviction, retry_on=()
        )
    except KubeError as error:
        if not error.status:
            raise
        return None if error.status == 404 else error
    return None
