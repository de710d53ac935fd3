"""Chooses the real implementation of each port."""

from __future__ import annotations

from ..._aws.cloud import AwsCloud
from ..._kube.client import Kube
from ..._kube.cluster import KubeClock, KubeCluster
from ..._kube.state import SHADOW_NAME, KubeStateStore
from ..._options.scale import ScaleOptions
from ..._ports import Ports


def connect(options: ScaleOptions, kube: Kube | None = None) -> Ports:
    kube, namespace = kube or Kube(options, options.timings), options.namespace
    store = KubeStateStore(kube, namespace, SHADOW_NAME) if options.shadow else KubeStateStore(kube, namespace)
    return Ports(KubeCluster(kube, namespace), AwsCloud(options), store, KubeClock(kube))
