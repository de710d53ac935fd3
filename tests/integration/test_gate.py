"""The gate on the real control plane and the real botocore, with the times that users get."""

import contextlib
import signal

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._aws import capacity
from ansible_collections.nodefit.autoscaler.plugins.module_utils._aws.client import Aws
from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NotSent
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.connection import AwsConnection
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.timings import Timings
from tests.integration.faulting import EVICT, NO_WAIT, SET_DESIRED, TERMINATE, called, one_to_drain, outwait_lock
from tests.integration.scaling import codes, make_pass, our_taints, shrink
from tests.sandbox import faults
from tests.sandbox.kube import KubeError
from tests.sandbox.workloads import pod_template

ZONE = "topology.kubernetes.io/zone"


def sizes_written(box):
    return [call.params["DesiredCapacity"] for call in called(box, SET_DESIRED)]


def add_priority(box, value):
    name = f"priority{value}"
    box.kube.create("/apis/scheduling.k8s.io/v1/priorityclasses", {"metadata": {"name": name}, "value": value})

    def is_admitted():
        pod = {
            "metadata": {"name": "probe"},
            "spec": pod_template("probe", "1m", "1Mi", priorityClassName=name)["spec"],
        }
        with contextlib.suppress(KubeError):
            return box.kube.create("/api/v1/namespaces/default/pods?dryRun=All", pod)

    box.wait(is_admitted, 10, "admission to know the class")
    return name


def add_job(box, name, cpu, **pod_spec):
    template = pod_template(name, cpu, "128Mi", restartPolicy="Never", **pod_spec)
    box.kube.create(
        "/apis/batch/v1/namespaces/default/jobs", {"metadata": {"name": name}, "spec": {"template": template}}
    )


def uids(box, app):
    return {pod["metadata"]["uid"] for pod in box.pods(app) if "deletionTimestamp" not in pod["metadata"]}


def add_pool(box, name, zone="a", **settings):
    box.add_group(name, desired=1, zones=zone, labels={"pool": name}, **settings)


def add_running_job(box, **pod_spec):
    add_job(box, "batch", cpu="1500m", **pod_spec)
    box.settle()
    return uids(box, "batch")


def test_no_pass_buys_twice_or_lowers_a_group_while_reads_lag(box):
    box.add_group("workers", desired=1)
    box.add_deployment("web", 5, cpu="1500m")
    box.settle()
    box.hold_nodes()
    box.set_delays(read_lag=60)
    for replicas in (5, 5, 2, 6):
        box.scale_deployment("web", replicas)
        box.settle(reads=False)
        make_pass(box)
    assert sizes_written(box) == [5, 6]


def test_ten_nodes_go_and_one_pod_comes_while_reads_lag(box):
    box.add_group("workers", desired=12, max=20)
    box.add_deployment("web", 2, cpu="1500m")
    box.settle()
    box.set_delays(read_lag=60)
    assert shrink(box)["summary"]["nodes_removed"] == 10
    box.scale_deployment("web", 3)
    box.settle(reads=False)
    assert shrink(box)["changes"] == ["buy 1 node in workers: size 2 to 3"] and box.sizes() == {"workers": 3}


def test_a_run_that_was_stopped_in_a_throttled_write_sends_nothing_more(box):
    box.add_group("workers", desired=1)
    box.add_deployment("web", 2, cpu="1500m")
    box.settle()
    stop = box.fault(faults.before(lambda call: stopped.send_signal(signal.SIGSTOP), faults.throttle()), SET_DESIRED)
    with box.spawn(["nodefit", "scale", "--cluster-name", box.cluster_name]) as stopped:
        try:
            box.wait(lambda: stop.hits and stop.hits[0].status)
            outwait_lock(box)
            box.scale_deployment("web", 6)
            box.settle()
            make_pass(box, timings=Timings(arrives_within=NO_WAIT))
            box.settle()
            written = sizes_written(box)
        finally:
            stopped.send_signal(signal.SIGCONT)
        assert "lost its lock" in stopped.communicate()[1]
    assert sizes_written(box) == written and box.sizes() == {"workers": 6} and not box.casualties


def test_botocore_sends_nothing_that_the_last_check_holds_back(box):
    def refuse():
        raise NotSent("Too late.")

    box.add_group("workers")
    aws = Aws(load(AwsConnection, {}), box.region)
    with pytest.raises(NotSent):
        capacity.set_desired(aws, "workers", 1, refuse)
    capacity.set_desired(aws, "workers", 2, lambda: None)
    assert sizes_written(box) == [2]


def test_a_job_of_low_priority_holds_its_room(box):
    box.add_group("workers", desired=2)
    add_job(box, "batch", cpu="1500m", priorityClassName=add_priority(box, -100))
    box.settle()
    box.add_deployment("web", cpu="1500m")
    box.settle()
    assert codes(shrink(box)) == ["needed", "unfinished_job"] and not called(box, EVICT)


def test_a_job_that_starts_during_a_drain_is_not_preempted(box):
    priority = add_priority(box, 1000)
    one_to_drain(box, lambda: box.add_statefulset("db", 2, cpu="800m", priorityClassName=priority))
    box.fault(faults.after(lambda call: (add_job(box, "batch", cpu="800m"), box.settle())), EVICT)
    assert shrink(box, drain_wait="2s")["summary"]["pods_evicted"] == 1
    box.settle()
    assert [pod["status"]["phase"] for pod in box.pods("batch")] == ["Running"] and not box.pending()


def test_a_stateful_set_loses_one_member_at_a_time(box):
    one_to_drain(box, lambda: box.add_statefulset("db", 3))
    old = {pod["metadata"]["uid"] for pod in box.pods("db")}
    with box.fail_pods(lambda pod: pod["metadata"]["uid"] not in old):
        assert shrink(box, drain_wait="2s")["summary"]["pods_evicted"] == 1
    box.settle()
    assert shrink(box)["summary"]["nodes_removed"] == 1 and not box.casualties


def test_single_passes_share_the_step_limit(box):
    box.add_group("workers", desired=4)
    box.add_deployment("web", 4)
    box.settle()
    for _ in range(3):
        result = shrink(box)
        box.settle()
    assert box.sizes() == {"workers": 3} and "step_limit" in codes(result)


def test_a_pause_stops_a_drain(box):
    one_to_drain(box, lambda: box.add_statefulset("db", 3))
    pause = {"metadata": {"name": "nodefit-pause"}}
    box.fault(faults.after(lambda call: box.kube.create("/api/v1/namespaces/kube-system/configmaps", pause)), EVICT)
    result = shrink(box)
    assert result["paused"] and result["summary"]["pods_evicted"] == 1
    assert not called(box, TERMINATE) and not our_taints(box)


def test_a_pod_that_the_taint_manager_has_deleted_still_keeps_its_data(box):
    tolerations = [{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "tolerationSeconds": 0}]
    tolerations[0]["effect"] = "NoExecute"
    volumes = [{"name": "data", "hostPath": {"path": "/data"}}]
    node = one_to_drain(box, lambda: box.add_deployment("db", volumes=volumes, tolerations=tolerations))
    box.stop_kubelet(node)
    box.settle()
    assert all("deletionTimestamp" in pod["metadata"] for pod in box.pods("db", node=node))
    assert "local_storage" in codes(shrink(box, scale_down_unready_time="0s")) and not called(box, TERMINATE)


def test_a_zonal_shift_keeps_every_node_and_gets_no_new_one(box):
    box.add_group("workers", desired=3, zones="abc")
    box.aws("autoscaling").suspend_processes(AutoScalingGroupName="workers", ScalingProcesses=["AZRebalance"])
    [shifted] = (node["metadata"]["name"] for node in box.nodes() if node["metadata"]["labels"][ZONE].endswith("a"))
    taint = {"key": "eks-arc-zonal-shift/impaired-zone", "effect": "NoSchedule"}
    box.kube.patch(f"/api/v1/nodes/{shifted}", {"spec": {"unschedulable": True, "taints": [taint]}})
    assert codes(shrink(box)) == ["zonal_shift"] * 3
    box.add_deployment("web", 6, cpu="1500m")
    box.settle()
    make_pass(box)
    box.settle()
    assert sorted(each.zone[-1] for each in box.instances()) == list("abbbccc") and not box.pending()


def test_a_node_stays_while_the_scheduler_waits_for_a_volume_on_it(box):
    box.add_group("workers", desired=1)
    storage_class = {"provisioner": "ebs.csi.aws.com", "volumeBindingMode": "WaitForFirstConsumer"}
    box.kube.create("/apis/storage.k8s.io/v1/storageclasses", {"metadata": {"name": "slow"}} | storage_class)
    spec = {"storageClassName": "slow", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claims = "/api/v1/namespaces/default/persistentvolumeclaims"
    box.kube.create(claims, {"metadata": {"name": "data"}, "spec": spec})
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    box.add_pod("db", volumes=volumes, priorityClassName=add_priority(box, -100))
    box.wait(lambda: box.kube.get(f"{claims}/data")["metadata"].get("annotations"))
    assert codes(shrink(box)) == ["binding"]
    box.kube.delete("/api/v1/namespaces/default/pods/db")


def test_a_replacement_that_its_terminating_predecessor_repels_preempts_no_job(box):
    add_pool(box, "workers")
    term = {"topologyKey": ZONE, "labelSelector": {"matchLabels": {"app": "web"}}}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    box.add_deployment("web", cpu="1500m", affinity=affinity, priorityClassName=add_priority(box, 1000))
    box.settle()
    add_pool(box, "jobs", "b")
    job = add_running_job(box)
    add_pool(box, "base", min=1)
    with box.slow_pods("web", 5):
        assert not shrink(box)["changed"]
    box.settle()
    assert uids(box, "batch") == job


def test_room_that_a_budgeted_placeholder_holds_is_not_free(box):
    add_pool(box, "workers")
    box.add_deployment("web", cpu="1500m", priorityClassName=add_priority(box, 1000))
    box.settle()
    add_pool(box, "jobs")
    job = add_running_job(box)
    add_pool(box, "base", min=1)
    box.add_deployment("cheap", cpu="1500m", priorityClassName=add_priority(box, -100))
    box.add_pdb("cheap", minAvailable=1)
    box.settle()
    assert not shrink(box)["changed"]
    box.settle()
    assert uids(box, "batch") == job


def test_a_member_is_planned_with_the_node_selector_of_its_template(box):
    add_pool(box, "workers")
    box.add_statefulset("db", cpu="1500m", priorityClassName=add_priority(box, 1000))
    box.settle()
    add_pool(box, "jobs")
    job = add_running_job(box)
    add_pool(box, "base", min=1)
    spec = {"updateStrategy": {"type": "OnDelete", "rollingUpdate": None}}
    spec["template"] = {"spec": {"nodeSelector": {"pool": "jobs"}}}
    box.kube.patch("/apis/apps/v1/namespaces/default/statefulsets/db", {"spec": spec})
    box.settle()
    assert not shrink(box)["changed"]
    box.settle()
    assert uids(box, "batch") == job and not box.pending()
