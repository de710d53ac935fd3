"""What a running Cluster Autoscaler shows to the outside: its Lease, its status and its log. It scales nothing."""

import contextlib
import re
import threading
from datetime import datetime, timezone

import urllib3

from .autoscaler_status import go_time, status_text
from .kube import KubeError

LEASE_SECONDS = 15
_stopped = set()  # holders whose lease need not be waited out
# In a rollout without an election, the old pod's deletion would now and then fail the new one's write.
_status_lock = threading.Lock()


def command_of(pod):
    """The command line and image of the pod's autoscaler container, if it has one."""
    for container in pod["spec"]["containers"]:
        command = container.get("command", [])
        if command and command[0].rpartition("/")[2] == "cluster-autoscaler":
            return [*command, *container.get("args", [])], container["image"]
    return None


class ClusterAutoscaler:
    def __init__(self, kube, cloud, pod):
        self._command, image = command_of(pod)
        account = pod["spec"].get("serviceAccountName", "default")
        self._kube = kube.acting_as(f"system:serviceaccount:{pod['metadata']['namespace']}:{account}")
        self._cloud, self._name = cloud, pod["metadata"]["name"]
        version = re.search(r":v?(1\.(\d+)\.\d+)", image)
        self._writes_yaml = not version or int(version[2]) >= 30
        self._namespace = self._flag("namespace", "kube-system")
        self._status_name = self._flag("status-config-map-name", "cluster-autoscaler-status")
        self._config_maps = f"/api/v1/namespaces/{self._namespace}/configmaps"
        self._leading = False
        self.log = []
        self._say("I", "main.go", f"Cluster Autoscaler {version[1] if version else 'dev'}")
        _stopped.discard(self._name)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self, clean):
        self._stopping.set()
        self._thread.join()
        if clean and self._leading:
            with _status_lock, contextlib.suppress(KubeError):
                self._kube.delete(f"{self._config_maps}/{self._status_name}")
        _stopped.add(self._name)

    def _flags(self, name):
        line = "\0".join(self._command)
        return re.findall(rf"\0--?{name}[=\0]([^\0]*)", line)

    def _flag(self, name, default):
        return [default, *self._flags(name)][-1]

    def _say(self, level, source, message):
        self.log.append(f"{level}{datetime.now(timezone.utc):%m%d %H:%M:%S.%f}       1 {source}:1] {message}\n")

    def _run(self):
        while not self._stopping.is_set():
            with contextlib.suppress(urllib3.exceptions.HTTPError):
                self._loop_once()
            self._stopping.wait(1 if self._leading else 0.3)

    def _loop_once(self):
        source, doing = "reflector.go", "failed to list *v1.Node"
        try:
            nodes = self._kube.items("/api/v1/nodes", resourceVersion=0)
            doing = "failed to list *v1.Pod"
            self._kube.get("/api/v1/pods", limit=1)
            source, doing = "leaderelection.go", f"error retrieving resource lock {self._namespace}/cluster-autoscaler"
            self._leading = self._flag("leader-elect", "true") == "false" or self._hold_lease()
            source, doing = "status.go", "Failed to write status configmap"
            if self._leading and self._flag("write-status-configmap", "true") != "false":
                self._write_status(nodes)
        except KubeError as error:
            self._say("E", source, f"{doing}: {error.message}")

    def _hold_lease(self):
        leases = f"/apis/coordination.k8s.io/v1/namespaces/{self._namespace}/leases"
        name = self._flag("leader-elect-resource-name", "cluster-autoscaler")
        now = datetime.now(timezone.utc)
        spec = {"holderIdentity": self._name, "leaseDurationSeconds": LEASE_SECONDS}
        spec["renewTime"] = f"{now:%Y-%m-%dT%H:%M:%S.%fZ}"
        lease = self._kube.find(f"{leases}/{name}")
        if lease is None:
            self._kube.create(leases, {"metadata": {"name": name}, "spec": spec | {"acquireTime": spec["renewTime"]}})
        elif self._may_take(lease["spec"], now):
            self._kube.replace(f"{leases}/{name}", lease | {"spec": lease["spec"] | spec})
        else:
            return False
        if not self._leading:
            self._say("I", "leaderelection.go", f"successfully acquired lease {self._namespace}/{name}")
        return True

    def _may_take(self, spec, now):
        holder = spec.get("holderIdentity")
        if not holder or holder == self._name or holder in _stopped or "renewTime" not in spec:
            return True
        renewed = datetime.fromisoformat(spec["renewTime"].replace("Z", "+00:00"))
        return (now - renewed).total_seconds() > spec.get("leaseDurationSeconds", LEASE_SECONDS)

    def _write_status(self, nodes):
        now = datetime.now(timezone.utc)
        with self._cloud.lock:
            groups = [group for group in self._cloud.region().groups.values() if self._manages(group)]
            text = status_text(now, nodes, groups, self._writes_yaml)
        annotations = {"cluster-autoscaler.kubernetes.io/last-updated": go_time(now)}
        body = {"metadata": {"name": self._status_name, "annotations": annotations}, "data": {"status": text}}
        with _status_lock:
            if self._kube.find(f"{self._config_maps}/{self._status_name}"):
                self._kube.replace(f"{self._config_maps}/{self._status_name}", body)
            else:
                self._kube.create(self._config_maps, body)

    def _manages(self, group):
        if any(spec.split(":", 2)[-1] == group.name for spec in self._flags("nodes")):
            return True
        specs = [spec.removeprefix("asg:tag=") for spec in self._flags("node-group-auto-discovery")]
        wanted = [entry.partition("=") for spec in specs for entry in spec.split(",")]
        tags = group.tag_values
        return bool(wanted) and all(key in tags and value in ("", tags[key]) for key, _, value in wanted)
