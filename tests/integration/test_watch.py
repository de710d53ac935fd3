"""Runs that watch, on the real control plane."""

import json
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube import client
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.lease import Lease
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.history.files import read_history
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.connection import KubeConnection
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from tests.integration.faulting import (
    PROTECTED,
    QUICK,
    SET_DESIRED,
    assert_unharmed,
    called,
    lock_holder,
    no_waiting,  # noqa: F401
    one_to_drain,
)
from tests.integration.scaling import AT_ONCE, DEFAULTS, codes, make_pass
from tests.integration.test_usual_cluster import wants_zone_b
from tests.integration.watching import first, watching
from tests.sandbox import faults
from tests.sandbox.kube import KubeError
from tests.sandbox.web import Reply

JSON = {"Content-Type": "application/json"}
HURRIED = replace(
    QUICK,
    watch_lasts=1,
    launch_specs_last=600,
    rest=0,
    rest_after_failure=0.1,
    burst_quiet=0.05,
    burst_longest=0.5,
    scan=0.3,
)


@pytest.fixture(autouse=True)
def _hurried(monkeypatch, no_waiting):  # noqa: F811
    monkeypatch.setitem(DEFAULTS, "timings", HURRIED)


def silence(exchange):
    """A watch that stays open, and tells of nothing."""
    return Reply(200, iter(lambda: exchange.over.wait() and b"", b""), JSON)


def expiry(exchange):
    """The API server accepts a watch from too old a version, and then sends this."""
    return Reply(200, json.dumps({"type": "ERROR", "object": {"kind": "Status", "code": 410}}).encode() + b"\n", JSON)


def lag_behind(box):
    """AWS goes on describing the groups as it first did."""
    replies = []

    def first_reply(exchange):
        replies.append(exchange.perform())
        return replies[0]

    box.fault(first_reply, "autoscaling:DescribeAutoScalingGroups", times=None)


def test_a_run_lists_once_and_follows_the_load_both_ways(box):
    box.add_group("workers")
    box.audit_kube()
    with watching(box, **AT_ONCE) as passes:
        assert not next(passes)["changed"]
        box.add_deployment("web", cpu="1")
        first(passes, "nodes_bought")
        box.settle()
        assert [len(called(box, f"list {kind}")) for kind in ("pods", "nodes")] == [1, 1]
        assert len(called(box, "ec2:DescribeInstanceTypes")) == 1
        box.scale_deployment("web", 0)
        first(passes, "nodes_removed")
    assert_unharmed(box, {"workers": 0})


def test_a_reading_that_lags_behind_a_launch_buys_nothing_more(box):
    wants_zone_b(box)
    lag_behind(box)
    with box.hold_nodes(), watching(box) as passes:
        assert next(passes)["summary"]["nodes_bought"] == 1
        box.add_deployment("huge", cpu="64")
        assert not first(passes, "pods_unplaceable")["changed"]
    assert box.sizes() == {"workers": 4}


def test_a_reading_that_lags_never_lowers_a_group(box):
    box.add_group("workers")
    box.add_deployment("web", 3, cpu="1500m")
    box.settle()
    lag_behind(box)
    with box.hold_nodes(), watching(box) as passes:
        first(passes, "nodes_bought")
        box.scale_deployment("web", 4)
        first(passes, "nodes_bought")
    assert [int(call.params["DesiredCapacity"]) for call in called(box, SET_DESIRED)] == [3, 4]


def test_a_removal_waits_if_eks_cannot_say_whether_an_upgrade_has_begun(box):
    box.add_group("workers", desired=1, managed=True)
    box.add_deployment("web")
    box.settle()
    with watching(box, **AT_ONCE) as passes:
        next(passes)
        box.fault(faults.fail(500), "eks:DescribeNodegroup", times=None)
        box.scale_deployment("web", 0)
        box.settle()
        assert codes(next(passes)) == ["failed_read"]


def test_a_run_drains_no_faster_than_passes_a_minute_apart(box, monkeypatch):
    monkeypatch.setitem(DEFAULTS, "timings", replace(HURRIED, step=60))
    box.add_group("workers", desired=3)
    box.settle()
    box.add_deployment("web", 3)
    box.settle()
    with watching(box, **AT_ONCE) as passes:
        first(passes, "nodes_removed")
        assert "step_limit" in codes(next(passes))
    assert box.sizes() == {"workers": 2}


def test_an_idle_run_calls_aws_no_more_than_one_pass_does(box):
    box.add_group("workers", desired=2)
    box.add_deployment("huge", cpu="64")
    box.settle()
    make_pass(box)
    calls = []
    for options in ({}, {"watch": "2s"}):
        box.calls.clear()
        result = make_pass(box, **options)
        calls.append(Counter(call.name for call in box.aws_calls))
    assert (result["passes"], calls[1], codes(result)) == (1, calls[0], ["timer", "timer"])


def test_a_timer_that_ends_brings_a_pass(box):
    box.add_group("workers", desired=1)
    with watching(box, scale_down_unneeded_time="1s") as passes:
        assert codes(next(passes)) == ["timer"]
        first(passes, "nodes_removed")


@pytest.mark.parametrize(
    ("effect", "lists"), [(expiry, True), (faults.expire(), True), (faults.drop(), False), (faults.fail(500), False)]
)
def test_a_pod_that_comes_while_the_watch_is_broken_is_noticed(box, effect, lists):
    box.add_group("workers")
    box.audit_kube()
    with watching(box) as passes:
        next(passes)
        broken = box.fault(effect, "watch pods", times=None)
        box.wait(lambda: broken.hits)
        box.add_deployment("web", cpu="1")
        box.settle()
        box.clear_faults()
        box.wait(lambda: called(box, "watch pods")[-1] is not broken.hits[-1] and called(box, "watch pods")[-1].status)
        assert (len(called(box, "list pods")) > 1) == lists
        first(passes, "nodes_bought")


def test_a_token_that_is_rotated_in_the_kubeconfig_is_taken_up(box, monkeypatch):
    accounts, subjects = "/api/v1/namespaces/default/serviceaccounts", []
    for name in ("old", "new"):
        box.kube.create(accounts, {"metadata": {"name": name}})
        subjects.append({"kind": "ServiceAccount", "name": name, "namespace": "default"})
    admin = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"}
    bindings = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings"
    box.kube.create(bindings, {"metadata": {"name": "both"}, "roleRef": admin, "subjects": subjects})
    box.add_group("workers")
    box.audit_kube()
    box.wait(lambda: can_list_pods(box, "system:serviceaccount:default:new"))
    monkeypatch.setenv("KUBECONFIG", path := box.kubeconfig_for("default", "old"))
    with watching(box) as passes:
        next(passes)
        box.plane.write_kubeconfig(box.folder / path, box.server_url, box.token_for("default", "new"))
        refused = box.fault(faults.fail(401), "watch pods")
        box.wait(lambda: refused.hits)
        box.kube.patch(f"{bindings}/both", {"subjects": subjects[1:]})
        box.add_deployment("web", cpu="1")
        first(passes, "nodes_bought")


def can_list_pods(box, user):
    with suppress(KubeError):
        return box.kube.acting_as(user).get("/api/v1/pods")


def test_without_the_right_to_watch_a_run_still_scales_and_says_so(box):
    box.add_group("workers")
    box.add_deployment("web", cpu="1")
    box.settle()
    box.audit_kube()
    box.fault(faults.fail(403), "watch *", times=None)

    result = make_pass(box, watch="1ms")

    assert result["summary"]["nodes_bought"] == 1
    assert "Kubernetes refused a watch of /api/v1/pods (403)" in result["warnings"][0]


def test_a_pod_that_the_watch_has_missed_keeps_its_node(box):
    node = one_to_drain(box, lambda: None)
    box.fault(silence, "watch pods", times=None)
    box.fault(faults.before(lambda call: box.add_pod("late", nodeName=node, annotations=PROTECTED)), "patch nodes")

    assert codes(make_pass(box, watch="1ms", **AT_ONCE)) == ["minimum_size", "protected"]
    assert_unharmed(box, {"base": 1, "workers": 1})


def test_a_slow_drain_holds_up_neither_a_purchase_nor_the_end(box):
    one_to_drain(box)
    box.add_group("large", "m5.2xlarge")
    box.fault(faults.after(lambda call: box.add_deployment("big", cpu="6")), "create pods/eviction")
    with box.slow_pods():
        with watching(box, drain_wait="1h", **AT_ONCE) as passes:
            assert first(passes, "nodes_bought")["summary"]["nodes_draining"] == 1
        assert make_pass(box, watch="1s", drain_wait="1h")["summary"]["nodes_draining"] == 1


def test_a_run_waits_for_the_lock_and_holds_it_only_during_a_pass(box):
    box.add_group("workers")
    box.add_deployment("web", cpu="1")
    box.settle()
    lease = Lease(client.Kube(load(KubeConnection, {})), "kube-system")
    lease.acquire()
    assert make_pass(box, watch="1ms")["locked_by"] == lock_holder(box)

    threading.Timer(0.5, lease.release, [None]).start()
    with watching(box) as passes:
        assert next(passes)["summary"]["nodes_bought"] == 1
        assert "locked_by" not in make_pass(box)


def test_a_mistake_ends_the_run_at_once(box):
    box.add_group("workers")
    with pytest.raises(NodefitError, match="wrokers"):
        make_pass(box, groups=["wrokers"], watch="1h")


def test_the_playbook_watches_and_the_history_keeps_its_passes(box, tmp_path):
    box.add_group("workers")
    box.add_deployment("web", cpu="1500m")
    box.settle()

    done = box.playbook(
        "nodefit.autoscaler.scale", nodefit_cluster_name="sandbox", nodefit_watch="2s", nodefit_history_dir=tmp_path
    )

    assert (done.returncode, done.recap["changed"]) == (0, 1), done.output
    assert "1 node added." in done.stdout
    assert "workers grew from 0 to 1" in box.run(["nodefit", "history", tmp_path]).stdout
    assert all(header.steers for header, _ in read_history(str(tmp_path), []))


def test_sigterm_ends_the_command_with_all_that_it_has_done(box):
    box.add_group("workers")
    command = ["nodefit", "scale", "--cluster-name", box.cluster_name, "--watch", "10m", "-o", "json"]
    with box.spawn(command) as process:
        for number in (1, 2):
            box.add_deployment(f"web-{number}", cpu="1500m")
            box.wait(lambda: len(box.nodes()) == number)  # noqa: B023
        box.wait(lambda: "size 2" in str(box.kube.find("/api/v1/namespaces/kube-system/configmaps/nodefit-status")))
        stuck = box.fault(faults.hang(), "autoscaling:DescribeAutoScalingGroups")
        box.add_deployment("more", cpu="1500m")
        box.wait(lambda: stuck.hits)
        process.terminate()
        out, err = process.communicate(timeout=60)

    result = json.loads(out)
    assert (process.returncode, err, lock_holder(box)) == (0, "", "")
    assert (result["msg"], result["diff"]) == ("2 nodes added.", {"before": {"workers": 0}, "after": {"workers": 2}})
    assert result["changes"] == ["buy 1 node in workers: size 0 to 1", "buy 1 node in workers: size 1 to 2"]
