"""What an install or a removal does with the schedules that are there already."""

import os
import pwd
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from tests.integration.switching import add_autoscaler, replicas
from tests.sandbox import Sandbox
from tests.scheduling import folders, schedule, switch

POD = {"method": "deployment", "image": "nodefit:1"}


@pytest.fixture
def install(tmp_path):
    return lambda scale, **options: schedule(scale=scale, **{"verify": False} | folders(tmp_path) | options)


def test_another_clusters_schedule_is_left_alone_whichever_answers(box, install, tmp_path):
    box.add_group("workers", desired=1)
    path, options = add_autoscaler(box), tmp_path / "config_dir/default/options.yml"

    def try_to_take_its_place():
        assert "is another cluster's" in switch(wait=False, **folders(tmp_path))["msg"]
        for scale in ({"shadow": True}, {"kubeconfig": str(tmp_path / "missing")}):
            with pytest.raises(NodefitError, match="another cluster's"):
                install(scale)
        for scale, way in (({"kubeconfig": str(box.kubeconfig)}, "the option kubeconfig"), ({}, "the current context")):
            with pytest.raises(NodefitError, match=f"which {way} leads to"):
                install(scale, state="absent", verify=True)
        assert options.read_text() == before and replicas(box, path) == 1

    with Sandbox(api_only=True) as other:
        install({"kubeconfig": other.kubeconfig})
        before = options.read_text()
        try_to_take_its_place()
    try_to_take_its_place()
    assert install({}, state="absent")["changed"] and not options.exists()


def test_another_way_to_the_same_cluster_is_accepted(box, install, tmp_path):
    moved = shutil.copy(box.kubeconfig, tmp_path / "moved")
    install({"kubeconfig": str(moved)})
    moved.unlink()
    assert install({})["changed"]


def test_the_same_groups_get_no_second_schedule_that_acts(box, install):
    box.add_group("workers")
    box.add_group("others", discoverable=False)
    tagged, named = {"cluster_name": box.cluster_name}, {"groups": ["workers"]}
    install(tagged, schedule_name="first")
    assert install(tagged | {"shadow": True}, schedule_name="second")["changed"]
    assert install({"groups": ["others"]}, schedule_name="third")["changed"]

    for scale, options in ((tagged, {"schedule_name": "second"}), (named, {"schedule_name": "third"}), (named, POD)):
        with pytest.raises(NodefitError, match="The schedule first on this machine scales some of these groups"):
            install(scale, **options)

    install(tagged, schedule_name="first", state="absent")
    install(tagged, **POD)
    with pytest.raises(NodefitError, match=r"The schedule in the cluster .* set method to deployment"):
        install(named)


@pytest.mark.parametrize("method", [{}, POD])
def test_an_install_names_what_it_drops(box, install, method):
    box.add_group("workers")
    scale = {"cluster_name": box.cluster_name}
    more = {"max_cost_total": 9, "heartbeat_url": "http://127.0.0.1:9/secret"}
    assert not install(scale | more, interval="5m", extra_env={"TOKEN": "hush"}, **method)["warnings"]
    (warning,) = install(scale, **method)["warnings"]
    dropped = re.search(r"drops the schedule's (.*?)\.", warning)[1]
    assert set(dropped.split(", ")) == {"max_cost_total", "heartbeat_url", "interval", "extra_env", "TOKEN"}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root installs for others")
def test_a_users_files_are_never_run_as_root(install, tmp_path):
    nowhere = {"kubeconfig": str(tmp_path / "missing")}
    install(nowhere, user="nobody")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        (tmp_path / "config_dir/default/environment").write_text(f"touch {folder}/ran\n")
        install(nowhere, state="absent")
        assert Path(folder, "ran").stat().st_uid == pwd.getpwnam("nobody").pw_uid
