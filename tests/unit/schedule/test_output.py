"""The command, planning from a snapshot."""

import json
from html.parser import HTMLParser

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.scale.snapshot_file import dump
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._cli.main import main
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._report.terminal import drain_progress
from tests.unit.scaling.world import AT_ONCE, World

ODD = "[red]x[/] :smile: <script>\"'&\x1b[2J\n"


@pytest.fixture
def run(tmp_path, capsys):
    def scale(world, *flags):
        file = tmp_path / "snapshot.json"
        file.write_bytes(dump(world.observed()))
        code = main(["scale", "--snapshot", str(file), "--scale-down-unneeded-time", "0s", *map(str, flags)])
        return code, *capsys.readouterr()

    return scale


def cluster(busy=2, idle=1, group="workers"):
    world = World()
    nodes = world.group(group, nodes=busy + idle, max=5000)
    world.pods("web", cpu="1500m", on=nodes[:busy], owner_kind="")
    world.pods("huge", 3, cpu="64")
    return world


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


def test_the_plan_is_shown_with_its_cost_and_its_reasons(run):
    code, out, _ = run(cluster(), "--prices", "m5.large=0.1")

    assert code == 0
    for words in ("3 -> 2", "$0.300 -> $0.200 (-$73 a month)", "████████░░  78%", "no controller", "huge (3 pods)"):
        assert words in out
    assert out.endswith("Dry run: a pass would remove 1 node and leave 3 pods pending.\n")
    assert "removed" not in out


def test_a_thousand_nodes_fit_on_a_screen_and_are_all_on_the_page(run, tmp_path):
    world = cluster(busy=900, idle=100)
    _, out, _ = run(world, "--report", tmp_path / "pass.html")

    assert len(out.splitlines()) < 30
    assert "900    no_controller" in out
    text = Page(tmp_path / "pass.html").text
    assert all(node.name in text for node in world.snapshot.nodes)


def test_names_stay_text_on_the_terminal_and_on_the_page(run, tmp_path):
    _, out, _ = run(cluster(group=ODD), "--report", tmp_path / "pass.html", "--cluster-name", ODD)

    assert "[red]x[/] :smile: <script>" in out
    assert "\x1b" not in out
    page = Page(tmp_path / "pass.html")
    assert ODD in page.text
    assert not page.tags & {"script", "link", "img"}
    assert page.attributes <= {"lang", "charset", "name", "content", "http-equiv", "class", "style", "title"}


def test_quiet_prints_a_line_for_each_change_and_nothing_else(run):
    assert run(cluster(), "--quiet") == (0, "would remove node-000003: it is empty\n", "")
    assert run(cluster(idle=0), "--quiet") == (0, "", "")


def test_json_is_the_modules_result_and_tells_of_a_failure(run):
    assert json.loads(run(cluster(), "--output", "json")[1]) == cluster().result(**AT_ONCE)

    code, out, err = run(cluster(), "--output", "json", "--buffer-spare-nodes", "many")
    assert (code, json.loads(out)["failed"], json.loads(out)["changed"]) == (1, True, False)
    assert err == f"nodefit: {json.loads(out)['msg']}\n"


def test_a_report_that_cannot_be_written_stops_the_pass_first(run, tmp_path):
    code, out, err = run(cluster(), "--report", tmp_path / "missing" / "pass.html")
    assert (code, out) == (1, "")
    assert "folder that exists" in err


def test_a_drain_shows_its_progress_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with drain_progress() as progress:
        progress({"a": 3, "b": 2})
    assert "Draining 2 nodes: 5 pods to go" in capsys.readouterr().err


def test_changes_lead_then_what_needs_a_person_and_the_rest_is_counted(run):
    world = cluster()
    busy = world.group("busy", nodes=4)
    world.pods("api", cpu="1500m", on=busy)
    out = run(world)[1]

    order = ["Changes", "would remove", "Needs attention", "huge (3 pods)", "cannot go", "Nodes that stay"]
    assert out.startswith("Changes") and sorted(order, key=out.index) == order
    assert any(line.split()[:1] == ["4"] for line in out.splitlines())
    assert not any(name in out for name in busy)
