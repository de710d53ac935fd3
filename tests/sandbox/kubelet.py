"""The kubelets' work on pods: start the bound ones, finish the deleted ones, and serve their logs."""

import contextlib
import json
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

import urllib3

from .cluster_autoscaler import ClusterAutoscaler, command_of
from .kube import KubeError, pod_path
from .pod_status import pod_status
from .web import Reply, Server

BOUND = "spec.nodeName!="


@dataclass
class Failure:
    match: object
    reason: str
    log: str
    exit_code: int


def matches(match, pod):
    """`match` is a predicate, or text found in the pod's name or in one of its images."""
    if callable(match):
        return match(pod)
    return any(match in text for text in (pod["metadata"]["name"], *(c["image"] for c in pod["spec"]["containers"])))


class Kubelet:
    def __init__(self, kube, cloud, certificates):
        self._kube, self._cloud = kube, cloud
        self.failures, self.slow, self.logs = [], [], []
        self.dead_nodes, self.deleted_nodes = set(), set()
        self._autoscalers, self._timers, self._terminating = {}, [], set()
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._workers = ThreadPoolExecutor(4)
        self.server = Server(self._serve_log, certificates)
        threading.Thread(target=self._watch, daemon=True).start()

    def reset(self):
        with self._lock:
            self.failures, self.slow, self.logs = [], [], []
            while self._timers:
                self._timers.pop().cancel()
            self._terminating.clear()
            for uid in list(self._autoscalers):
                self._stop_autoscaler(uid, clean=False)

    def close(self):
        self._closed.set()
        self.reset()
        self._workers.shutdown(cancel_futures=True)
        self.server.close()

    def delay_of(self, pod):
        """Seconds that the pod takes to terminate; None for ever."""
        if self.is_dead(pod):
            return None
        return next((seconds for match, seconds in self.slow if matches(match, pod)), 0)

    def is_dead(self, pod):
        """Whether the pod's Node is still there, with no kubelet to start or stop the pod."""
        node = pod["spec"].get("nodeName")
        return node in self.dead_nodes and node not in self.deleted_nodes

    def revive(self, node):
        self.dead_nodes.discard(node)
        for pod in self._kube.items("/api/v1/pods", fieldSelector=f"spec.nodeName={node}"):
            if "deletionTimestamp" in pod["metadata"]:
                self._attempt(self._terminate, pod)
            elif pod["status"]["phase"] in ("Pending", "Running"):
                self._attempt(self._restart, pod)

    def restart(self, match):
        for pod in self._kube.items("/api/v1/pods", fieldSelector=BOUND):
            if matches(match, pod) and "deletionTimestamp" not in pod["metadata"]:
                self._attempt(self._restart, pod)

    def release(self):
        self.slow = []
        for pod in self._kube.items("/api/v1/pods", fieldSelector=BOUND):
            if "deletionTimestamp" in pod["metadata"] and not self.is_dead(pod):
                self._attempt(self._finish, pod)

    def _watch(self):
        since = {}
        while not self._closed.is_set():
            try:
                for line in self._kube.watch("/api/v1/pods", fieldSelector=BOUND, **since):
                    event = json.loads(line)
                    if event["type"] == "ERROR":
                        since = {}
                        break
                    since = {"resourceVersion": event["object"]["metadata"]["resourceVersion"]}
                    self._notice(event["type"], event["object"])
            except (KubeError, urllib3.exceptions.HTTPError, RuntimeError):
                since = {}
                self._closed.wait(0.5)

    def _notice(self, kind, pod):
        uid = pod["metadata"]["uid"]
        if kind == "DELETED":
            self._terminating.discard(uid)
            self._stop_autoscaler(uid, clean=False)
        elif "deletionTimestamp" in pod["metadata"]:
            if uid not in self._terminating:
                self._terminating.add(uid)
                self._workers.submit(self._attempt, self._terminate, pod)
        elif pod["status"]["phase"] == "Pending" and "containerStatuses" not in pod["status"]:
            self._workers.submit(self._attempt, self._start, pod)

    def _attempt(self, action, pod):
        try:
            action(pod)
        except Exception as error:
            overtaken = isinstance(error, KubeError) and error.status in (404, 409)
            if not overtaken and not self._closed.is_set():
                traceback.print_exc()

    def _failure_of(self, pod):
        return next((failure for failure in reversed(self.failures) if matches(failure.match, pod)), None)

    def _start(self, pod):
        if self.is_dead(pod):
            return
        if pod["spec"]["nodeName"] in self.deleted_nodes:  # bound before the scheduler heard of the node's end
            self._finish(pod)
            return
        failure = self._failure_of(pod)
        status = pod_status(pod, failure.reason, failure.exit_code) if failure else pod_status(pod)
        # The version guards against overwriting a status that a test has set meanwhile; its event brings us back.
        version = pod["metadata"]["resourceVersion"]
        change = {"metadata": {"resourceVersion": version} if version else {}, "status": status}
        with self._lock if command_of(pod) else contextlib.nullcontext():
            self._kube.patch(f"{pod_path(pod)}/status", change)
            if command_of(pod) and not failure:
                self._autoscalers[pod["metadata"]["uid"]] = ClusterAutoscaler(self._kube, self._cloud, pod)

    def _restart(self, pod):
        with self._lock:
            self._stop_autoscaler(pod["metadata"]["uid"], clean=False)
            # With no version, the new status wins over one that the watch is writing at this moment.
            self._start(pod | {"metadata": pod["metadata"] | {"resourceVersion": ""}})

    def _terminate(self, pod):
        self._stop_autoscaler(pod["metadata"]["uid"], clean=True)
        delay = self.delay_of(pod)
        if delay == 0:
            self._finish(pod)
        elif delay is not None:
            timer = threading.Timer(delay, self._attempt, (self._finish, pod))
            timer.daemon = True
            self._timers.append(timer)
            timer.start()

    def _finish(self, pod):
        self._kube.delete(pod_path(pod), {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}})

    def _stop_autoscaler(self, uid, clean):
        with self._lock:
            if autoscaler := self._autoscalers.pop(uid, None):
                autoscaler.stop(clean)

    def _serve_log(self, request):
        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query))
        namespace, name, container = url.path.split("/")[2:5]
        pod = self._kube.get(f"/api/v1/namespaces/{namespace}/pods/{name}")
        failure = self._failure_of(pod)
        if failure and failure.reason == "ImagePullBackOff":
            message = f'container "{container}" in pod "{name}" is waiting to start: trying and failing to pull image'
            return Reply(400, message.encode())
        if query.get("previous") == "true" and not failure:
            return Reply(400, f'previous terminated container "{container}" in pod "{name}" not found'.encode())
        autoscaler = self._autoscalers.get(pod["metadata"]["uid"])
        text = failure.log if failure else "".join(autoscaler.log if autoscaler else [])
        lines = (text + "".join(log for match, log in self.logs if matches(match, pod))).splitlines(keepends=True)
        tail = lines[max(0, len(lines) - int(query.get("tailLines", len(lines)))) :]
        limit = int(query["limitBytes"]) if "limitBytes" in query else None
        return Reply(200, "".join(tail).encode()[:limit], {"Content-Type": "text/plain"})
