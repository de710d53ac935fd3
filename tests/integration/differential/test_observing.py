"""What a pass makes of nominations, preemption, typos and attach limits on a real control plane."""

import pytest

from tests.integration.differential.specs import REQUIRED
from tests.integration.scaling import make_pass
from tests.sandbox.kube import pod_path


def add_priority(box, name, value):
    box.kube.create("/apis/scheduling.k8s.io/v1/priorityclasses", {"metadata": {"name": name}, "value": value})


def bought(box):
    [group] = make_pass(box, check=True, prices={"workers": 1})["groups"]
    return group["after"] - group["before"]


def test_a_nominated_pod_gets_a_node_only_if_its_own_has_gone(box):
    box.add_group("workers", desired=1)
    box.add_pod("old", "1500m")
    box.settle()
    status = f"{pod_path(box.add_pod('new', '1500m', schedulerName='nobody'))}/status"
    box.kube.patch(status, {"status": {"nominatedNodeName": box.nodes()[0]["metadata"]["name"]}})
    assert bought(box) == 0
    box.kube.patch(status, {"status": {"nominatedNodeName": "gone"}})
    assert bought(box) == 1


def test_no_node_is_bought_where_the_scheduler_preempts_an_expendable_pod(box):
    add_priority(box, "expendable", -11)
    box.add_group("workers", desired=1)
    box.add_deployment("filler", cpu="1500m", priorityClassName="expendable")
    box.settle()
    with box.slow_pods("filler"):
        box.add_pod("new", "1500m")
        box.wait(lambda: box.pods("new")[0]["status"].get("nominatedNodeName"))
        assert bought(box) == 0
    box.wait(lambda: box.pods("new", phase="Running"))
    box.settle()
    assert bought(box) == 0


def test_no_node_is_bought_for_a_term_that_the_scheduler_cannot_parse(box):
    if box.plane.minor >= 33:
        pytest.skip("the API server refuses such a pod")
    box.add_group("workers", desired=1, labels={"pool": "blue"})
    box.add_pod("old", "1500m")
    term = {"matchExpressions": [{"key": "pool", "operator": "In", "values": ["blue", "red, green"]}]}
    affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}
    box.settle()
    box.add_pod("small", affinity=affinity)
    box.add_pod("large", "1500m", affinity=affinity)
    box.settle()
    assert len(box.pending()) == 2
    assert bought(box) == 0


def test_attach_limits_are_remembered_before_any_pod_has_a_volume(box):
    box.add_group("workers", desired=1)
    name = box.nodes()[0]["metadata"]["name"]
    drivers = [{"name": "disks.example.test", "nodeID": name, "allocatable": {"count": 1}}]
    box.kube.create("/apis/storage.k8s.io/v1/csinodes", {"metadata": {"name": name}, "spec": {"drivers": drivers}})
    make_pass(box, prices={"workers": 1})
    box.resize("workers", 0)
    storage_class = {"provisioner": "disks.example.test", "volumeBindingMode": "WaitForFirstConsumer"}
    box.kube.create("/apis/storage.k8s.io/v1/storageclasses", {"metadata": {"name": "disks"}} | storage_class)
    spec = {"storageClassName": "disks", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1G"}}}
    for app in ("one", "two"):
        box.kube.create("/api/v1/namespaces/default/persistentvolumeclaims", {"metadata": {"name": app}, "spec": spec})
        box.add_pod(app, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": app}}])
    box.settle()
    assert bought(box) == 2
