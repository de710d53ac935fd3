"""The Kubernetes calls that nodefit's own pass makes, as RBAC rules."""

from __future__ import annotations

from ..._cluster_autoscaler.install import MANAGED_BY
from ..._cluster_autoscaler.rbac import Rule

NAME = "nodefit"
LABELS = {"app.kubernetes.io/name": NAME, MANAGED_BY: "nodefit"}

_LEASES = "coordination.k8s.io"

RULES = (
    Rule("", ("nodes",), ("get", "list", "patch")),
    Rule("", ("pods",), ("get", "list")),
    Rule("", ("pods/eviction", "events"), ("create",)),
    Rule("apps", ("daemonsets",), ("list",)),
    Rule("policy", ("poddisruptionbudgets",), ("list",)),
    # A termination waits for load balancers and for volumes to detach.
    Rule("", ("services",), ("list",)),
    Rule("storage.k8s.io", ("volumeattachments",), ("list",)),
    # The UID of kube-system shows if the stored state was restored into another cluster.
    Rule("", ("namespaces",), ("list",)),
    # Read only if a pod or a DaemonSet needs them.
    Rule("", ("limitranges", "persistentvolumeclaims", "persistentvolumes"), ("list",)),
    Rule("node.k8s.io", ("runtimeclasses",), ("list",)),
    Rule("storage.k8s.io", ("csidrivers", "csinodes", "storageclasses"), ("list",)),
    # Signs of a live Cluster Autoscaler, in any namespace.
    Rule("", ("configmaps",), ("list",), ("cluster-autoscaler-status",)),
    Rule(_LEASES, ("leases",), ("list",), ("cluster-autoscaler",)),
    # RBAC cannot limit `create` to a name.
    Rule("", ("configmaps",), ("create",), namespaced=True),
    Rule("", ("configmaps",), ("get", "update"), ("nodefit-state",), namespaced=True),
    Rule("", ("configmaps",), ("patch",), ("nodefit-status",), namespaced=True),
    Rule("", ("configmaps",), ("get",), ("nodefit-pause",), namespaced=True),
    Rule(_LEASES, ("leases",), ("create",), namespaced=True),
    Rule(_LEASES, ("leases",), ("get", "patch", "update"), ("nodefit",), namespaced=True),
)

READ_RULES = tuple(
    rule._replace(verbs=verbs)
    for rule in RULES
    if (verbs := tuple(verb for verb in rule.verbs if verb in ("get", "list")))
)
