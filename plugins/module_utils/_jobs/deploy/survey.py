"""Reads what the manifests are rendered from."""

from __future__ import annotations

from typing import Any

from ..._kube.client import Kube
from ..._kube.installs import find_installs
from ..._options.deploy import DeployOptions
from ..cluster_info import describe_cluster
from .request import Request


def survey(kube: Kube, options: DeployOptions, request: Request) -> dict[str, Any]:
    return describe_cluster(kube, options, find_installs(kube))
