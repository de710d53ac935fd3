"""Purchases that do not help, on the real scheduler. Whole days of them are in tests/unit/scaling."""

import base64
import json
import time
from pathlib import Path

import pytest

from tests.integration.faulting import SET_DESIRED, TERMINATE, called, no_waiting  # noqa: F401
from tests.integration.scaling import make_pass, shrink
from tests.sandbox import faults
from tests.sandbox.node_shape import ready_condition
from tests.sandbox.web import Reply, Server

EBS_ZONE = "topology.ebs.csi.aws.com/zone"


def passes(box, count=4, **options):
    for _ in range(count):
        box.settle()
        result = make_pass(box, **options)
    box.settle()
    return result


def after_the_time_allowed(box, **options):
    time.sleep(2)
    return passes(box, 2, max_node_provision_time="1s", **options)


def why(result):
    [pending] = result["pending"]
    return pending["reason"]


def full_group(box, desired=1, **options):
    box.add_group("workers", desired=desired, **options)
    box.add_deployment("old", replicas=desired, cpu="1200m")
    box.settle()


@pytest.fixture
def webhook(box):
    """A real mutating webhook, which raises the CPU request of every pod in kube-system to 700m."""

    def answer(request):
        patch = [{"op": "replace", "path": "/spec/containers/0/resources/requests/cpu", "value": "700m"}]
        review = json.loads(request.body)
        response = {"uid": review.pop("request")["uid"], "allowed": True, "patchType": "JSONPatch"}
        response["patch"] = base64.b64encode(json.dumps(patch).encode()).decode()
        return Reply(200, json.dumps(review | {"response": response}).encode(), {"Content-Type": "application/json"})

    server = Server(answer, box.plane.certificates)
    hook = {
        "name": "raise.example.test",
        "clientConfig": {"url": server.url, "caBundle": base64.b64encode(Path(box.ca_cert).read_bytes()).decode()},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "kube-system"}},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    path = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
    box.kube.create(path, {"metadata": {"name": "raise"}, "webhooks": [hook]})
    probe = {"metadata": {"name": "probe"}, "spec": {"containers": [{"name": "main", "image": "example.test/app:1"}]}}
    probe["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "1m"}}
    box.wait(lambda: "700m" in str(box.kube.create("/api/v1/namespaces/kube-system/pods", probe, dryRun="All")))
    yield
    box.kube.delete(f"{path}/raise")
    server.close()


@pytest.mark.usefixtures("webhook")
def test_a_webhook_that_enlarges_a_daemon_costs_one_node_before_a_larger_group_is_bought(box):
    box.add_daemonset("agent", cpu="100m")
    box.add_group("small")
    box.add_group("large", "m5.xlarge")
    # The scheduler must not get the pod onto the node ahead of the daemon, as a real node's not-ready taint ensures.
    box.add_deployment("web", cpu="1500m")
    with box.startup_taint("node.cilium.io/agent-not-ready"):
        passes(box, 1)

    assert not passes(box)["pending"]
    assert (box.sizes(), box.pending()) == ({"small": 1, "large": 1}, [])


@pytest.mark.parametrize(
    ("key", "conditions"),
    [("example.test/new", []), ("node.kubernetes.io/disk-pressure", [{"type": "DiskPressure", "status": "True"}])],
    ids=["custom", "disk pressure"],
)
def test_new_nodes_with_a_taint_that_the_old_ones_lack_stop_the_buying(box, key, conditions):
    full_group(box)
    box.startup_taint(key)
    box.edit_new_nodes(lambda node: node["status"]["conditions"].extend(conditions))
    box.add_deployment("web", cpu="1500m")

    assert key in why(passes(box))
    result = after_the_time_allowed(box)

    assert box.sizes() == {"workers": 2}
    assert key in why(result)
    assert "did not help" in result["warnings"][0]


def test_new_nodes_without_the_ebs_drivers_zone_label_stop_the_buying(box):
    full_group(box)
    term = {"matchExpressions": [{"key": EBS_ZONE, "operator": "In", "values": ["us-east-1a"]}]}
    shared = {"accessModes": ["ReadWriteOnce"], "storageClassName": "ebs"}
    volume = {"capacity": {"storage": "1Gi"}, "csi": {"driver": "ebs.csi.aws.com", "volumeHandle": "vol-1"}}
    volume["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    box.kube.create("/api/v1/persistentvolumes", {"metadata": {"name": "data"}, "spec": shared | volume})
    metadata = {"name": "data", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    claim = shared | {"volumeName": "data", "resources": {"requests": {"storage": "1Gi"}}}
    box.kube.create("/api/v1/namespaces/default/persistentvolumeclaims", {"metadata": metadata, "spec": claim})
    box.add_deployment("db", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])

    passes(box)

    assert f"its volume default/data needs a node with {EBS_ZONE}" in why(after_the_time_allowed(box))
    assert box.sizes() == {"workers": 2}


@pytest.mark.parametrize(
    ("may_name_zones", "words", "size"), [(True, "cannot launch in us-east-1c", 2), (False, "us-east-1c was next", 3)]
)
def test_a_zone_without_capacity_is_named(box, may_name_zones, words, size):
    full_group(box, desired=2, zones="abc")
    if not may_name_zones:
        box.fault(faults.fail(403, "AccessDenied"), "autoscaling:LaunchInstances", times=None)
    box.fail_zone("c")
    box.add_deployment("web", nodeSelector={"topology.kubernetes.io/zone": "us-east-1c"})
    assert words in why(passes(box))
    assert box.sizes() == {"workers": size}


def test_a_label_put_on_the_only_node_by_hand_gets_one_try(box):
    full_group(box, min=1)
    box.kube.patch(f"/api/v1/nodes/{box.instances()[0].hostname}", {"metadata": {"labels": {"team": "a"}}})
    box.add_deployment("web", cpu="1500m", nodeSelector={"team": "a"})
    result = passes(box, 5, scale_down_unneeded_time="0s", scale_down_delay_after_add="0s")
    assert "team=a" in why(result)
    assert (len(called(box, SET_DESIRED)), box.sizes()) == (1, {"workers": 1})


@pytest.mark.parametrize("is_in_user_data", [False, True])
def test_a_taint_goes_with_the_only_node_unless_the_user_data_sets_it(box, is_in_user_data):
    taint = {"key": "repair", "value": "yes", "effect": "NoSchedule"}
    box.add_group("workers", desired=1, taints=[taint] * is_in_user_data)
    box.kube.patch(f"/api/v1/nodes/{box.instances()[0].hostname}", {"spec": {"taints": [taint]}})
    shrink(box)
    box.add_deployment("web")
    passes(box, 1)
    assert box.sizes() == {"workers": 0 if is_in_user_data else 1}


def never_ready(node):
    node["status"]["conditions"] = [ready_condition(False)]
    node["spec"]["taints"].append({"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"})


@pytest.mark.parametrize("joins", [True, False])
def test_a_failed_launch_is_terminated_by_name_and_another_group_is_bought(box, joins):
    box.make_eks()
    box.add_group("broken", "c5.large")
    box.add_group("sound", "m5.large")
    box.add_deployment("web", cpu="1")
    hold = box.edit_new_nodes(never_ready) if joins else box.hold_nodes("broken")
    passes(box, 1)
    [failed] = box.instances()
    assert not passes(box, 1)["changed"]
    if joins:
        hold.release()

    result = after_the_time_allowed(box)

    assert (box.sizes(), box.pending()) == ({"broken": 0, "sound": 1}, [])
    assert [call.params["InstanceId"] for call in called(box, TERMINATE)] == [failed.id]
    assert "backed off" in result["groups"][0]["problem"]


def test_a_new_cluster_whose_only_instance_never_joins_has_it_replaced(box):
    box.hold_nodes()
    box.add_group("system", min=1, max=1, managed=True)
    [failed] = box.instances()
    time.sleep(2)

    result = make_pass(box, max_node_provision_time="1s")

    assert result["failed_launches"] == [{"instance_id": failed.id, "group": "system", "replaced": True}]
    assert [each.id != failed.id for each in box.instances()] == [True]


@pytest.mark.parametrize("evidence", ["eks", "nodes", "none"])
def test_another_clusters_empty_groups_get_no_node_or_one_try(box, evidence):
    for name in ("one", "two"):
        box.add_group(name, cluster="prod", managed=evidence == "eks")
    if evidence == "nodes":
        box.add_system_group()
    box.add_deployment("web", replicas=2, cpu="1500m")
    passes(box, 2, cluster_name="prod")

    result = after_the_time_allowed(box, cluster_name="prod")

    assert box.sizes()["one"] + box.sizes()["two"] == (2 if evidence == "none" else 0)
    assert not called(box, TERMINATE)
    assert "kubeconfig" in result["warnings"][0]
    assert result["pending"]
