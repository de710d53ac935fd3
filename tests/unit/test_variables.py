import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.spec import options_of
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._registry import MODULES, ROLES
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._variables import from_text, refuse_misspelt
from tools.generate import ROOT

SCALE = options_of(MODULES["scale"])


@pytest.mark.parametrize(
    ("prefix", "typed", "meant"),
    [
        ("nodefit_", "nodefit_scale_down_enable", "nodefit_scale_down_enabled"),
        ("nodefit_", "nodefit_group", "nodefit_groups"),
        ("nodefit_", "nodefit_Cluster_Name", "nodefit_cluster_name"),
        ("scheduled_scale_", "nodefit_clustername", "nodefit_cluster_name"),
        ("scheduled_scale_", "scheduled_scale_max_node_total", "scheduled_scale_max_nodes_total"),
        ("scheduled_scale_", "nodefit_manage_iam", "scheduled_scale_manage_iam"),
    ],
)
def test_a_misspelt_variable_is_refused(prefix, typed, meant):
    with pytest.raises(NodefitError, match=f"{typed} sets no option. Did you mean {meant}"):
        refuse_misspelt([typed], SCALE, prefix)


def test_users_own_variables_are_let_be():
    refuse_misspelt(["nodefit_version", "nodefit_regions", "nodefit_region", "nodefit_hosts"], SCALE, "nodefit_")


@pytest.mark.parametrize("name", ROLES)
def test_no_variable_of_the_collection_is_taken_for_a_mistake(name):
    files = [*ROOT.glob("roles/**/*.yml"), *ROOT.glob("playbooks/**/*.yml"), *ROOT.glob("extensions/**/*.yml")]
    words = {word for file in files for word in re.findall(rf"\b(?:nodefit|{name})_\w+", file.read_text())}
    for module in ROLES[name].modules:
        options = options_of(MODULES[module])
        for word in words:
            refuse_misspelt([word], options, f"{name}_")


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("groups", "a, b", ["a", "b"]),
        ("groups", "[a,b]", ["a", "b"]),
        ("groups", '["a","b"]', ["a", "b"]),
        ("prices", "m5.large=0.1,c5.large=0.2", {"m5.large": "0.1", "c5.large": "0.2"}),
        ("prices", "{m5.large: 0.1}", {"m5.large": 0.1}),
        ("buffer_room_for", "{count: 2}", [{"count": 2}]),
        ("cluster_name", "[a,b]", "[a,b]"),
    ],
)
def test_text_is_read_as_its_options_type(name, text, value):
    assert from_text(SCALE[name], text) == value


@pytest.mark.parametrize("text", ["cheap", "{a: 1"])
def test_text_that_is_no_mapping_names_the_option(text):
    with pytest.raises(NodefitError, match="The option prices"):
        from_text(SCALE["prices"], text)


def test_the_lookup_reads_text_and_refuses_a_misspelling(tmp_path):
    task = {"ansible.builtin.debug": {"msg": "{{ lookup('nodefit.autoscaler.module_options', 'scale').groups[1] }}"}}
    tasks = [task, task | {"vars": {"nodefit_pause": True}}]
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    command = [Path(sys.executable).with_name("ansible-playbook"), tmp_path / "play.yml", "-e", "nodefit_groups=[a,b]"]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert '"msg": "b"' in result.stdout
    assert "Did you mean nodefit_paused?" in result.stdout
