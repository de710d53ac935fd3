"""Chooses the real implementation of each port."""

from __future__ import annotations

from ..._aws.cloud import AwsCloud
from ..._kube.client import Kube
from ..._kube.cluster import KubeClock, KubeCluster
from ..._kube.state import KubeStateStore
from ..._options.scale import ScaleOptions
from ..._ports import Ports


def connect(options: ScaleOptions, kube: Kube | None = None) -> Ports:
    kube, namespace = kube or Kube(options), options.namespace
    return Ports(KubeCluster(kube, namespace), AwsCloud(options), KubeStateStore(kube, namespace), KubeClock(kube))
