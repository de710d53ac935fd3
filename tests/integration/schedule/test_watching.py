"""The pause, the timetable, the status, the metrics and the loop, on a real cluster."""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest
import urllib3
import yaml
from prometheus_client.parser import text_string_to_metric_families

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.client import Kube
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.lease import Lease
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.connection import KubeConnection
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._cli.main import main
from tests.integration.scaling import make_pass, our_taints, shrink
from tests.sandbox import faults

CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps"
LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/nodefit"
ALL_BUT_A_LEAP_MINUTE = {"start": "* * * * *", "end": "0 0 29 2 *"}


def status(box):
    return yaml.safe_load(box.kube.get(f"{CONFIG_MAPS}/nodefit-status")["data"]["status"])


def holder(box):
    return box.kube.get(LEASE)["spec"].get("holderIdentity", "")


def figures(text):
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {(sample.name, *sample.labels.values()): sample.value for sample in samples}


def pause(box, **data):
    if box.kube.find(f"{CONFIG_MAPS}/nodefit-pause"):
        box.kube.delete(f"{CONFIG_MAPS}/nodefit-pause")
    box.kube.create(CONFIG_MAPS, {"metadata": {"name": "nodefit-pause"}, "data": data})


def two_half_empty_nodes(box):
    box.add_group("workers", desired=2)
    box.add_deployment("web", replicas=2, cpu="500m")
    box.settle()


@contextmanager
def looping(box, *flags):
    with box.spawn(["nodefit", "scale", "--cluster-name", box.cluster_name, "--interval", "0.2", *flags]) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_pause_switch_reopens_a_draining_node_and_buys_nothing(box):
    two_half_empty_nodes(box)
    with box.slow_pods():
        shrink(box, drain_wait="0s")
        assert "NoSchedule" in our_taints(box).values()
        box.add_deployment("big", replicas=3, cpu="1800m")
        pause(box, duration="1h", reason="upgrade")
        result = shrink(box)

    assert "nodefit-pause (upgrade)" in result["paused"]
    assert (box.sizes(), our_taints(box), status(box)["outcome"]) == ({"workers": 2}, {}, "paused")
    box.settle()
    pause(box, untill="2001-01-01T00:00Z")
    assert "Did you mean until?" in make_pass(box, check=True)["paused"]
    pause(box, until="2001-01-01T00:00Z")
    assert make_pass(box)["summary"]["nodes_bought"]


def test_a_window_takes_a_group_below_its_usual_minimum_and_to_zero(box):
    box.add_group("workers", desired=1)
    box.add_deployment("leftover")
    box.settle()
    night = {"name": "*", "min_size": 0, "max_size": 0, "force_max_size": True}
    options = {
        "group_options": [{"name": "*", "min_size": 1}],
        "timetable": [ALL_BUT_A_LEAP_MINUTE | {"group_options": [night]}],
    }

    make_pass(box, **options)
    box.settle()

    assert not make_pass(box, **options)["changed"]
    assert box.sizes() == {"workers": 0}
    assert not box.casualties


def test_the_status_and_the_metrics_tell_of_success_and_of_failure(box, tmp_path):
    box.add_group("workers")
    box.add_deployment("web", cpu="1")
    box.add_deployment("huge", cpu="64")
    box.settle()
    file = tmp_path / "nodefit.prom"
    make_pass(box, check=True, metrics_file=str(file))
    assert not file.exists()

    make_pass(box, metrics_file=str(file))
    assert status(box)["groups"] == {"workers": "size 1 (0 to 10)"}
    assert "huge" in status(box)["why_pods_wait"][0]
    shown = figures(file.read_text())
    assert shown["nodefit_group_size", "sandbox", "workers"] == shown["nodefit_pods_unplaceable", "sandbox"] == 1
    assert shown["nodefit_last_pass_success", "sandbox"] == 1
    if shutil.which("promtool"):
        subprocess.run(["promtool", "check", "metrics"], input=file.read_bytes(), check=True)

    with pytest.raises(NodefitError):
        make_pass(box, groups=["wrokers"], metrics_file=str(file))
    assert status(box)["outcome"] == "failed"
    assert "wrokers" in status(box)["message"]
    assert figures(file.read_text())["nodefit_last_pass_success", "sandbox"] == 0
    assert list(tmp_path.iterdir()) == [file]
    counters = ("passes", "failed_passes", "launches", "pod_wait_seconds")
    *counts, waited = (figures(file.read_text())[f"nodefit_{name}_total", "sandbox"] for name in counters)
    assert counts == [2, 1, 1] and waited > 0


def test_a_failed_pass_prints_what_it_had_done_and_a_held_lock_is_no_failure(box, capsys):
    for name in ("one", "two"):
        box.add_group(name)
    box.fault(faults.fail(403, "AccessDenied"), lambda call: call.write and "two" in call.params.values())
    command = ["scale", "--groups", "one,two", "--group-options", "{name: '*', min_size: 1}"]

    assert main([*command, "--output", "json"]) == 1
    result = json.loads(capsys.readouterr().out)
    assert (result["failed"], result["changed"], result["changes"]) == (True, True, ["buy 1 node in one: size 0 to 1"])

    lease = Lease(Kube(load(KubeConnection, {})), "kube-system")
    lease.acquire()
    try:
        assert main(command) == main([*command, "--quiet"]) == 0
    finally:
        lease.release(None)
    assert capsys.readouterr().out.count("Another pass holds the lock") == 1


def test_the_loop_outlives_failures_reports_its_health_and_ends_cleanly(box):
    two_half_empty_nodes(box)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"

    def get(path):
        with suppress(urllib3.exceptions.HTTPError):
            return urllib3.request("GET", f"http://{address}{path}", retries=False)

    box.fault(faults.fail(403, "AccessDenied"), "autoscaling:DescribeAutoScalingGroups", times=None)
    flags = "--enable-healthcheck-endpoint", "--listen", address, "--debug", "--scale-down-unneeded-time", "0s"
    with box.slow_pods(), looping(box, *flags, "--drain-wait", "0s") as process:
        box.wait(lambda: (reply := get("/healthz")) and reply.status == 503)
        box.clear_faults()
        box.wait(lambda: get("/healthz").json() == {"status": "OK"})
        assert figures(get("/metrics").data.decode())["nodefit_nodes_draining", "sandbox"] == 1
        earlier = holder(box)
        box.wait(lambda: holder(box) not in (earlier, ""))
        process.terminate()
        out, err = process.communicate(timeout=60)

    assert process.returncode == 0
    assert not holder(box)
    assert "Z 1 node draining." in out
    assert "Kubernetes GET /api/v1/nodes: 200" in err
    assert "Traceback" not in err
    assert not any(secret in out + err for secret in (box.kube.token, box.env["AWS_SECRET_ACCESS_KEY"]))
