"""The command's help and version."""

import re
import shutil
import subprocess
import sys

import pytest
import yaml

from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.scale import ScaleOptions
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.spec import options_of
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._cli.main import main
from tests.integration.examples import ROOT


def printed(capsys, *arguments):
    with pytest.raises(SystemExit, match=r"^0$"):
        main(arguments)
    return capsys.readouterr().out


@pytest.mark.parametrize("command", [(), ("scale",)])
def test_the_version_is_the_collections(capsys, command):
    version = yaml.safe_load((ROOT / "galaxy.yml").read_text())["version"]
    assert printed(capsys, *command, "--version") == f"nodefit {version}\n"


def test_a_copy_without_galaxy_yml_knows_its_version(capsys, tmp_path):
    shutil.copytree(ROOT / "plugins", tmp_path / "plugins")
    command = [sys.executable, "-c", "from plugins.plugin_utils._cli.main import main; main()", "--version"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == printed(capsys, "--version")


def test_the_help_of_scale_leads_with_ten_options_and_lists_all(capsys):
    sections = printed(capsys, "scale", "--help").split("\n\n")
    first, *rest = filter(None, (re.findall(r"(?m)^  --([\w-]+)", section) for section in sections))
    assert len(first) == 10
    assert {"cluster-name", "dry-run"} <= set(first)
    assert {name.replace("_", "-") for name in options_of(ScaleOptions)} <= set(first).union(*rest)


@pytest.mark.parametrize("words", [["--heartbeat", "secret"], ["--heartbeat_url=secret"]])
def test_a_misspelt_flag_is_named_without_its_value(words, capsys):
    with pytest.raises(SystemExit):
        main(["scale", *words])
    said = capsys.readouterr().err
    assert "--heartbeat" in said and "secret" not in said
