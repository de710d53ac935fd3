"""Each earlier release begins some work on the sandbox, and this one finishes it from the state that was left."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.integration.faulting import (
    SET_DESIRED,
    TERMINATE,
    assert_unharmed,
    called,
    no_waiting,  # noqa: F401
    one_to_drain,
)
from tests.integration.scaling import codes, make_pass, our_taints, shrink

ROOT = Path(__file__).parents[2]
STATE = "/api/v1/namespaces/kube-system/configmaps/nodefit-state"
AT_ONCE = ["--scale-down-unneeded-time=0s", "--scale-down-delay-after-add=0s"]
# Each with the packages that it needed, and this one does not.
RELEASES = {"82e06ae": ["kubernetes==31.0.0"], "2d9b591": []}
_MAIN = (
    "import sys; from {0}.plugins.plugin_utils._cli import main; assert {1!r} in main.__file__; sys.exit(main.main())"
)


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    archive = subprocess.run(["git", "archive", request.param], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("This clone lacks the earlier commits.")
    folder = tmp_path_factory.mktemp(request.param)
    (collection := folder / "ansible_collections/nodefit/autoscaler").mkdir(parents=True)
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=collection, check=True)
    for package in RELEASES[request.param]:
        install = [Path(sys.executable).with_name("uv"), "pip", "install", "--python", sys.executable]
        subprocess.run([*install, "--target", folder, package], check=True)
    return folder


@pytest.fixture
def earlier_pass(box, release):
    def run(*flags, returncode=0):
        main = _MAIN.format("ansible_collections.nodefit.autoscaler", str(release))
        command = [sys.executable, "-c", main, "scale", "--cluster-name", box.cluster_name, *flags]
        done = box.run(command, {"PYTHONPATH": release})
        assert done.returncode == returncode, done.output
        return done.output

    return run


def stored_format(box):
    return box.kube.get(STATE)["data"]["format"]


def test_a_purchase_is_not_made_again(box, earlier_pass):
    box.add_group("workers", min=1)
    box.add_deployment("web", replicas=4, cpu="1500m")
    box.settle()
    with box.hold_nodes():
        earlier_pass()
        assert (stored_format(box), box.sizes()) == ("1", {"workers": 4})
        result = make_pass(box)
        assert not result["changed"] and result["expected"][0]["count"] == 3 and stored_format(box) == "2"
    box.settle()
    result = shrink(box)
    assert not (result["changed"] or result["retries"] or box.pending()) and len(called(box, SET_DESIRED)) == 1


def test_a_drain_is_finished(box, earlier_pass):
    node = one_to_drain(box)
    with box.slow_pods("web"):
        earlier_pass(*AT_ONCE, "--drain-wait=0s")
        assert our_taints(box) == {node: "NoSchedule"} and not called(box, TERMINATE)
    box.settle()
    # With the default timers, so that only the stored removal can end the node.
    assert make_pass(box)["summary"]["nodes_removed"] == 1
    assert_unharmed(box, {"workers": 0, "base": 1})


def test_a_consolidation_that_waits_for_its_nodes_goes_on(box, earlier_pass):
    box.add_group("big", "m5.4xlarge", desired=1)
    box.add_group("small", "c5.large")
    box.add_deployment("web", replicas=2, cpu="500m")
    box.settle()
    earlier_pass(*AT_ONCE, "--consolidate")
    assert box.sizes() == {"big": 1, "small": 1}
    box.settle()
    assert make_pass(box, consolidate=True)["summary"]["nodes_removed"] == 1
    assert_unharmed(box, {"big": 0, "small": 1})


def test_a_back_off_and_a_timer_run_on(box, earlier_pass):
    box.add_group("idle", "m5.large", desired=1, max=1)
    box.add_group("large", "m5.xlarge")
    box.fail_launches("large")
    box.add_deployment("web", cpu="3")
    for _ in range(2):
        box.settle()
        earlier_pass("--scale-down-delay-after-add=0s")
    time.sleep(2)
    result = make_pass(box, check=True, scale_down_unneeded_time="1s", scale_down_delay_after_add="0s")
    assert [(each["cause"], each["group"], each["strikes"]) for each in result["retries"]] == [("capacity", "large", 1)]
    assert codes(result) == ["unneeded"]


def test_going_back_takes_the_deletion_of_the_state(box, earlier_pass):
    box.add_group("workers", min=1)
    box.settle()
    make_pass(box)
    assert "written by a later nodefit" in earlier_pass(returncode=1)
    box.kube.delete(STATE)
    earlier_pass()
    assert stored_format(box) == "1"
