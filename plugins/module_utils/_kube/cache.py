"""The port `Cluster` for a run that watches. What a plan reads comes from informers, while those are up to date."""

from __future__ import annotations

from .._model.nodes import Node
from .._model.pods import Pod
from .client import Kube
from .cluster import KubeCluster
from .informer import Handler, Informer
from .nodes import NodeSource
from .pods import PodReader
from .watched_lists import WatchedLists


class CachedCluster(KubeCluster):
    def __init__(
        self,
        kube: Kube,
        namespace: str,
        on_node: Handler[Node],
        on_pod: Handler[Pod],
        on_other: Handler[bytes] = lambda *unused: None,
    ) -> None:
        super().__init__(kube, namespace)
        self._pod_reader = PodReader(kube)
        self.nodes, self.pods = Informer(kube, NodeSource(), on_node), Informer(kube, self._pod_reader, on_pod)
        self._reader = self.others = WatchedLists(kube, on_other)

    def _list_nodes(self) -> list[Node]:
        nodes = self.nodes.items()
        return super()._list_nodes() if nodes is None else nodes

    def _list_pods(self) -> tuple[list[Pod], PodReader]:
        pods = self.pods.items()
        return super()._list_pods() if pods is None else (pods, self._pod_reader)
