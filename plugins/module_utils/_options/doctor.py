"""Options of the doctor."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from .connection import AwsConnection, KubeConnection
from .spec import option

Threshold = Literal["critical", "warning", "info", "never"]


@dataclass(frozen=True)
class DoctorOptions(AwsConnection, KubeConnection):
    cluster_name: str | None = option("Name of the EKS cluster. Unset, it is taken from the groups' tags.")
    namespace: str = option("Namespace in which `scale` keeps its state.", default="kube-system")
    logs: str | None = option(
        "Path of a log, a status or Events to diagnose in place of a cluster. For the command, `-` is stdin."
    )
    manifests: str | None = option(
        "Path of an install's manifests to review in place of a cluster. For the command, `-` is stdin."
    )
    kubernetes_version: str | None = option("The Kubernetes version that `manifests` are meant for.")


@dataclass(frozen=True)
class DoctorRoleOptions:
    fail_on: Threshold = option("Fail the play on a finding of this severity or a graver one.", default="never")
