"""How nodefit marks the objects of its Cluster Autoscaler, and which of their values are secret."""

from __future__ import annotations

import re
from typing import Any

from .install import MANAGED_BY, Install

LABELS = {"app.kubernetes.io/name": "cluster-autoscaler", MANAGED_BY: "nodefit"}

# Annotations: the cluster's name on the Deployment, and how it signs in on the pod.
CLUSTER = "nodefit.io/cluster"
IDENTITY = "nodefit.io/identity"
# EKS's own, on the service account.
ROLE_ARN = "eks.amazonaws.com/role-arn"


def is_ours(manifest: dict[str, Any], labels: dict[str, str] = LABELS) -> bool:
    return labels.items() <= (manifest["metadata"].get("labels") or {}).items()


def identity_of(install: Install) -> str | None:
    """Only our own installs tell."""
    pod_metadata = install.workload["spec"].get("template", {}).get("metadata", {})
    return (pod_metadata.get("annotations") or {}).get(IDENTITY)


def is_secret(name: str, value: str) -> bool:
    """Of an environment variable. A proxy's URL may hold a password."""
    is_named_so = re.search(r"SECRET|PASSW|TOKEN|CREDENTIAL|(?<![A-Z])KEY|APIKEY", name.upper())
    return bool(
        (is_named_so and not name.upper().endswith(("_FILE", "_PATH")))
        or re.search(r"://[^/]*@|^[^\s/:]+:[^\s/]+@", value)
    )
