import re
import time

import pytest
from msgspec.structs import replace

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.client import Kube
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.state import KubeStateStore
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.scale.run import scale
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.scale import ScaleOptions
from tests.integration.pasting import paste
from tests.sandbox import faults
from tests.sandbox.kube import timestamp
from tests.unit.doctor.installs import unchecked

from .clinic import TEMPLATE, examine, expect, expect_health

LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/nodefit"
BATCH = "/apis/batch/v1/namespaces/kube-system"


def make_pass(**options):
    return scale(load(ScaleOptions, {"cluster_name": "sandbox", **options}), False)


def let_an_hour_go_by(box, name="nodefit"):
    store = KubeStateStore(Kube(load(ScaleOptions, {})), "kube-system", name)
    store.lock()
    state = store.read()
    store.write(replace(state, last_pass=state.last_pass - 3600))
    store.unlock(None)
    path = f"/api/v1/namespaces/kube-system/configmaps/{name}-status"
    status = re.sub(r"(?m)^time: \d+", "time: 2020", box.kube.get(path)["data"]["status"])
    box.kube.patch(path, {"data": {"status": status}})


def test_passes_that_stop_or_fail(box, monkeypatch):
    box.add_group("workers", min=1)
    make_pass()
    result = examine()
    assert (result["findings"], result["not_checked"], result["autoscalers"][0]["working"]) == ([], [], True)
    let_an_hour_go_by(box)
    expect("passes-stopped", "1h")
    box.fault(faults.fail(403, "AccessDenied"), "autoscaling:DescribeAutoScalingGroups")
    with pytest.raises(NodefitError):
        make_pass()
    refused = "AWS refused autoscaling:DescribeAutoScalingGroups"
    fix = expect("passes-failing", refused)["fix"]
    box.fault(faults.fail(403, "AccessDenied"), "autoscaling:DescribeAutoScalingGroups")
    assert refused in paste(box, fix, "nodefit scale --dry-run", status=1)
    make_pass()
    expect_health()
    box.kube.create("/api/v1/namespaces/kube-system/configmaps", {"metadata": {"name": "nodefit-pause"}})
    make_pass()
    expect("passes-paused", "nodefit-pause")

    report = paste(box, f"`nodefit doctor --kubeconfig {box.kubeconfig}`", "nodefit doctor")
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("KUBECONFIG", "/nonexistent")
        assert "the pause has ended" in paste(box, " ".join(report.split()), "nodefit resume")


def test_a_shadow_that_fails_or_stops_before_real_passes_take_over(box):
    def evidence():
        return [each["evidence"][0] for each in examine()["findings"] if each["code"] == "shadow-not-recording"]

    box.add_group("workers", min=1)
    box.fault(faults.fail(403, "AccessDenied"), "autoscaling:DescribeAutoScalingGroups")
    with pytest.raises(NodefitError) as failure:
        make_pass(shadow=True)
    assert failure.value.as_result()["shadow"] and "AWS refused" in evidence()[0]
    make_pass(shadow=True)
    assert not evidence()
    let_an_hour_go_by(box, "nodefit-shadow")
    assert "1h" in evidence()[0]
    make_pass()
    expect_health()


def test_a_cron_job_that_fails_or_is_suspended(box):
    box.add_group("workers", min=1)
    container = {"name": "pass", "image": "registry.test/nodefit:1", "args": ["scale"]}
    job = {"template": {"spec": {"restartPolicy": "Never", "containers": [container]}}}
    spec = {"schedule": "* * * * *", "jobTemplate": {"spec": job}, "suspend": True}
    cron_job = box.kube.create(f"{BATCH}/cronjobs", {"metadata": {"name": "scale"}, "spec": spec})
    paste(box, expect("passes-stopped")["fix"], "kubectl -n patch cronjob scale")
    expect_health()

    owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "scale", "uid": cron_job["metadata"]["uid"]}
    box.kube.create(f"{BATCH}/jobs", {"metadata": {"name": "scale-1", "ownerReferences": [owner]}, "spec": job})
    conditions = [{"type": kind, "status": "True", "message": "backoff limit"} for kind in ("FailureTarget", "Failed")]
    box.kube.patch(f"{BATCH}/jobs/scale-1/status", {"status": {"startTime": timestamp(), "conditions": conditions}})
    box.add_pod("scale-1-x", namespace="kube-system", labels={"job-name": "scale-1"})
    box.add_log("scale-1-", "nodefit: Cannot reach AWS\n")
    box.settle()
    expect("passes-failing", "scale-1", "Cannot reach AWS")
    box.kube.delete(f"{BATCH}/cronjobs/scale")


def test_passes_beside_a_cluster_autoscaler(box, clinic):
    with pytest.raises(NodefitError):
        make_pass()
    expect("several-autoscalers", "nodefit scale", "workers")
    box.kube.delete("/api/v1/namespaces/kube-system/configmaps/nodefit-status")
    expect_health()


def test_a_schedule_is_judged_by_its_own_options(box):
    box.add_group("workers", min=1)
    box.add_deployment("web", replicas=2, cpu="1500m")
    box.settle()
    make_pass(max_nodes_total=1)
    expect("cluster-at-limit", "workers", leading_to=["pods-waiting"])

    path = "/api/v1/namespaces/kube-system/configmaps/nodefit-status"
    box.kube.patch(path, {"data": {"status": "outcome: succeeded"}})  # as an older release wrote it
    result = examine()
    assert (result["findings"], unchecked(result)) == ([], {"schedule's options"})


def test_a_scale_up_that_did_not_help_is_reported(box):
    box.add_group("workers", min=1)
    box.add_group("gpu", tags={f"{TEMPLATE}label/pool": "gpu"})
    box.add_deployment("fit", nodeSelector={"pool": "gpu"})
    for _ in range(3):
        box.settle()
        make_pass(max_node_provision_time="2s")
        time.sleep(1)
    expect("scale-up-ineffective", "gpu", leading_to=["pod-pending"])


def test_instances_that_never_joined_are_reported_after_their_termination(box):
    box.add_group("workers", min=1, max=2)
    box.add_deployment("web", replicas=2, cpu="1500m")
    box.settle()
    box.hold_nodes("workers")
    make_pass()
    box.settle()
    time.sleep(2)
    [failed] = make_pass(max_node_provision_time="1s")["failed_launches"]
    box.settle()
    assert failed["instance_id"] not in [each.id for each in box.instances("workers")]
    expect("instances-unregistered", "workers", leading_to=["group-backoff"])
