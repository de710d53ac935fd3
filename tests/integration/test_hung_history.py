"""A history's folder that never answers, and the real command."""

import fcntl
import os

import pytest

from tests.integration.faulting import lock_holder


@pytest.mark.parametrize(("flags", "stuck"), [((), "lock"), (("--watch", "1s"), "disk")])
def test_a_run_scales_frees_the_lease_warns_and_exits(box, tmp_path, flags, stuck):
    box.add_group("workers")
    box.add_deployment("web", replicas=2, cpu="1500m")
    box.settle()
    command = ["nodefit", "scale", "--cluster-name", box.cluster_name, "--history-dir", tmp_path, *flags]
    with (tmp_path / "lock").open("a") as lock:
        if stuck == "lock":
            fcntl.flock(lock, fcntl.LOCK_EX)
        else:
            os.mkfifo(tmp_path / "history-00000001.jsonl.gz")
        with box.spawn(command) as process:
            try:
                box.wait(lambda: box.sizes() == {"workers": 2} and not lock_holder(box))
                assert process.poll() is None
                output = "".join(process.communicate(timeout=60))
            finally:
                process.kill()
    assert process.returncode == 0 and "has not answered within 10s" in output


def test_a_watch_of_one_pass_tells_that_it_was_not_recorded(box, tmp_path):
    box.add_group("workers")
    (tmp_path / "file").touch()
    command = [
        "nodefit",
        "scale",
        "--cluster-name",
        box.cluster_name,
        "--history-dir",
        tmp_path / "file",
        "--watch",
        "1s",
    ]
    real, shadow = box.run(command), box.run([*command, "--shadow"])
    assert (real.returncode, shadow.returncode) == (0, 1)
    assert "was not recorded" in real.output and "was not recorded" in shadow.output
