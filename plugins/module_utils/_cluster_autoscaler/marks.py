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

# The ConfigMap with the settings of an adopted install, and what stands there before the name of a secret variable.
ADOPTED_SETTINGS = "cluster-autoscaler-adopted"
PLACEHOLDER = "the adopted value of "


def is_ours(manifest: dict[str, Any], labels: dict[str, str] = LABELS) -> bool:
    return labels.items() <= (manifest["metadata"].get("labels") or {}).items()


def identity_of(install: Install) -> str | None:
    """Only our own installs tell."""
    return (install.pod_metadata.get("annotations") or {}).get(IDENTITY)


def is_secret(name: str, value: str) -> bool:
    """Of an environment variable. A proxy's URL may hold a password."""
    is_named_so = re.search(r"SECRET|PASSW|TOKEN|CREDENTIAL|(?<![A-Z])KEY|APIKEY", name.upper())
    has_password = re.search(r"://[^/]*@|^[^\s/:]+:[^\s/]+@", value)
    is_file = name.upper().endswith(("_FILE", "_PATH"))
    return bool((is_named_so and not is_file) or has_password or value.startswith(PLACEHOLDER))
