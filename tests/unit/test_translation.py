"""Cluster Autoscaler's flags and priorities, as options."""

import re
from fnmatch import fnmatchcase

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.command_line import parse_flags
from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.translation import translate
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.scale import ScaleOptions

GROUPS = ["spot-a", "spot-b", "eks-spot", "a-b", "general"]
PIECES = st.sampled_from(["spot", "a", "-", "b", ".", ".*", ".+", "(a|b)", "[a-c]", "l$", "^eks"])


def translated(line, priorities=None):
    return translate(parse_flags(["/cluster-autoscaler", *line.split()]), priorities, GROUPS)


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        ("--max-nodes-total=0", "max_nodes_total", None),
        ("--max-nodes-total 100", "max_nodes_total", 100),
        ("--cores-total=0:64", "max_cores_total", 64),
        ("--scale-down-unneeded-time=1m --scale-down-unneeded-time=1h30m", "scale_down_unneeded_time", 5400),
        ("--skip-nodes-with-local-storage=F", "skip_nodes_with_local_storage", False),
        ("--scale-down-enabled=false", "scale_down_enabled", False),
        ("--expendable-pods-priority-cutoff=-1", "expendable_pods_priority_cutoff", -1),
        ("--startup-taint=a --ignore-taint=b", "startup_taints", ["a", "b"]),
        ("--logtostderr --v=4 --leader-elect=false", "scale_down_utilization_threshold", 1),
    ],
)
def test_a_flag_gives_its_option(line, name, value):
    inheritance = translated(line)
    assert getattr(load(ScaleOptions, {"inherited": inheritance.options}), name) == value and not inheritance.left_out


@pytest.mark.parametrize(
    "line",
    [
        "--memory-total=0:9",
        "--new-flag=secret",
        "--cores-total=4:8",
        "--max-nodes-total=$(N)",
        "--expander=priority",
        "--skip-nodes-with-local-storage=$KEEP",
    ],
)
def test_what_is_not_carried_over_is_named(line):
    (note,) = translated(line).left_out
    assert (line.partition("=")[0].strip("-") in note) and "secret" not in note


def test_an_option_that_is_set_wins_even_at_its_default():
    inherited = translated("--scale-down-utilization-threshold=0.5 --nodes=1:5:general").options
    own = {"scale_down_utilization_threshold": 1, "group_options": [{"name": "general", "max_size": 9}]}
    options = load(ScaleOptions, {"inherited": inherited, **own})
    assert options.scale_down_utilization_threshold == 1 and [each.max_size for each in options.group_options] == [5, 9]


@given(
    st.dictionaries(st.integers(-5, 50), st.lists(st.lists(PIECES, min_size=1, max_size=3).map("".join)), min_size=1)
)
def test_groups_rank_as_the_priority_expander_ranks_them(levels):
    entries = translated("--expander=priority", yaml.safe_dump(levels)).options.get("group_options", [])

    def theirs(group):
        return max((n for n, each in levels.items() if any(re.search(one, group) for one in each)), default=-99)

    def ours(group):
        return [0, *(each["priority"] for each in entries if fnmatchcase(group, each["name"]))][-1]

    assert all((theirs(a) < theirs(b)) == (ours(a) < ours(b)) for a in GROUPS for b in GROUPS)
