from copy import deepcopy
from datetime import datetime, timedelta, timezone

from ansible_collections.nodefit.autoscaler.plugins.module_utils._diagnosis import pod_spec
from tests.sandbox import faults
from tests.sandbox.autoscaler_status import status_text
from tests.unit.doctor.installs import (
    IMAGE,
    container,
    of_kind,
    problems,
    unchecked,
    with_container,
    with_flags,
    with_host_certificates,
    with_pod,
    without_resource,
)

from .clinic import STATUS, examine, expect, expect_health, path_of


def test_a_sound_install_passes_every_check_and_nothing_is_written(box, clinic):
    box.audit_kube()
    box.calls.clear()
    result = examine()
    assert (result["findings"], result["not_checked"]) == ([], [])
    assert {"RBAC", "status", "log", "AWS identity", "IAM policy", "discovery", "scaling"} <= set(result["checked"])
    (autoscaler,) = result["autoscalers"]
    assert (autoscaler["working"], [group["name"] for group in autoscaler["groups"]]) == (True, ["workers"])
    assert {call.name for call in box.writes} <= {"create subjectaccessreviews"}

    box.fault(faults.fail(403), "create subjectaccessreviews", times=None)
    box.fault(faults.fail(403, "AccessDenied"), "iam:*", times=None)
    result = examine()
    assert (result["findings"], unchecked(result)) == ([], {"RBAC", "AWS identity", "IAM policy"})
    assert not unchecked(result) & set(result["checked"])


def test_without_aws_credentials_the_other_checks_still_run(box, clinic, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with clinic.changed(without_resource("csinodes")):
        expect("rbac-missing", "watch csinodes.storage.k8s.io")
        assert unchecked(examine()) == {"discovery", "groups", "AWS identity", "IAM policy", "scaling"}


def test_faults_in_the_workload(box, clinic):
    changes = (
        with_container(image=f"{IMAGE}:v1.32.0", resources={"limits": {"memory": "200Mi", "cpu": "50m"}}),
        with_flags("--parallel-drain"),
        with_host_certificates,
        with_pod(dnsPolicy="ClusterFirst"),
    )
    box.add_pod("dns", namespace="kube-system", labels={"k8s-app": "kube-dns"})
    box.fail_pods("dns")
    with clinic.changed(*changes):
        found = problems(examine())
        assert [each["code"] for each in found["release-broken"]["consequences"]][:1] == ["flag-unknown"]
        assert found.keys() == {
            *("release-broken", "version-mismatch", "rbac-missing"),
            *("memory-too-low", "cpu-too-low", "host-certificates", "dns-policy"),
        }
        assert "volumeattachments" in found["rbac-missing"]["fix"]


def test_a_ready_pod_that_cannot_work(box, clinic):
    long_ago = datetime.now(timezone.utc) - timedelta(hours=1)
    with clinic.changed(without_resource("nodes")):
        box.wait(lambda: "forbidden" in box.kube.text(f"{path_of_pod(box)}/log"))
        for as_yaml in (True, False):
            box.kube.patch(STATUS, {"data": {"status": status_text(long_ago, [], [], as_yaml)}})
            expect("rbac-missing", "list nodes", "is forbidden", leading_to=["status-stale"])
    with clinic.changed(with_flags("--namespace=default")):
        expect("namespace-mismatch", "--namespace=kube-system")


def path_of_pod(box):
    return f"/api/v1/namespaces/kube-system/pods/{box.pods(namespace='kube-system')[0]['metadata']['name']}"


def test_pods_that_do_not_run(box, clinic):
    fatal = "F0502 10:11:12.131415 1 main.go:9] "
    cases = [
        ("OOMKilled", "", "out-of-memory", "--limits=memory=1200Mi"),
        ("ImagePullBackOff", "", "image-pull-failed", "v1.31.5"),
        ("CrashLoopBackOff", f"{fatal}lost master\n", "lease-lost", "CPU limit"),
        ("CrashLoopBackOff", f"{fatal}Failed to create AWS Manager: MissingRegion\n", "region-missing", "AWS_REGION"),
    ]
    for reason, log, code, words in cases:
        with box.fail_pods("cluster-autoscaler", reason, log):
            box.settle()
            expect(code, words, leading_to=["not-running"])
    with clinic.changed(lambda objects: of_kind(objects, "Deployment")["spec"].update(replicas=0)):
        expect("not-running", "--replicas=1")


def test_two_autoscalers_at_once(box, clinic):
    with clinic.changed(with_flags("--leader-elect=false")):
        expect("election-off", "RollingUpdate")
    rival = deepcopy(clinic.deployment)
    rival["metadata"] |= {"name": "rival", "labels": {"app.kubernetes.io/managed-by": "Helm"}}
    rival["spec"]["selector"]["matchLabels"] = rival["spec"]["template"]["metadata"]["labels"] = {"app": "rival"}
    clinic.apply([rival])
    expect("several-autoscalers", "share one Lease")
    rival["spec"]["strategy"] = {"type": "Recreate"}
    container([rival])["command"].append("--leader-elect=false")
    clinic.apply([rival])
    assert expect("several-autoscalers", "workers")["severity"] == "critical"
    box.kube.delete(path_of(rival))
    box.settle()
    clinic.await_status()
    expect_health()


def test_a_pile_of_finished_pods(box, clinic, monkeypatch):
    monkeypatch.setattr(pod_spec, "MANY_FINISHED", 2)
    for phase in ("Succeeded", "Failed"):
        box.add_pod(phase.lower(), nodeSelector={"pool": "none"})
        box.kube.patch(f"/api/v1/namespaces/default/pods/{phase.lower()}/status", {"status": {"phase": phase}})
    expect("finished-pods", "1 nodes and 3 pods, of which 2 have finished")
    box.kube.delete("/api/v1/namespaces/default/pods", fieldSelector="status.phase=Failed")
    expect_health()


def test_a_cluster_without_an_autoscaler(box):
    box.add_system_group()
    expect("not-installed")
    status = status_text(datetime.now(timezone.utc), [], [], as_yaml=True)
    box.kube.create(
        STATUS.rpartition("/")[0], {"metadata": {"name": STATUS.rpartition("/")[2]}, "data": {"status": status}}
    )
    expect("no-groups", "status")
    assert unchecked(examine()) == {"install"}


def test_the_command_and_the_playbook(box, clinic, tmp_path):
    with clinic.changed(without_resource("jobs")):
        shown = box.run(["nodefit", "doctor"])
        assert (shown.returncode, "critical rbac-missing" in shown.stdout, "workers" in shown.stdout) == (3, True, True)
        played = box.playbook("nodefit.autoscaler.doctor", doctor_fail_on="warning")
        assert (played.recap["failed"], played.recap["changed"]) == (1, 0)
        assert "list jobs.batch" in played.output
    (tmp_path / "log").write_text("lost master\n")
    played = box.playbook("nodefit.autoscaler.doctor", check=True, doctor_logs=str(tmp_path / "log"))
    assert (played.returncode, "lease-lost" in played.output) == (0, True)


def test_a_log_on_standard_input(box):
    log = "Node n1 cannot be removed: pod with local storage present: cache-0\n"
    piped = box.run(["nodefit", "doctor", "--logs", "-", "--output", "json"], input=log)
    assert (piped.returncode, piped.json()["findings"][0]["severity"]) == (0, "warning")


def test_the_image_that_really_runs_is_the_one_judged(box, clinic):
    old = [{"name": "cluster-autoscaler", "image": f"{IMAGE}:v1.20.3"}]
    box.kube.patch(path_of_pod(box), {"spec": {"containers": old}}, kind="strategic")
    assert expect("version-mismatch", "v1.20.3")["severity"] == "critical"
