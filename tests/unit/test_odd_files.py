"""Files that were edited by hand, or copied from elsewhere: a result, or an error that names the cause."""

import io
import json
import sys
from functools import reduce
from operator import getitem

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._documents import parse_yaml
from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.pods import Volume
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.scale.snapshot_file import dump, parse
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._cli.main import main
from tests.unit.scaling.world import AT_ONCE, World

GROUP = ("cluster", "groups", 0)
FATAL = "F0502 10:11:12.131415       1 main.go:42] Failed to create AWS Manager: WebIdentityErr: Zoë\n"


def saved():
    world = World()
    world.pods("web", on=world.group("workers", nodes=2), claims=("default/data",))
    world.pods("big", cpu="1900m")
    world.snapshot.volumes["default/data"] = Volume(driver="ebs.csi.aws.com")
    return dump(world.observed())


def edited(path, value):
    file = json.loads(saved())
    reduce(getitem, path[:-1], file)[path[-1]] = value
    world = World()
    world.restore(parse(json.dumps(file), "file"))
    return world


def paths(value, above=()):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*above, key)
        yield from paths(value[key], (*above, key))


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("cluster", "volumes"), {}, "uses default/data, which is not in volumes"),
        (("cluster", "now"), 1.8e12, "now is not a time"),
        (("cluster", "nodes", 1, "name"), "node-000001", "2 nodes are called node-000001"),
        (("cluster", "nodes", 0, "allocatable", "cpu"), -1, "negative amount"),
        (("workloads", 0, 0, "requests", "cpu"), -1, "negative request"),
        ((*GROUP, "zones"), [], "workers has no zones"),
        ((*GROUP, "desired"), -1, "negative size"),
        ((*GROUP, "min_size"), 10**9, "past the limit"),
        ((*GROUP, "instances", 0, "weight"), 0, "weight below 1"),
        ((*GROUP, "launch", "machines", 0, "weight"), 0, "weight below 1"),
        ((*GROUP, "launch", "machines", 0, "memory"), -1, "machine of negative size"),
    ],
)
def test_an_impossible_snapshot_is_refused(path, value, message):
    with pytest.raises(NodefitError, match=message):
        edited(path, value)


@settings(max_examples=300)
@given(st.sampled_from(list(paths(json.loads(saved())))), st.sampled_from([0, -1, 10**9, 10**30, "", "gone", [], {}]))
def test_any_edit_of_a_snapshot_gives_a_plan_or_an_error(path, value):
    try:
        message = edited(path, value).result(**AT_ONCE)["msg"]
    except NodefitError as error:
        message = str(error)
    assert message.endswith(".")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: !!bool maybe", "does not fit its tag"),
        ("a: !!timestamp noon", "does not fit its tag"),
        ("a:\xa0b\nc: d", "no-break spaces"),
        ("```yaml\na: b\n```", "fences"),
    ],
)
def test_odd_yaml_names_its_cause(text, message):
    with pytest.raises(NodefitError, match=message):
        parse_yaml(text, "file")


def test_a_log_copied_from_a_web_page_reads_like_the_original(tmp_path, capsys):
    def report(text):
        (tmp_path / "log").write_text(text, encoding="utf-8")
        return main(["doctor", "--logs", str(tmp_path / "log")]), capsys.readouterr().out

    assert report(FATAL.replace(" ", "\xa0")) == report(FATAL)


def test_a_terminal_that_lacks_a_letter_gets_its_code(tmp_path, monkeypatch):
    (tmp_path / "log").write_text(FATAL, encoding="utf-8")
    written = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written, "ascii", write_through=True))
    main(["doctor", "--logs", str(tmp_path / "log")])
    assert rb"Zo\xeb" in written.getvalue()


@pytest.mark.parametrize(
    "text", ["", "\ufeff", "\r\n", "# failed\n", "---\n", "null", "cluster_name:\n", "Groups: ''\nconsolidate: true\n"]
)
def test_a_config_that_a_failed_template_left_is_an_error(text, tmp_path, capsys):
    (tmp_path / "scale.yml").write_text(text)
    assert main(["scale", "--config", str(tmp_path / "scale.yml")]) == 1
    assert "empty" in capsys.readouterr().err


@pytest.mark.parametrize("flag", ["--config", "--cluster-name", "--groups"])
def test_so_is_a_flag_that_an_unset_variable_left_empty(flag, capsys):
    assert main(["scale", flag, ""]) == 1
    assert "empty" in capsys.readouterr().err
