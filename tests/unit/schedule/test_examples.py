"""The alert rules and the execution environment, each before the program that reads it."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[3]
BUILDER = [sys.executable, "-m", "ansible_builder"]


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_alerts_fire_within_two_intervals_of_the_last_pass_and_while_launches_fail(tmp_path):
    def firing(minutes, count):
        labels = 'ALERTS{alertname="NodefitPassesStopped", alertstate="firing", cluster="prod", severity="critical"}'
        return {"expr": "ALERTS", "eval_time": f"{minutes}m", "exp_samples": [{"labels": labels, "value": 1}] * count}

    tests = [
        {
            "interval": "1m",
            "input_series": [
                {"series": 'nodefit_last_pass_timestamp_seconds{cluster="prod"}', "values": values},
                {"series": 'nodefit_expected_interval_seconds{cluster="prod"}', "values": "60x20 stale"},
            ],
            "promql_expr_test": [firing(21, 0), firing(22, 1), firing(120, 1)],
        }
        for values in ("0+60x20 1200x100", "0+60x20 stale")
    ]
    waiting = 'ALERTS{alertname="NodefitPodsGetNoNode", alertstate="firing", cluster="prod", severity="warning"}'
    # The pods are now unplaceable, and now wait for the next try.
    series = {"unplaceable": "5x5 0x20", "delayed": "0x5 5x20"}
    tests += [
        {
            "interval": "1m",
            "input_series": [{"series": f'nodefit_pods_{k}{{cluster="prod"}}', "values": v} for k, v in series.items()],
            "promql_expr_test": [
                {"expr": "ALERTS", "eval_time": "16m", "exp_samples": [{"labels": waiting, "value": 1}]}
            ],
        }
    ]
    file = tmp_path / "test.yml"
    file.write_text(yaml.safe_dump({"rule_files": [str(ROOT / "docs/examples/alerts.yml")], "tests": tests}))
    subprocess.run(["promtool", "test", "rules", file], check=True)


def test_ansible_builder_finds_every_requirement(tmp_path):
    collection = tmp_path / "ansible_collections/nodefit/autoscaler"
    shutil.copytree(ROOT / "meta", collection / "meta")
    for name in ("galaxy.yml", "requirements.txt"):
        shutil.copy(ROOT / name, collection)

    subprocess.run([*BUILDER, "introspect", tmp_path, "--write-pip", tmp_path / "found.txt"], check=True)

    found = [line.partition(" ")[0] for line in (tmp_path / "found.txt").read_text().splitlines()]
    # It leaves out PyYAML, which ansible-core brings.
    assert found == [line for line in (ROOT / "requirements.txt").read_text().split() if "PyYAML" not in line]


def test_ansible_builder_accepts_the_example_definition(tmp_path):
    shutil.copy(ROOT / "docs/examples/execution-environment.yml", tmp_path)
    tarball = f"nodefit-autoscaler-{yaml.safe_load((ROOT / 'galaxy.yml').read_text())['version']}.tar.gz"
    (tmp_path / tarball).touch()

    subprocess.run([*BUILDER, "create", "--output-filename", "Containerfile"], cwd=tmp_path, check=True)

    assert (tmp_path / "context/_build/collection" / tarball).exists()
    steps = (tmp_path / "context/Containerfile").read_text()
    assert "centos:stream9" in steps and "$PKGMGR install $PYPKG" in steps
