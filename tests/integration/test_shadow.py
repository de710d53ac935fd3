"""Dry runs and shadow passes beside a live Cluster Autoscaler, and the history that passes keep."""

import gzip

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.client import Kube
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.lease import Lease
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.history.run import replay
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.connection import KubeConnection
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from tests.integration.scaling import make_pass, our_taints, shrink


def test_a_shadow_runs_beside_cluster_autoscaler_and_writes_only_its_own_objects(box, tmp_path):
    box.add_group("workers", "m5.large", desired=3)
    command = ["/cluster-autoscaler", "--nodes=0:5:workers"]
    box.add_deployment("autoscaler", container={"image": "example.com/cluster-autoscaler:v1.31.5", "command": command})
    box.settle()
    with pytest.raises(NodefitError, match="would fight"):
        make_pass(box)
    assert "A live Cluster Autoscaler manages workers" in make_pass(box, check=True)["warnings"][0]
    real_lock = Lease(Kube(load(KubeConnection, {})), "kube-system")
    assert not real_lock.acquire()
    real_lock._released.set()  # its renewals would be among the calls
    box.audit_kube()
    box.calls.clear()
    options = {"shadow": True, "history_dir": str(tmp_path), "scale_down_unneeded_time": "2s"}

    first = make_pass(box, **options)
    later = box.wait(lambda: (result := make_pass(box, **options))["summary"]["nodes_removed"] and result)

    assert not first["summary"]["nodes_removed"] and later["summary"]["nodes_removed"] == 2
    assert later["shadow"] and not later["changed"] and later["contested_groups"] == ["workers"]
    assert box.writes and all("nodefit-shadow" in f"{call.path} {call.body}" for call in box.writes)
    assert box.sizes() == {"workers": 3} and not our_taints(box)
    box.resize("workers", 2)
    make_pass(box, **options)
    assert sum(bool(each["went"]) for each in replay(str(tmp_path), {})["removals"]) == 1


def test_real_passes_record_their_decisions_and_no_secret(box, tmp_path):
    box.add_group("workers", "m5.large", tags={"owner-token": "hunter2"})
    secret = {"env": [{"name": "PASSWORD", "value": "hunter2"}], "args": ["--token=hunter2"]}
    box.add_deployment("web", replicas=2, cpu="1", container=secret, annotations={"note": "hunter2"})
    box.settle()
    options = {"history_dir": str(tmp_path / "new"), "api_key": box.kube.token}
    make_pass(box, check=True, **options)
    assert not (tmp_path / "new").exists()

    shrink(box, **options)
    box.settle()
    box.scale_deployment("web", 1)
    box.settle()
    shrink(box, **options)

    output = box.run(["nodefit", "history", tmp_path / "new"]).stdout
    assert "workers grew from 0 to 2, while pods of default/Deployment/web waited" in output
    assert "was removed (unneeded)" in output
    text = "".join(gzip.decompress(path.read_bytes()).decode() for path in (tmp_path / "new").glob("*.gz"))
    assert not [each for each in ("hunter2", box.kube.token, box.env["AWS_SECRET_ACCESS_KEY"]) if each in text]
    assert replay(str(tmp_path / "new"), {})["replays"][0]["launches"] == 2
