import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.spec import options_of
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._registry import MODULES, ROLES
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._variables import from_text, refuse_unknown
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
        ("nodefit_", "nodefit_aws_region", "nodefit_region"),
        ("nodefit_", "NODEFIT_REGION", "nodefit_region"),
        ("cluster_autoscaler_", "nodefit_version", "cluster_autoscaler_version"),
    ],
)
def test_a_misspelt_variable_is_refused(prefix, typed, meant):
    with pytest.raises(NodefitError, match=f"{typed} sets no option. Did you mean {meant}"):
        refuse_unknown({typed: "any"}, prefix)


@given(st.sampled_from(sorted(ROLES)), st.booleans(), st.from_regex(r"[a-z_]{0,9}[0-9]", fullmatch=True))
def test_any_other_variable_with_our_prefixes_is_refused(role, is_common, name):
    variable = f"{'nodefit' if is_common else role}_{name}"
    with pytest.raises(NodefitError, match=f"{variable} sets no option"):
        refuse_unknown({"nodefit_region": "eu-west-1", variable: {"any": 1}}, f"{role}_")


def test_an_option_of_another_role_needs_the_common_prefix():
    refuse_unknown({"nodefit_scale_down_enabled": False, "doctor_who": 1}, "cluster_autoscaler_")
    with pytest.raises(NodefitError, match="flags go in cluster_autoscaler_extra_args"):
        refuse_unknown({"cluster_autoscaler_scale_down_enabled": False}, "cluster_autoscaler_")


def test_results_and_users_own_prefixes_are_let_be():
    refuse_unknown({"nodefit_out": {"changed": False}, "nodefit_hosts": "all", "prod_database": "x"}, "prod_")


@pytest.mark.parametrize("name", ROLES)
def test_no_variable_of_the_collection_is_taken_for_a_mistake(name):
    files = [*ROOT.glob("roles/**/*.yml"), *ROOT.glob("playbooks/**/*.yml"), *ROOT.glob("extensions/**/*.yml")]
    text = "".join(file.read_text() for file in files)
    words = set(re.findall(rf"(?<![\w.])(?:nodefit|{name})_\w+", text)) - set(MODULES)
    results = {word: {"changed": False} for word in re.findall(r"register: (\w+)", text)}
    refuse_unknown(dict.fromkeys(words) | results, f"{name}_")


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


def test_the_lookup_takes_either_spelling_and_skips_what_is_omitted(tmp_path):
    omitted = "{{ undefined | default(omit) }}"
    variables = {
        "nodefit_namespace": "common",
        "nodefit_region": omitted,
        "cluster_autoscaler_namespace": omitted,
        "cluster_autoscaler_manage_iam": omitted,
        "cluster_autoscaler_version": "1.31.2",
        "cluster_autoscaler_extra_args": {"v": 4, "expander": omitted},
    }
    query = "query('nodefit.autoscaler.module_options', 'cluster_autoscaler', 'role', prefix='cluster_autoscaler_')"
    task = {"ansible.builtin.copy": {"content": f"{{{{ {query} | to_json }}}}", "dest": str(tmp_path / "found")}}
    tasks = [task, task | {"vars": {"cluster_autoscaler_autoscaler_version": "1.31.3"}}]
    play = {"hosts": "localhost", "gather_facts": False, "vars": variables, "tasks": tasks}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    command = [Path(sys.executable).with_name("ansible-playbook"), tmp_path / "play.yml"]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    options, own = json.loads((tmp_path / "found").read_text())
    assert options == {"namespace": "common", "autoscaler_version": "1.31.2", "extra_args": {"v": 4}}
    assert own["manage_iam"] is True
    assert "and cluster_autoscaler_version differ" in result.stdout
