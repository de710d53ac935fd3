import argparse

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.kubeconfig import resolve
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.connection import (
    AwsConnection,
    KubeConnection,
)
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.scale import ScaleOptions
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.spec import options_of
from ansible_collections.nodefit.autoscaler.plugins.module_utils._units import (
    format_duration,
    format_quantity,
    parse_duration,
    parse_quantity,
)
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._cli.flags import add_flags, read_options
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._registry import MODULES
from tools.generate import ROOT, json_schema

CONFIG = """\
cluster_name: prod
groups: [a, b]
scale_down_unneeded_time: 5m
prices:
  m5.large: 0.1
buffer_room_for:
  - {count: 2, cpu: 500m}
"""
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5) | st.integers(), inner, max_size=3),
    max_leaves=5,
)


def from_flags(*argv):
    parser = argparse.ArgumentParser()
    add_flags(parser, ScaleOptions)
    return read_options(ScaleOptions, parser.parse_args(argv))


def from_file(tmp_path, content, *argv):
    (tmp_path / "config.yml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return from_flags("--config", str(tmp_path / "config.yml"), *argv)


def test_flags_a_file_and_module_parameters_mean_the_same(tmp_path):
    flags = ["--cluster-name=prod", "--groups=a", "--groups=b", "--scale-down-unneeded-time=5m"]
    flags += ["--prices=m5.large=0.1", "--buffer-room-for={count: 2, cpu: 500m}"]
    options = load(ScaleOptions, yaml.safe_load(CONFIG))

    assert from_flags(*flags) == from_file(tmp_path, CONFIG) == options
    assert (options.scale_down_unneeded_time, options.buffer_room_for[0].cpu) == (300, 500)
    jsonschema.validate(yaml.safe_load(CONFIG), json_schema(ScaleOptions))


def test_a_flag_wins_over_the_file(tmp_path):
    assert from_file(tmp_path, CONFIG, "--cluster-name", "test").cluster_name == "test"


@pytest.mark.parametrize(
    "saved",
    [
        CONFIG.replace("\n", "\r\n").encode(),
        CONFIG.encode("utf-8-sig"),
        CONFIG.encode("utf-16"),
        CONFIG.replace("cluster_name", "Cluster-Name").replace(": 5m", ":\t5m  ").encode(),
        f"---\n{CONFIG}...\n".encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    assert from_file(tmp_path, saved) == from_file(tmp_path, CONFIG)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("clustr_name: a", "no option clustr_name. Did you mean cluster_name"),
        ("prices:\n\tm5.large: 1", "line 2.*never tabs"),
        ("groups: a\ngroups: b", "line 2, sets groups a second time"),
        ("- a", "one mapping"),
        ("scale_down_unneeded_time: 10", "not a duration"),
        ("scale_down_unneeded_time: -5m", "not a duration"),
        ("scale_down_step_percentage: 10", "at most 1"),
        ("prices: {m5.large: -1}", "at least 0"),
        ("prices: {m5.large: .nan}", "prices.m5.large must be a number"),
        ("buffer_room_for: [{cpu: 1}]", r"buffer_room_for\[0\].count is required"),
        ("buffer_memory_fixed: 1GB", "not a Kubernetes quantity"),
        ("region: eu-west-1a", "Use its region, eu-west-1"),
        ("region: a\naws_region: b", "given twice"),
        (b"cluster_name: caf\xe9", "Save it as UTF-8"),
        ("a: " + "[" * 100 + "]" * 100, "levels of nesting"),
        ("a: " + "[" * 100_000, "nesting"),
        ("k0: &k0 [x]\n" + "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n},' * 9}]\n" for n in range(12)), "1,000,000 values"),
        ("groups: &a [*a]", "levels of nesting"),
        ("#" * 9 * 2**20, "limit of 8 MiB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_names_its_cause(tmp_path, content, message):
    with pytest.raises(NodefitError, match=message):
        from_file(tmp_path, content)


def test_a_secret_is_in_no_message_or_repr(tmp_path):
    with pytest.raises(NodefitError) as error:
        from_file(tmp_path, 'api_key: "hunter2\nsecret_key: [hunter2')
    assert "hunter2" not in str(error.value) + repr(load(ScaleOptions, {"api_key": "hunter2"}))


def test_awx_variables_are_read(monkeypatch):
    monkeypatch.setenv("K8S_AUTH_VERIFY_SSL", "False")
    monkeypatch.setenv("K8S_AUTH_SSL_CA_CERT", "/ca.pem")
    options = load(KubeConnection, {})
    assert (options.validate_certs, options.ca_cert) == (False, "/ca.pem")


@pytest.mark.parametrize("section", MODULES.values(), ids=MODULES)
@given(data=st.data())
def test_any_value_is_accepted_or_refused_cleanly(section, data):
    given_values = data.draw(st.dictionaries(st.sampled_from(sorted(options_of(section))), VALUES, max_size=2))
    try:
        assert isinstance(load(section, {"cluster_name": "prod"} | given_values), section)
    except NodefitError as error:
        assert str(error).endswith((".", "?"))


def test_action_groups_hold_every_module_that_takes_their_options():
    groups = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["action_groups"]
    for name, connection in {"aws": AwsConnection, "k8s": KubeConnection}.items():
        assert groups[name] == sorted(module for module, section in MODULES.items() if issubclass(section, connection))


@pytest.mark.parametrize(
    ("resource", "text", "amount"),
    [
        ("cpu", "0.1", 100),
        ("cpu", "1u", 1),
        ("memory", "1.5Gi", 3 * 2**29),
        ("memory", "1e3", 1000),
        ("memory", "100m", 1),
    ],
)
def test_quantities_round_up(resource, text, amount):
    assert parse_quantity(resource, text) == amount


@given(st.sampled_from(["cpu", "memory"]), st.integers(0, 2**62))
def test_quantities_survive_formatting(resource, amount):
    assert parse_quantity(resource, format_quantity(resource, amount)) == amount


@given(st.integers(0, 10**8))
def test_durations_survive_formatting(seconds):
    assert parse_duration(format_duration(seconds)) == seconds


def test_a_host_without_a_scheme_gets_its_token_over_tls():
    cluster, user, _ = resolve(load(KubeConnection, {"host": "api.example.com:6443", "api_key": "secret"}))
    assert (cluster.server, user.token) == ("https://api.example.com:6443", "secret")
