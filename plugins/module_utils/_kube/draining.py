"""The calls of a drain: marking a node, evicting its pods, and finding out what still depends on it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any

from .._errors import NotSent
from .._libraries import field, msgspec
from .._model.nodes import Marks
from .._model.pods import Pod
from .._model.snapshot import TrafficPolicy
from .._model.well_known import EXCLUDED_BY_US, EXCLUDED_LABEL, OUR_TAINT_KEYS
from .._ports import EvictionRefusal, LastCheck, RefusalKind
from .client import Kube, KubeError, tolerating
from .nodes import edit_node
from .wire import Metadata, Wire

_TARGET_TYPE = "service.beta.kubernetes.io/aws-load-balancer-nlb-target-type"


class _Spec(Wire):
    """Of a Service or a VolumeAttachment."""

    type: str = ""
    external_traffic_policy: str = ""
    node_name: str = ""


class _Object(Wire):
    metadata: Metadata
    spec: _Spec = field(default_factory=_Spec)


def set_marks(kube: Kube, node: str, wanted: Marks, require_lock: Callable[[], None]) -> KubeError | None:
    """Sets our taints and label, and leaves everyone else's as they are. Returns the refusal, if there is one."""

    def edit(labels: dict[str, str]) -> dict[str, Any]:
        require_lock()
        is_ours = labels.get(EXCLUDED_LABEL) in (None, EXCLUDED_BY_US)
        value = EXCLUDED_BY_US if wanted.is_excluded else None
        return {"metadata": {"labels": {EXCLUDED_LABEL: value}}} if is_ours else {}

    try:
        edit_node(kube, node, OUR_TAINT_KEYS, msgspec.to_builtins(list(wanted.taints)), edit)
    except KubeError as error:
        if not error.is_answered:
            raise
        return error
    return None


def read_traffic_policy(kube: Kube) -> TrafficPolicy:
    """Looks at the Services that a load balancer may reach through a node."""
    with tolerating(403):
        policies = {
            each.spec.external_traffic_policy
            for each in kube.items("/api/v1/services", _Object)
            if each.spec.type in ("LoadBalancer", "NodePort") and each.metadata.annotations.get(_TARGET_TYPE) != "ip"
        }
        return "Local" if "Local" in policies else "Cluster" if policies else ""
    return "Local"  # a role that may not look assumes the most


def count_attachments(kube: Kube) -> Counter[str]:
    """Counts VolumeAttachments by node. A Node's own status drops a volume too early, when its detachment begins."""
    with tolerating(403):
        return Counter(each.spec.node_name for each in kube.items("/apis/storage.k8s.io/v1/volumeattachments", _Object))
    return Counter()


def evict(
    kube: Kube, pod: Pod, last_check: LastCheck = lambda: None, *, dry_run: bool = False
) -> EvictionRefusal | None:
    """Evicts the pod, or returns the refusal. It names the UID, to spare a successor of the same name."""
    eviction = {
        "apiVersion": "policy/v1" if kube.minor >= 22 else "policy/v1beta1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.pod_class.namespace},
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    }
    try:
        path = f"/api/v1/namespaces/{pod.pod_class.namespace}/pods/{pod.name}/eviction"
        query = {"dryRun": "All"} if dry_run else {}
        kube.request("POST", path, eviction, query=query, retry=False, retry_on=(), last_check=last_check)
    except NotSent as error:
        return EvictionRefusal(RefusalKind.OTHER, str(error).rstrip("."))
    except KubeError as error:
        return None if error.status == 404 else _refusal(error)
    return None


def _refusal(error: KubeError) -> EvictionRefusal:
    causes = {cause.get("reason"): cause.get("message", "") for cause in error.details.get("causes", ())}
    if error.status == 429 and "DisruptionBudget" in causes:
        return EvictionRefusal(RefusalKind.BUDGET, causes["DisruptionBudget"])
    if not 0 < error.status < 500:
        return EvictionRefusal(RefusalKind.UNANSWERED, str(error).rstrip("."))
    is_forbidden = error.status in (401, 403) and "NamespaceTerminating" not in causes
    return EvictionRefusal(RefusalKind.FORBIDDEN if is_forbidden else RefusalKind.OTHER, str(error).rstrip("."))
