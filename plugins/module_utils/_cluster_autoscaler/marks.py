"""The labels and annotations on the objects that nodefit installs, and the rule for which values are secret."""

from __future__ import annotations

import re
from typing import Any

from .install import MANAGED_BY, Install

LABELS = {"app.kubernetes.io/name": "cluster-autoscaler", MANAGED_BY: "nodefit"}

# Annotations: the cluster's name on the Deployment, and the cloud identity on the pod.
CLUSTER = "nodefit.io/cluster"
IDENTITY = "nodefit.io/identity"
# EKS's annotation for IRSA, on the service account.
ROLE_ARN = "eks.amazonaws.com/role-arn"

# The ConfigMap that stores an adopted install's settings.
ADOPTED_SETTINGS = "cluster-autoscaler-adopted"
# Replaces a secret value in those settings. The variable's name follows it.
PLACEHOLDER = "the adopted value of "


def is_ours(manifest: dict[str, Any], labels: dict[str, str] = LABELS) -> bool:
    return labels.items() <= (manifest["metadata"].get("labels") or {}).items()


def identity_of(install: Install) -> str | None:
    """How the pod gets its cloud credentials. None unless nodefit installed it."""
    return (install.pod_metadata.get("annotations") or {}).get(IDENTITY)


def is_secret(name: str, value: str) -> bool:
    """Whether an environment variable holds a secret, judged by its name or by a password in a URL."""
    is_named_so = re.search(r"SECRET|PASSW|TOKEN|CREDENTIAL|(?<![A-Z])KEY|APIKEY", name.upper())
    has_password = re.search(r"://[^/]*@|^[^\s/:]+:[^\s/]+@", value)
    is_file = name.upper().endswith(("_FILE", "_PATH"))
    return bool((is_named_so and not is_file) or has_password or value.startswith(PLACEHOLDER))
