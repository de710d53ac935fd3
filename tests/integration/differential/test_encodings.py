"""Pods are read in the API server's binary form, by a table of field numbers. Its JSON is the reference."""

import msgspec

from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube import protobuf
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.client import Kube
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.pods import PodReader, WirePod
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.connection import KubeConnection
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load

PREFIX = "cluster-autoscaler.kubernetes.io/"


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
    assert len(readings[0]) >= 18


def json_names(kind):
    for field in getattr(kind, "fields", ()):
        yield field.encode_name
        yield from json_names(field.type)
    for inner in (*getattr(kind, "types", ()), *filter(None, [getattr(kind, "item_type", None)])):
        yield from json_names(inner)


def test_every_field_that_is_read_has_a_number():
    read = {name for name in json_names(msgspec.inspect.type_info(WirePod)) if "/" not in name}
    numbered = {text.partition("=")[0] for fields in protobuf._MESSAGES.values() for text in fields.split()}
    assert len(read) > 60
    assert read <= numbered
