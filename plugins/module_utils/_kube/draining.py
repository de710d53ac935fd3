"""The calls of a drain: marking a node, evicting its pods, and finding out what still depends on it."""

from __future__ import annotations

from collections import Counter
from typing import Literal

from .._libraries import field, msgspec
from .._scaling.down.taints import Marks
from .._scaling.model.labels import EXCLUDED_BY_US, EXCLUDED_LABEL, REMOVAL_TAINT, UNNEEDED_TAINT
from .._scaling.model.pods import Pod
from .client import Kube, KubeError, tolerating
from .wire import Metadata, Wire

_OURS = (REMOVAL_TAINT, UNNEEDED_TAINT)
_ATTEMPTS = 6
_TARGET_TYPE = "service.beta.kubernetes.io/aws-load-balancer-nlb-target-type"


class _Spec(Wire):
    """Of a Service or a VolumeAttachment."""

    type: str = ""
    external_traffic_policy: str = ""
    node_name: str = ""


class _Object(Wire):
    metadata: Metadata
    spec: _Spec = field(default_factory=_Spec)


def set_marks(kube: Kube, node: str, wanted: Marks) -> None:
    """Everyone else's taints and labels stay as they are: the write fails if the node has changed since it was read."""
    path = f"/api/v1/nodes/{node}"
    for attempt in range(1, _ATTEMPTS + 1):
        with tolerating(404) if attempt == _ATTEMPTS else tolerating(404, 409):
            current = kube.find(path)
            if current:
                others = [taint for taint in current["spec"].get("taints", ()) if taint["key"] not in _OURS]
                metadata = {"resourceVersion": current["metadata"]["resourceVersion"]}
                if current["metadata"].get("labels", {}).get(EXCLUDED_LABEL) in (None, EXCLUDED_BY_US):
                    metadata["labels"] = {EXCLUDED_LABEL: EXCLUDED_BY_US if wanted.is_excluded else None}
                taints = others + msgspec.to_builtins(list(wanted.taints))
                kube.patch(path, {"metadata": metadata, "spec": {"taints": taints}})
            return


def read_traffic_policy(kube: Kube) -> Literal["", "Cluster", "Local"]:
    """The strictest among the Services that a load balancer may reach through a node, if there are any."""
    with tolerating(403):
        policies = {
            each.spec.external_traffic_policy
            for each in kube.items("/api/v1/services", _Object)
            if each.spec.type in ("LoadBalancer", "NodePort") and each.metadata.annotations.get(_TARGET_TYPE) != "ip"
        }
        return "Local" if "Local" in policies else "Cluster" if policies else ""
    return "Local"  # a role that may not look assumes the most


def count_attachments(kube: Kube) -> Counter[str]:
    """By node. A Node's own status stops listing a volume when its detachment begins, not when it ends."""
    with tolerating(403):
        return Counter(each.spec.node_name for each in kube.items("/apis/storage.k8s.io/v1/volumeattachments", _Object))
    return Counter()


def evict(kube: Kube, pod: Pod, *, dry_run: bool = False) -> KubeError | None:
    """The refusal, if the pod is still there. Its UID is named so that a successor of the same name is spared."""
    eviction = {
        "apiVersion": "policy/v1" if kube.minor >= 22 else "policy/v1beta1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.shape.namespace},
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    }
    try:
        path = f"/api/v1/namespaces/{pod.shape.namespace}/pods/{pod.name}/eviction"
        kube.request("POST", path, eviction, query={"dryRun": "All"} if dry_run else {}, retry_on=())
    except KubeError as error:
        if not error.status:
            raise
        return None if error.status == 404 else error
    return None
