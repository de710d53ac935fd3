"""Pods are read in the API server's binary form, by the numbers in pod.proto. Its JSON is the reference."""

import msgspec

from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.client import Kube
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.pods import PodReader
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.connection import KubeConnection
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load

PREFIX = "cluster-autoscaler.kubernetes.io/"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class JsonKube(Kube):
    def paged(self, path, decode, accept="", **query):
        return super().paged(path, decode, **query)


def both_readings():
    connection = load(KubeConnection, {})
    return [msgspec.to_builtins(PodReader(client(connection)).read()) for client in (Kube, JsonKube)]


def add_odd_pods(box):
    box.add_group("workers", desired=2)
    box.add_daemonset("agent")
    box.add_statefulset("db", replicas=2)
    for number, (key, value) in enumerate(
        {
            PREFIX + "safe-to-evict": "false",
            PREFIX + "safe-to-evict-local-volumes": "scratch",
            PREFIX + "daemonset-pod": "true",
            PREFIX + "pod-scale-up-delay": "1m",
            "karpenter.sh/do-not-disrupt": "true",
            "unrelated": "ünïcode",
        }.items()
    ):
        volumes = [{"name": "scratch", "emptyDir": {}}, {"name": "shm", "emptyDir": {"medium": "Memory"}}]
        box.add_deployment(f"annotated-{number}", replicas=2, annotations={key: value}, volumes=volumes)
    term = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "soft"}}}
    nodes = {"matchExpressions": [{"key": "disk", "operator": "Exists"}]}
    affinity = {
        "podAntiAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": term}]},
        "nodeAffinity": {PREFERRED: [{"weight": 7, "preference": nodes}]},
    }
    box.add_deployment("soft", affinity=affinity)
    box.add_pod("huge", cpu="64")
    box.add_pod("foreign", schedulerName="another", nodeSelector={"empty": ""})
    box.add_pod("disk", volumes=[{"name": "disk", "awsElasticBlockStore": {"volumeID": "vol-1"}}])
    box.add_pod(
        "host", volumes=[{"name": "host", "hostPath": {"path": "/"}}, {"name": "s", "secret": {"secretName": "s"}}]
    )
    box.wait(lambda: len(box.pods(phase="Running")) >= 14)


def test_both_forms_give_the_same_pods(box):
    box.slow_pods("host")
    add_odd_pods(box)
    box.kube.delete("/api/v1/namespaces/default/pods/host")
    readings = []

    def agree():
        readings[:] = both_readings()
        return readings[0] == readings[1]

    try:
        box.wait(agree, timeout=10)  # a pod may change between the two reads
    finally:
        assert readings[0] == readings[1]
    assert len(readings[0]) >= 19
    by_name = {pod["name"].partition("-")[0]: pod for pod in readings[0]}
    assert by_name["soft"]["shape"]["preferred_apart"] == ("zone",)
    assert by_name["soft"]["shape"]["preferred_nodes"][0][0] == 7
    assert by_name["huge"]["running"] is False
