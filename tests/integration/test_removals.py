"""A removal loses nothing: no Job's work, no last replica, no connection and no volume."""

import time

import pytest
from msgspec.structs import replace

from tests.integration.faulting import (
    EVICT,
    TERMINATE,
    assert_unharmed,
    attempt,
    called,
    edit_state,
    lock_holder,
    no_waiting,  # noqa: F401
    one_to_drain,
)
from tests.integration.scaling import AT_ONCE, make_pass, our_taints, shrink
from tests.sandbox import faults
from tests.sandbox.kube import pod_path
from tests.sandbox.workloads import pod_template

KEPT, REMOVED = {"base": 1, "workers": 1}, {"base": 1, "workers": 0}
EXCLUDED = "node.kubernetes.io/exclude-from-external-load-balancers"
AT_ONCE_FLAGS = ["--scale-down-unneeded-time", "0s", "--scale-down-delay-after-add", "0s"]


def entry(result, node):
    return next(each for each in result["nodes"] if each["name"] == node)


def labels(box, node):
    return box.kube.get(f"/api/v1/nodes/{node}")["metadata"]["labels"]


def add_job(box, name="report", **pod_spec):
    template = pod_template(name, "100m", "128Mi", restartPolicy="Never", **pod_spec)
    box.kube.create(
        "/apis/batch/v1/namespaces/default/jobs", {"metadata": {"name": name}, "spec": {"template": template}}
    )
    box.wait(lambda: box.pods(name, phase="Running"))


def add_service(box, kind="LoadBalancer", **spec):
    body = {"metadata": {"name": "web"}, "spec": {"type": kind, "ports": [{"port": 80}], **spec}}
    box.kube.create("/api/v1/namespaces/default/services", body)


def test_a_job_keeps_its_node_until_it_finishes_and_new_work_goes_elsewhere(box):
    node = one_to_drain(box, lambda: add_job(box))
    box.add_deployment(
        "filler", cpu="1500m", nodeSelector={"kubernetes.io/hostname": box.instances("base")[0].hostname}
    )
    box.settle()

    assert entry(shrink(box), node)["code"] == "unfinished_job"
    assert our_taints(box) == {node: "PreferNoSchedule"}
    add_job(box, "next")
    assert not box.pods("next", node=node)

    box.kube.patch(f"{pod_path(box.pods('report')[0])}/status", {"status": {"phase": "Succeeded"}})
    shrink(box)
    assert not called(box, EVICT)
    assert_unharmed(box, REMOVED)


def test_a_job_that_is_safe_to_evict_moves(box):
    one_to_drain(box, lambda: add_job(box, annotations={"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}))
    shrink(box)
    assert box.sizes() == REMOVED


@pytest.mark.parametrize("kind", ["add_deployment", "add_statefulset"])
def test_one_replica_stays_until_the_replacement_of_the_other_is_ready(box, kind):
    node = one_to_drain(box, lambda: getattr(box, kind)("web", replicas=2))
    old = {pod["metadata"]["uid"] for pod in box.pods("web")}

    with box.fail_pods(lambda pod: pod["metadata"]["uid"] not in old):
        for _ in range(2):
            assert "only ready replica" in entry(shrink(box, drain_wait="1s"), node)["reason"]
        assert len(called(box, EVICT)) == 1
        assert entry(shrink(box, max_pod_eviction_time="0s"), node)["action"] == "reopen"
        assert entry(shrink(box, scale_down_delay_after_failure="0s"), node)["code"] == "last_ready_replica"
    box.settle()
    shrink(box)
    assert_unharmed(box, REMOVED)


def test_two_nodes_that_go_together_do_not_take_both_replicas(box):
    box.add_group("workers", desired=2)
    box.add_deployment("web", replicas=2, cpu="1")
    box.settle()
    box.add_group("base", "m5.xlarge", min=1)
    old = {pod["metadata"]["uid"] for pod in box.pods("web")}
    box.fail_pods(lambda pod: pod["metadata"]["uid"] not in old)

    assert shrink(box, scale_down_step_percentage=1, drain_wait="1s")["summary"]["pods_evicted"] == 1


def test_a_pod_whose_template_names_its_node_is_never_evicted(box):
    node = one_to_drain(box, lambda: box.add_deployment("web", nodeName=box.instances()[0].hostname))
    assert entry(shrink(box), node)["code"] == "pinned"
    assert not called(box, EVICT)


@pytest.mark.parametrize("policy", ["Cluster", "Local"])
def test_load_balancers_get_time_to_drop_a_node(box, policy):
    node = one_to_drain(box)
    add_service(box, externalTrafficPolicy=policy)
    while_serving = []
    box.fault(faults.before(lambda call: while_serving.append(EXCLUDED in labels(box, node))), EVICT)

    assert "load balancers" in entry(shrink(box, drain_wait="3s"), node)["reason"]
    assert (while_serving, EXCLUDED in labels(box, node)) == ([policy == "Cluster"], True)
    assert not called(box, TERMINATE)
    shrink(box, load_balancer_wait="2s")
    assert_unharmed(box, REMOVED)


def test_a_service_that_no_load_balancer_reaches_through_nodes_causes_no_wait(box):
    one_to_drain(box)
    add_service(box, "ClusterIP")
    shrink(box)
    assert_unharmed(box, REMOVED)


@pytest.mark.parametrize("theirs", [None, "true"])
def test_a_reopened_node_loses_our_label_and_keeps_anothers(box, theirs):
    node = one_to_drain(box)
    add_service(box)
    box.kube.patch(f"/api/v1/nodes/{node}", {"metadata": {"labels": {EXCLUDED: theirs}}})
    shrink(box, drain_wait="0s")
    assert labels(box, node)[EXCLUDED] == (theirs or "nodefit")
    assert entry(make_pass(box, scale_down_enabled=False), node)["action"] == "reopen"
    assert labels(box, node).get(EXCLUDED) == theirs


@pytest.mark.parametrize("ending", ["detached", "overdue"])
@pytest.mark.parametrize("shown_by", ["attachment", "node"])
def test_volumes_get_a_bounded_time_to_detach(box, shown_by, ending):
    node, attachments = one_to_drain(box, lambda: None), "/apis/storage.k8s.io/v1/volumeattachments"
    status = f"/api/v1/nodes/{node}/status"
    if shown_by == "node":
        box.kube.patch(status, {"status": {"volumesAttached": [{"name": "vol-1", "devicePath": ""}]}})
    else:
        spec = {"attacher": "ebs.csi.aws.com", "nodeName": node, "source": {"persistentVolumeName": "data"}}
        box.kube.create(attachments, {"metadata": {"name": "data"}, "spec": spec})

    assert "volumes are detaching" in entry(shrink(box, drain_wait="0s"), node)["reason"]
    if ending == "detached":
        box.kube.patch(status, {"status": {"volumesAttached": None}})
        box.kube.find(f"{attachments}/data") and box.kube.delete(f"{attachments}/data")
    shrink(box, volume_detach_wait="1s" if ending == "overdue" else "1h")
    assert_unharmed(box, REMOVED)


def test_a_long_grace_period_holds_up_no_other_node(box):
    box.add_group("workers", desired=3)
    box.add_deployment("slow", cpu="1", terminationGracePeriodSeconds=3600)
    box.add_deployment("web", replicas=2, cpu="1")
    box.settle()
    slow = box.pods("slow")[0]["spec"]["nodeName"]
    box.slow_pods("slow")
    box.kube.delete(pod_path(box.pods("slow")[0]))
    box.add_group("base", "m5.2xlarge", min=1)

    for _ in range(4):
        box.settle()
        shrink(box, drain_wait="1s")

    assert [each.hostname for each in box.instances("workers")] == [slow]
    assert not box.casualties


@pytest.mark.parametrize("flags", [["--dry-run"], []])
def test_the_table_names_the_evicted_pods(box, flags):
    one_to_drain(box)
    pods = [f"default/{pod['metadata']['name']}" for pod in box.pods("web")]
    table = box.run(["nodefit", "scale", "--cluster-name", box.cluster_name, *AT_ONCE_FLAGS, *flags]).stdout
    assert [pod in table for pod in pods] == [True, True]


def test_a_wait_of_zero_is_over_even_if_the_last_pass_seems_to_lie_ahead(box):
    node = one_to_drain(box, lambda: add_service(box))
    assert shrink(box, drain_wait="0s")["summary"]["nodes_draining"] == 1
    edit_state(lambda state, now: {"removals": {node: replace(state.removals[node], excluded=now + 30)}})

    assert make_pass(box, drain_wait="0s", load_balancer_wait="0s")["summary"]["nodes_removed"] == 1


def test_two_schedules_in_one_namespace_keep_their_own_timers_and_drains(box):
    for name in ("a", "b"):
        box.add_group(name, desired=1)
    add_service(box)

    def one_pass(name, **options):
        return make_pass(box, groups=[name], scale_down_unneeded_time="2s", drain_wait="0s", **options)

    one_pass("a"), one_pass("b")
    time.sleep(3)
    one_pass("a"), one_pass("b"), one_pass("a")
    assert list(our_taints(box).values()) == ["NoSchedule"] * 2
    one_pass("a", load_balancer_wait="0s"), one_pass("b", load_balancer_wait="0s")
    assert box.sizes() == {"a": 0, "b": 0}


def test_two_schedules_do_not_both_buy_for_one_pod(box):
    for name in ("a", "b"):
        box.add_group(name)
    box.add_deployment("web")
    box.settle()
    box.hold_nodes()
    make_pass(box, groups=["a"])
    assert make_pass(box, groups=["b"])["expected"][0]["workload"] == "default/Deployment/web"
    assert box.sizes() == {"a": 1, "b": 0}


@pytest.mark.parametrize("slow", ["list pods", "list nodes", "autoscaling:Describe*", EVICT])
def test_a_server_that_answers_without_end_keeps_neither_the_pass_nor_its_lock(box, slow):
    one_to_drain(box)
    box.fault(faults.trickle(), slow, times=None)
    limits = ["--max-pass-time", "4s", "--drain-wait", "0s"]

    process = box.spawn(["nodefit", "scale", "--cluster-name", box.cluster_name, *AT_ONCE_FLAGS, *limits])
    errors = process.communicate(timeout=60)[1]

    assert (process.returncode, lock_holder(box)) == (1, "")
    assert "did not end within 4s" in errors
    assert "Traceback" not in errors
    box.clear_faults()
    assert not attempt(box, **AT_ONCE).get("failed")
    assert_unharmed(box, REMOVED)
