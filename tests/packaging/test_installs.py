"""Each way to install, in an environment of its own, outside the checkout."""

import os

import pytest

from tests.packaging.conftest import BIN, make_venv, run

OLDEST_CORE, NEWEST_CORE = "ansible-core==2.17.*", "ansible-core"


def galaxy_install(source, core, home):
    programs, collections = make_venv(home / "venv", core), home / "collections"
    run(programs / "ansible-galaxy", "collection", "install", source, "--collections-path", collections, "--force")
    requirements = collections / "ansible_collections/nodefit/autoscaler/requirements.txt"
    run(BIN / "uv", "pip", "install", "--python", programs / "python", "--requirement", requirements)
    return programs


@pytest.fixture(params=["galaxy from git", "galaxy from a tarball", "pip from git"])
def installed(request, repository, tmp_path):
    """The variables that lead to it."""
    url = f"git+file://{repository}"
    if request.param == "galaxy from git":
        programs = galaxy_install(url, OLDEST_CORE, tmp_path)
    elif request.param == "galaxy from a tarball":
        programs = galaxy_install(request.getfixturevalue("tarball"), NEWEST_CORE, tmp_path)
    else:
        programs = make_venv(tmp_path / "venv", NEWEST_CORE, url)
    return {"PATH": f"{programs}:{os.defpath}", "ANSIBLE_COLLECTIONS_PATH": tmp_path / "collections"}


def test_every_job_runs(box, installed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    box.add_system_group(managed=True)
    box.add_group("workers", "m5.xlarge", managed=True, discoverable=False)
    box.add_deployment("web", replicas=2, cpu="3")
    box.settle()

    def play(name, **variables):
        done = box.playbook(f"nodefit.autoscaler.{name}", env=installed, nodefit_cluster_name="sandbox", **variables)
        assert done.returncode == 0, done.output
        return done.recap["changed"]

    assert play("deploy")
    assert not play("doctor")
    assert play("remove")
    box.settle()
    assert play("scale", nodefit_groups=["workers"])
    box.settle()
    assert box.sizes()["workers"] == 2
    assert not box.pending()


def test_the_wheel_gives_the_command_without_ansible(box, repository, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(BIN / "uv", "build", repository, "--out-dir", tmp_path)  # the wheel is built from the sdist
    nodefit = make_venv(tmp_path / "venv", next(tmp_path.glob("*.whl"))) / "nodefit"
    box.add_group("workers", "m5.large")
    box.add_deployment("web")
    box.settle()

    assert not nodefit.with_name("ansible").exists()
    assert ":v1.31." in run(nodefit, "render", "image", "--kubernetes-version", "1.31")
    assert run(nodefit, "--version").split()[1][0].isdigit()
    run(nodefit, "scale", "--cluster-name", box.cluster_name)
    assert box.sizes() == {"workers": 1}


def test_a_missing_library_is_named(tarball, tmp_path):
    programs = make_venv(tmp_path / "venv", NEWEST_CORE)
    run(programs / "ansible-galaxy", "collection", "install", tarball, "--collections-path", tmp_path, "--force")
    playbook = (programs / "ansible-playbook", "nodefit.autoscaler.scale")

    with pytest.raises(
        AssertionError, match=r"Failed to import the required Python library \(botocore.*requirements.txt"
    ):
        run(*playbook, cwd=tmp_path, env=os.environ | {"ANSIBLE_COLLECTIONS_PATH": str(tmp_path)})
