"""The roles on the oldest and on the newest Python, ansible-core and libraries that we support."""

import asyncio
import json
import os

import pytest
import rattler

from tests.integration.deploying import container
from tests.integration.kubeconfig.servers import Servers
from tests.packaging.conftest import BIN, ROOT, run
from tests.sandbox.binaries import cache_dir
from tests.scheduling import folders

OMITTED = "{{ undefined | default(omit) }}"
ENABLED = "k8s.io/cluster-autoscaler/enabled"


@pytest.fixture(
    scope="module",
    params=[("3.10", "2.17.0", "lowest-direct"), ("3.13", "2.22.1", "highest")],
    ids=["oldest", "newest"],
)
def programs(request, tmp_path_factory):
    python, core, resolution = request.param
    prefix = tmp_path_factory.mktemp("python")

    async def install():
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [f"python {python}.*"], virtual_packages=system)
        await rattler.install(records, prefix, cache_dir=cache_dir() / "packages", show_progress=False)

    asyncio.run(install())
    pip = (BIN / "uv", "pip", "install", "--python", prefix / "bin/python", "--resolution", resolution)
    run(*pip, "--requirement", ROOT / "requirements.txt", f"ansible-core=={core}")
    run(*pip, "--no-deps", ROOT)
    return prefix / "bin"


def test_all_roles_run_in_one_play(box, programs, tmp_path):
    box.add_group("workers", desired=1, managed=True, discoverable=False)
    box.add_group("db", managed=True, discoverable=False)
    variables = {
        "nodefit_cluster_name": box.cluster_name,
        "nodefit_exclude_groups": ["db", OMITTED],
        "nodefit_scale_down_unneeded_time": "7m",
        "cluster_autoscaler_version": "1.31.2",
        "cluster_autoscaler_extra_args": {"max-nodes-total": 9, "expander": OMITTED},
        **dict.fromkeys(["nodefit_region", "nodefit_wait", "nodefit_paused", "cluster_autoscaler_image"], OMITTED),
        **{f"scheduled_scale_{name}": folder for name, folder in folders(tmp_path).items()},
    }
    roles = [f"nodefit.autoscaler.{name}" for name in ("scheduled_scale", "cluster_autoscaler", "doctor")]
    play = {"hosts": "localhost", "gather_facts": False, "vars": variables, "roles": roles}
    (tmp_path / "play.yml").write_text(json.dumps([play]))

    done = box.playbook(tmp_path / "play.yml", env={"PATH": f"{programs}:{os.defpath}"})

    assert done.returncode == 0, done.output
    assert container(box)["image"].endswith(":v1.31.2")
    assert "--max-nodes-total=9" in str(container(box)) and "--expander=least-waste" in str(container(box))
    assert (ENABLED in box.tags("workers"), ENABLED in box.tags("db")) == (True, False)
    options = (tmp_path / "config_dir/sandbox/options.yml").read_text()
    assert "7m" in options and "paused" not in options


def test_a_ca_with_no_key_identifiers_is_trusted(programs, tmp_path):
    with Servers(tmp_path) as servers:
        flags = ("--host", servers.a.url, "--api-key", "one", "--ca-cert", servers.ca.cert)
        with pytest.raises(AssertionError):  # the server is no cluster
            run(programs / "nodefit", "scale", "--dry-run", *flags)
    assert servers.seen["authorization"] == "Bearer one"
