"""Load a large cluster quickly.

One pod of each workload goes through the API server. The others are copies of its stored bytes, written straight to
etcd with a name, UID and node of the same length, so the server holds just what it would have stored itself.
"""

import contextlib
import uuid
from concurrent.futures import ThreadPoolExecutor

from .kube import KubeError, pod_path, timestamp, wait
from .pod_status import pod_status
from .workloads import pod_template

TIMEOUT = 900
# With its managed fields and status, such a pod is about 4 KB of JSON.
USUAL_CONTAINER = {
    "env": [{"name": f"SETTING_{index}", "value": f"value-of-setting-{index}"} for index in range(3)],
    "ports": [{"name": "http", "containerPort": 8080}],
    "readinessProbe": {"httpGet": {"path": "/healthz", "port": 8080}},
}


@contextlib.contextmanager
def loading(box):
    """The scheduler and the controllers are down meanwhile, or they would act on half-loaded workloads."""
    box.plane.stop_clients()
    try:
        with ThreadPoolExecutor(4) as pool:
            loader = Loader(box, pool)
            yield loader
            for job in loader.jobs:
                job.result()
        _await_watch_cache(box)
    finally:
        box.plane.start_clients()
    if "replicaset" in box.plane.controllers:
        path = "/apis/apps/v1/replicasets"
        wait(lambda: all("observedGeneration" in item["status"] for item in box.kube.items(path)), TIMEOUT)


def _await_watch_cache(box):
    """Controllers start from the API server's cache, which has every pod once it has the last one written."""
    path = pod_path(box.add_pod("end-of-bulk-load"))

    def is_cached():
        with contextlib.suppress(KubeError):
            return box.kube.get(path, resourceVersion=0)
        return False

    wait(is_cached, TIMEOUT, "the API server's cache")
    box.kube.delete(path)


class Loader:
    def __init__(self, box, pool):
        self._box, self._pool = box, pool
        self.jobs = []

    def add(self, name, nodes=(), cpu="100m", memory="128Mi", *, pending=0, failed=0, namespace="default", **pod_spec):
        """A ReplicaSet with a running pod for each entry of `nodes`, and some pending and failed ones."""
        if len(set(map(len, nodes))) > 1:
            raise ValueError("The nodes of one workload must have names of one length, as those of groups do.")
        pod_spec["container"] = USUAL_CONTAINER | pod_spec.get("container", {})
        self._box.add_namespace(namespace)
        template = pod_template(name, cpu, memory, **pod_spec)
        self.jobs.append(self._pool.submit(self._load, name, namespace, template, list(nodes), pending, failed))

    def _load(self, name, namespace, template, nodes, pending, failed):
        owner = self._box.add_controller("replicasets", name, namespace, template, replicas=len(nodes) + pending)
        reference = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": owner["metadata"]["uid"]}
        metadata = {"namespace": namespace, "generateName": f"{name}-"}
        metadata["ownerReferences"] = [reference | {"controller": True, "blockOwnerDeletion": True}]
        pod = template | {"metadata": template["metadata"] | metadata}
        waiting = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
        self._copy(pod, f"{name}-r", nodes, pod_status(pod))
        self._copy(pod, f"{name}-p", [""] * pending, {"conditions": [waiting | {"lastTransitionTime": timestamp()}]})
        self._copy(pod, f"{name}-f", [""] * failed, {"phase": "Failed", "reason": "Evicted"})

    def _copy(self, pod, prefix, nodes, status):
        if not nodes:
            return
        kube, store, namespace = self._box.kube, self._box.plane.store, pod["metadata"]["namespace"]
        names = [f"{prefix}{index:05x}" for index in range(len(nodes))]
        body = {"metadata": pod["metadata"] | {"name": names[0]}, "spec": pod["spec"] | {"nodeName": nodes[0]}}
        first = kube.create(f"/api/v1/namespaces/{namespace}/pods", body)
        kube.patch(f"{pod_path(first)}/status", {"status": status})
        folder = f"/registry/pods/{namespace}/"
        stored = store.get(f"{folder}{names[0]}".encode())

        def copy(name, node):
            value = stored
            for old, new in ((names[0], name), (first["metadata"]["uid"], str(uuid.uuid4())), (nodes[0], node)):
                value = value.replace(old.encode(), new.encode())
            return f"{folder}{name}".encode(), value

        store.put(map(copy, names[1:], nodes[1:]))
