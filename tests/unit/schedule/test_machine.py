"""Cron and systemd, in a scratch folder. Stand-ins on PATH play crontab and systemctl."""

import json
import os
import pwd
import re
import shlex
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.schedule import paths
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.scale import ScaleOptions
from tests.scheduling import folders, run_like_cron, schedule

ODD = 'it\'s "100%" $HOME `id` %i'
SECRET = "distinctive-secret-value"
UNIT = "nodefit-prod.service"

CRONTAB = """\
if [ "$1" = -l ]; then cat ~/crontab 2>/dev/null || { echo 'no crontab for you' >&2; exit 1; }
else sleep 0.05; cat > ~/new; mv ~/new ~/crontab; fi
"""
SYSTEMCTL = """\
case "$*" in
  *show*) cat ~/enabled ~/active 2>/dev/null; exit 0;;
  *disable*) rm -f ~/enabled ~/active;;
  *enable*) echo UnitFileState=enabled > ~/enabled;;
  *restart*) echo ActiveState=active > ~/active;;
esac
echo "$*" >> ~/calls
"""


@pytest.fixture
def install(tmp_path):
    def run(root=tmp_path, **options):
        return schedule(**folders(root) | {"verify": False, "scale": {"cluster_name": "prod"}} | options)

    return run


@pytest.fixture
def as_user(tmp_path, monkeypatch):
    """Installs to the default places of someone who is not root, whose home is the scratch folder."""
    (tmp_path / "bin").mkdir()
    for name, script in (("crontab", CRONTAB), ("systemctl", SYSTEMCTL)):
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(paths.SchedulePaths, "is_root", False)
    return lambda name="prod", **options: schedule(verify=False, scale={"cluster_name": name}, **options)


def contents(root):
    return {str(path.relative_to(root)): path.read_text() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("method", ["cron", "systemd"])
def test_check_mode_predicts_installs_changes_and_removals(install, tmp_path, method):
    for options in ({}, {"interval": "5m"}, {"scale": {"cluster_name": "prod", "paused": True}}, {"state": "absent"}):
        before = contents(tmp_path)
        planned = install(method=method, check=True, **options)
        assert planned["changed"]
        assert contents(tmp_path) == before
        done = install(method=method, **options)
        # Only a real removal finds out that it cannot reopen the nodes.
        assert done | {"warnings": [] if options.get("state") else done["warnings"]} == planned
        assert not install(method=method, **options)["changed"]
    assert not contents(tmp_path)


def test_switching_the_method_leaves_one_schedule_and_spares_other_clusters(install, tmp_path):
    for name in ("prod.eu", "prod/eu"):
        install(scale={"cluster_name": name})
    install(scale={"cluster_name": "prod.eu"}, method="systemd")

    assert len(list((tmp_path / "cron_dir").iterdir())) == 1
    assert sorted(path.suffix for path in (tmp_path / "systemd_dir").iterdir()) == [".service"]
    assert len(list((tmp_path / "config_dir").iterdir())) == 2


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_name_gives_a_file_name_that_cron_reads(one, other):
    assert re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,69}", paths.slug(one))
    assert (paths.slug(one) == paths.slug(other)) == (one == other)


@pytest.mark.parametrize("method", ["cron", "systemd"])
def test_secrets_are_only_in_private_files(install, tmp_path, monkeypatch, method):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    scale = {"api_key": SECRET, "kubeconfig": {"users": [{"token": SECRET}]}, "proxy": f"http://me:{SECRET}@proxy"}
    scale["heartbeat_url"] = f"http://127.0.0.1:9/{SECRET}"
    results = [install(method=method, scale=scale, extra_env={"OTHER": SECRET})]

    holders = [tmp_path / name for name, text in contents(tmp_path).items() if SECRET in text]
    assert {path.name: path.stat().st_mode & 0o777 for path in holders} == {"options.yml": 0o600, "environment": 0o600}
    holders[0].chmod(0o644)
    results += [install(method=method, scale=scale, extra_env={"OTHER": SECRET}), install(state="absent", scale=scale)]
    assert all(result["changed"] for result in results)
    assert SECRET not in json.dumps(results)


def test_odd_names_reach_the_pass_as_they_are(install, tmp_path):
    install(tmp_path / ODD, scale={"cluster_name": ODD, "kubeconfig": f"/{ODD}"}, extra_env={"ODD": f"{ODD}\n"})
    (entry,) = (tmp_path / ODD / "cron_dir").iterdir()
    (folder,) = (tmp_path / ODD / "config_dir").iterdir()

    assert "Cannot load the kubeconfig" in run_like_cron(entry, tmp_path).stderr
    options = yaml.safe_load((folder / "options.yml").read_text())
    assert options == {"cluster_name": ODD, "kubeconfig": f"/{ODD}", "watch": "65s", "expected_interval": "1m"}
    show = f'. {shlex.quote(str(folder / "environment"))}; printf %s "$ODD"'
    assert subprocess.check_output(["/bin/sh", "-c", show], text=True) == f"{ODD}\n"


@pytest.mark.parametrize(
    ("given", "watch"), [({}, "305s"), ({"watch": "0s"}, "0s"), ({"watch": "1m"}, "1m"), ({"shadow": True}, None)]
)
def test_a_schedule_watches_until_the_next_run_does(install, tmp_path, given, watch):
    install(tmp_path, interval="5m", scale={"cluster_name": "prod", **given})
    assert yaml.safe_load((tmp_path / "config_dir/prod/options.yml").read_text()).get("watch") == watch


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")
@pytest.mark.parametrize("interval", ["1m", "15m", "1h"])
def test_systemd_accepts_the_units(install, tmp_path, interval):
    script = install(method="systemd", interval=interval, config_dir=str(tmp_path / ODD))["script"]
    units = list((tmp_path / "systemd_dir").iterdir())

    def verify(level):
        env = os.environ | {"SYSTEMD_LOG_LEVEL": level}
        return subprocess.run(
            ["systemd-analyze", "verify", *units], env=env, capture_output=True, text=True, check=True
        )

    assert "nodefit" not in verify("info").stderr
    # The dump quotes it as a shell would, and leaves the doubled dollar sign for the start of the service.
    command = re.search(r"Command Line: (/bin/sh .*--quiet)", verify("debug").stdout)[1]
    assert re.sub(r"\\(.)", r"\1", command).replace("$$", "$") == f'/bin/sh "{script}" --quiet'


def test_the_kubeconfigs_context_is_pinned(install, tmp_path, monkeypatch):
    contexts = [{"name": name, "context": {"cluster": name}} for name in ("dev", "prod")]
    clusters = [{"name": "prod", "cluster": {"server": "https://127.0.0.1:9"}}]
    (tmp_path / "config").write_text(
        json.dumps({"contexts": contexts, "clusters": clusters, "current-context": "prod"})
    )
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    install()
    assert yaml.safe_load((tmp_path / "config_dir/prod/options.yml").read_text())["context"] == "prod"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can schedule for another user")
def test_another_user_owns_the_private_files_and_gets_none_of_roots_variables(install, tmp_path):
    install(user="nobody")
    environment = tmp_path / "config_dir/prod/environment"
    assert (environment.stat().st_uid, environment.read_text()) == (pwd.getpwnam("nobody").pw_uid, "")
    assert "* * * * * nobody " in (tmp_path / "cron_dir/nodefit-prod").read_text()


def test_parallel_installs_share_a_users_crontab(as_user, tmp_path):
    theirs = "MAILTO=me\n\n0 3 * * * backup\n"
    (tmp_path / "crontab").write_text(theirs)
    names = ["prod", "prod-eu", "dev"]

    with ThreadPoolExecutor() as pool:
        list(pool.map(as_user, names))
    assert (tmp_path / "crontab").read_text().count("* * * * * /bin/sh") == 3
    assert not as_user()["changed"]
    for name in names:
        assert as_user(name, state="absent")["changed"]
    assert (tmp_path / "crontab").read_text() == theirs


def test_a_users_service_is_started_restarted_for_new_options_and_stopped(as_user, tmp_path):
    as_user(method="systemd")
    assert not as_user(method="systemd")["changed"]
    (tmp_path / "active").unlink()
    assert as_user(method="systemd")["changes"] == ["Start nodefit-prod.service"]
    assert as_user(method="systemd", extra_env={"A": "1"})["changes"][-1] == "Restart nodefit-prod.service"
    as_user(state="absent")

    reload, enable, start, stop = (
        "daemon-reload",
        *(f"{verb} {UNIT}" for verb in ("enable", "restart", "disable --now")),
    )
    calls = (tmp_path / "calls").read_text().splitlines()
    assert calls == [f"--user {call}" for call in (reload, enable, start, start, start, stop, reload)]
    assert not contents(tmp_path / ".config")


def test_the_timer_of_an_earlier_release_makes_way_for_the_service(as_user, tmp_path):
    units = tmp_path / ".config/systemd/user"
    units.mkdir(parents=True)
    for name in ("nodefit-prod.timer", UNIT):
        (units / name).write_text("# Made by nodefit.\n")
    as_user(method="systemd")
    assert [path.name for path in units.iterdir()] == [UNIT]
    assert (tmp_path / "calls").read_text().startswith("--user disable --now nodefit-prod.timer\n")


def test_a_service_that_could_not_listen_is_not_installed(as_user, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(NodefitError, match="Cannot listen on"):
        as_user(method="systemd", listen=f"127.0.0.1:{taken.getsockname()[1]}")
    assert not (tmp_path / ".config").exists()


def test_inherited_options_outlast_later_installs_until_they_are_dropped(install, tmp_path):
    def limit(**scale):
        install(scale={"cluster_name": "prod", **scale})
        return load(
            ScaleOptions, yaml.safe_load((tmp_path / "config_dir/prod/options.yml").read_text())
        ).max_nodes_total

    given = ({"inherited": {"max_nodes_total": 7}}, {}, {"max_nodes_total": 9}, {}, {"inherited": {}}, {})
    assert [limit(**each) for each in given] == [7, 7, 9, 7, None, None]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"interval": "90s"}, "does not divide an hour"),
        ({"interval": "7m"}, "does not divide an hour"),
        ({"method": "cronjob"}, "needs the option image"),
        ({"image": "nodefit:1"}, "Set it to deployment or cronjob"),
        ({"listen": ":5000"}, "serves nothing"),
        ({"method": "systemd", "listen": "a b:1"}, "not an ADDRESS:PORT"),
        ({"scale": {"heartbeat_url": f"ftp://{SECRET}"}}, r"wrong: It is not an http or https URL\. Leave"),
        ({"user": "no-such-user"}, "has no user"),
        ({"cron_dir": "/tmp/a\n* * * * *"}, "line breaks"),
        ({"cron_dir": "/dev/null/cron"}, "Cannot write in"),
        ({"extra_env": {"A B": "1"}}, "not a variable's name"),
        ({"scale": {"bufer_spare_nodes": 1}}, "Did you mean buffer_spare_nodes"),
        ({"scale": {"timetable": [{"start": "x", "end": "@daily"}]}}, "not a cron expression"),
        ({"scale": {"kubeconfig": "config"}}, "relative path"),
        ({"scale": {"metrics_file": "/nonexistent/nodefit.prom"}}, "no folder for the metrics_file"),
        ({"extra_env": {"AWS_SESSION_TOKEN": "fake"}}, "would stop when it expires"),
        ({"verify": True}, "Nothing was installed.*Cannot load the kubeconfig"),
    ],
)
def test_bad_input_installs_nothing(install, tmp_path, options, words):
    with pytest.raises(NodefitError, match=words):
        install(**options)
    assert not list(tmp_path.iterdir())
