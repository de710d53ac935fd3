import json
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from tests.scheduling import folders, run_like_cron, schedule

ROOT = Path(__file__).parents[3]


def galaxy_install(root):
    """A Python that has the libraries but not nodefit, and the collection in a folder that only Ansible knows."""
    venv.create(root / "python", symlinks=True)
    packages = Path(sysconfig.get_path("purelib"))
    (root / "python" / packages.relative_to(sys.prefix) / "libraries.pth").write_text(str(packages))
    for name in ("plugins", "roles", "playbooks", "meta"):
        shutil.copytree(ROOT / name, root / "ansible_collections/nodefit/autoscaler" / name)
    return root / "python/bin/python"


def test_the_cron_line_scales_the_cluster_from_a_galaxy_install(box, tmp_path):
    box.add_group("workers")
    box.add_deployment("web", replicas=2, cpu="1500m")
    box.settle()
    root = tmp_path / "100% $odd"
    python = galaxy_install(root)
    assert box.run([python, "-c", "import ansible_collections.nodefit"], cwd=tmp_path).returncode == 1
    variables = {f"scheduled_scale_{name}": folder for name, folder in folders(root).items()}
    variables |= {"nodefit_cluster_name": box.cluster_name, "scheduled_scale_max_nodes_total": 1, "nodefit_watch": "1s"}

    command = [
        python,
        "-m",
        "ansible.cli.playbook",
        "nodefit.autoscaler.schedule",
        "--diff",
        "-e",
        json.dumps(variables),
    ]
    installed = box.run(command, {"ANSIBLE_COLLECTIONS_PATH": root}, cwd=tmp_path)

    assert installed.returncode == 0, installed.output
    assert box.env["AWS_SECRET_ACCESS_KEY"] not in installed.output
    assert box.sizes() == {"workers": 0}
    first, second = (run_like_cron(root / "cron_dir/nodefit-sandbox", tmp_path) for _ in range(2))
    assert (first.stdout, first.stderr) == ("buy 1 node in workers: size 0 to 1\n", "")
    assert (second.returncode, second.stdout, second.stderr) == (0, "", "")
    assert box.sizes() == {"workers": 1}


@pytest.mark.parametrize(("method", "verify"), [("cron", True), ("systemd", False)])
def test_the_wrong_kubeconfig_installs_nothing(box, tmp_path, monkeypatch, method, verify):
    box.add_system_group()
    box.add_group("theirs", cluster="prod")
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "missing"))
    options = {"method": method, "verify": verify, "extra_env": {"KUBECONFIG": str(box.kubeconfig)}}
    for scale in ({"cluster_name": "prod"}, {"groups": ["theirs"]}):
        with pytest.raises(NodefitError, match="belongs to the cluster prod"):
            schedule(scale=scale, **options, **folders(tmp_path))
    assert not list(tmp_path.iterdir())


def test_a_schedule_whose_passes_would_fail_is_not_installed(box, tmp_path):
    box.add_group("workers")
    with pytest.raises(NodefitError, match=r"Nothing was installed.*wrokers"):
        schedule(scale={"groups": ["wrokers"]}, **folders(tmp_path))
    assert not list(tmp_path.iterdir())


def test_only_a_shadow_is_installed_beside_cluster_autoscaler(box, tmp_path):
    box.add_group("workers", desired=1)
    command = ["/cluster-autoscaler", "--nodes=0:5:workers"]
    box.add_deployment("autoscaler", container={"image": "example.com/cluster-autoscaler:v1.31.5", "command": command})
    box.settle()
    scale = {"cluster_name": box.cluster_name, "history_dir": str(tmp_path / "history")}
    with pytest.raises(NodefitError, match=r"Nothing was installed.*A live Cluster Autoscaler manages workers"):
        schedule(scale=scale, **folders(tmp_path))

    schedule(scale=scale | {"shadow": True, "buffer_spare_nodes": 1}, **folders(tmp_path))

    done = run_like_cron(tmp_path / "cron_dir/nodefit-sandbox", tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert "workers would grow from 1 to 2" in box.run(["nodefit", "history", tmp_path / "history"]).stdout
