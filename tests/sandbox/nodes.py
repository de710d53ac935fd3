"""Keep one Node for each running instance, and record the pods that die with an instance."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

from .kube import KubeError, pod_path
from .node_shape import belongs, node_for


def owner_kind(pod):
    return next((owner["kind"] for owner in pod["metadata"].get("ownerReferences", [])), None)


def finished(pod):
    return pod["status"]["phase"] in ("Succeeded", "Failed")


class Nodes:
    def __init__(self, kube, cloud, cluster_name, version, kubelet):
        self._kube, self._cloud, self._cluster_name = kube, cloud, cluster_name
        self._version, self._kubelet = version, kubelet
        self._lock = threading.RLock()
        self.reset()

    def reset(self):
        with self._lock:
            self.casualties = []
            self.holds = []  # group names whose instances do not join; None stands for all
            self.editors = []  # functions that change a Node before it is registered
            self._joined, self._strangers = {}, set()

    def sync(self, killed=()):
        """Runs before AWS replies to a write, so the record of casualties is exact."""
        with self._lock:
            for instance in dict.fromkeys(killed):
                if instance.id in self._joined:
                    self.casualties += filter(_matters, self._pods_on(instance))
            with self._cloud.lock:
                region = self._cloud.region()
                due = [item for group in region.groups.values() for item in group.instances if self._is_due(item)]
                nodes = [node_for(region, item, self._version, self._kubelet.server.port) for item in due]
            gone = [instance for instance in self._joined.values() if instance.state == "Terminated"]
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(self._join, due, nodes))
                list(pool.map(self._leave, gone))

    def _is_due(self, instance):
        if instance.id in self._joined or instance.id in self._strangers or instance.state != "InService":
            return False
        if not belongs(instance, self._cluster_name):
            self._strangers.add(instance.id)
            return False
        return None not in self.holds and instance.group.name not in self.holds

    def _join(self, instance, node):
        for edit in self.editors:
            edit(node)
        self._kube.create("/api/v1/nodes", node)
        self._joined[instance.id] = instance

    def _leave(self, instance):
        del self._joined[instance.id]
        self._kubelet.dead_nodes.add(instance.hostname)
        with contextlib.suppress(KubeError):
            self._kube.delete(f"/api/v1/nodes/{instance.hostname}")
        for pod in self._pods_on(instance):
            with contextlib.suppress(KubeError):
                self._kube.delete(pod_path(pod), gracePeriodSeconds=0)

    def _pods_on(self, instance):
        return self._kube.items("/api/v1/pods", fieldSelector=f"spec.nodeName={instance.hostname}")


def _matters(pod):
    mirror = "kubernetes.io/config.mirror" in pod["metadata"].get("annotations", {})
    return owner_kind(pod) != "DaemonSet" and not mirror and not finished(pod)
