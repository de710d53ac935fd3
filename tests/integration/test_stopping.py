"""Pausing, resuming and removing a schedule while nodes are being drained."""

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.scale.run import watched_passes
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._cli.main import main
from tests.integration.doctor.clinic import examine
from tests.integration.doctor.test_passes import let_an_hour_go_by
from tests.integration.pasting import paste
from tests.integration.scaling import AT_ONCE, make_pass, options_for, our_taints, shrink
from tests.integration.switching import traces
from tests.sandbox import faults
from tests.scheduling import folders, schedule


@pytest.fixture
def draining(box):
    """A pass will drain a node whose pod takes its time."""
    box.add_group("workers", desired=3)
    box.settle()
    box.add_deployment("web", replicas=3, terminationGracePeriodSeconds=300)
    box.settle()
    box.slow_pods("web")
    return box


def test_a_pause_reopens_what_a_dead_pass_left_and_resume_ends_it(draining):
    box = draining
    shrink(box, drain_wait="0s")
    assert our_taints(box)

    paste(box, "`nodefit pause`", "nodefit pause")
    assert not our_taints(box) and not shrink(box)["changed"]
    assert main(["pause", "--removals-only", "--duration", "1h"]) == 0
    box.add_deployment("large", replicas=4, cpu="1500m")
    box.settle()
    summary = shrink(box)["summary"]
    assert (summary["nodes_bought"], summary["nodes_draining"]) == (1, 0)
    assert main(["resume"]) == 0
    assert not shrink(box)["paused"]


def test_a_pause_is_for_the_right_cluster_hides_no_death_and_needs_no_state(draining, capsys):
    box, maps = draining, "/api/v1/namespaces/kube-system/configmaps"
    shrink(box, drain_wait="0s")
    let_an_hour_go_by(box)
    assert main(["pause", "--cluster-name", "staging"]) == 1 and not box.kube.find(f"{maps}/nodefit-pause")
    assert main(["pause", "--cluster-name", box.cluster_name, "--reason", "theirs \udcff"]) == 0
    assert "passes-stopped" in [each["code"] for each in examine()["findings"]]
    for name in ("status", "state"):
        box.kube.patch(f"{maps}/nodefit-{name}", {"data": {"status": "{", "format": "x"}})
    assert main(["pause", "--removals-only"]) == 0 and "another pause: scaling is paused" in capsys.readouterr().err
    assert main(["resume"]) == 0 and not box.kube.find(f"{maps}/nodefit-pause")


def test_a_long_drain_does_not_keep_a_loop_from_reporting(draining):
    passes = watched_passes(options_for(draining, drain_wait="5m", **AT_ONCE), 60, interval=6)
    first = next(passes)
    passes.close()
    assert first["summary"]["nodes_draining"] and first["seconds"] < 20


def test_resume_clears_a_back_off(box, capsys):
    box.add_group("workers", desired=1)
    box.add_deployment("web", replicas=2, cpu="1500m")
    box.settle()
    box.fault(faults.fail(403, "AccessDenied"), "autoscaling:SetDesiredCapacity")
    with pytest.raises(NodefitError):
        make_pass(box)
    assert make_pass(box, check=True)["retries"]
    assert main(["resume"]) == 0 and "1 back-off cleared" in capsys.readouterr().out
    assert not make_pass(box, check=True)["retries"]


@pytest.mark.parametrize("flags", [["--duration", "0s"], ["--until", "2020-01-01T00:00Z"], ["--duration", "soon"]])
def test_a_pause_that_would_not_hold_is_refused(box, flags):
    assert main(["pause", *flags]) == 1 and not traces(box)


def test_removing_a_schedule_stops_its_run_and_reopens_the_nodes(draining, tmp_path, monkeypatch):
    box = draining
    script = schedule(scale={"cluster_name": box.cluster_name, **AT_ONCE}, **folders(tmp_path))["script"]
    with box.spawn(["/bin/sh", script, "--quiet"]) as run:
        try:
            box.wait(lambda: "NoSchedule" in our_taints(box).values(), 30, "a drain")
            monkeypatch.setenv("KUBECONFIG", "/nonexistent")  # the schedule's own files lead to the cluster
            result = schedule(state="absent", schedule_name=box.cluster_name, **folders(tmp_path))
            assert run.poll() is not None
        finally:
            run.kill()
    assert not our_taints(box) and not result["warnings"]


def test_removing_a_deployment_reopens_the_nodes(draining):
    box, options = draining, {"method": "deployment", "image": "registry.example.com/nodefit:1"}
    schedule(scale={"cluster_name": box.cluster_name}, **options)
    shrink(box, drain_wait="0s")
    assert our_taints(box)
    schedule(state="absent", **options)
    assert traces(box) == ["nodefit", "nodefit-state", "nodefit-status"]
