"""Each field of a state of format 1 has its place in format 2. tests/integration/test_upgrade.py runs the releases."""

import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.migration import read_state
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.pods import demand_key
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.state import KnownGroup, Replacement
from tests.unit.scaling.world import START, World

NODE = {"name": "bad", "labels": {}, "allocatable": {"cpu": 1}}
FULL = {
    "groups": ["a"],
    "group_uids": ["uid"],
    "cluster_uid": "cluster",
    "proved": {"a": "proof"},
    "tried": {"b": ""},
    "scaled_up": {"a": 50},
    "purchase": {"at": 50, "sizes": {"a": 4}, "demands": {"web": 7}},
    "orders": {"a": [{"at": 50, "nodes": 2, "demands": ["web"], "zones": {}, "known": [], "names_zones": True}]},
    "loads": {"a": [{"pods": {"load": 4}, "node": "new", "opened": 90}, {"pods": {"load": 3}, "zone": "z"}]},
    "backoff": {"b": {"until": 900, "strikes": 2, "reason": "i-1 did not join", "causes": ["i-1"], "launch_key": "k"}},
    "misses": {
        "a": {
            "": {"key": "k", "reason": "tainted", "demands": ["db"], "strikes": 1, "until": 800, "node": NODE},
            "z": {"key": "k", "reason": "skipped", "strikes": 1, "until": 700, "instances": 2},
        }
    },
    "refused": {"a": 10},
    "failed_drains": {"stuck": [20, "a budget"]},
    "interruptions": {"spot": {"count": 3, "at": 30}},
    "renewals": {"a": {"count": 1, "at": 40}},
    "tight": [1, 2],
    "attempt": {"load": [3, 4], "cost": 1.5, "groups": "digest"},
    "replacement": {"old": ["big"], "new": {"a": 2}, "saving": 0.5, "due": 45, "stage": "buying", "sizes": {"a": 4}},
    "terminated": {"i-2": 60},
    "others": [{"groups": ["c"], "last_pass": 70, "unneeded_since": {"idle": 65}, "tight": [5, 6]}],
}


def migrated(old):
    return read_state(json.dumps(old).encode(), 1)


def test_a_purchase_becomes_a_request_for_each_node():
    first, second, failed, ended = migrated(FULL).requests
    assert (first.at, first.stage, first.since, first.node, first.demands) == (50, "ready", 90, "new", {"web": 7})
    assert (second.stage, second.zone, second.load, second.names_zone) == ("requested", "z", {"load": 3}, True)
    assert (failed.instance, failed.failure, ended.instance, ended.stage) == ("i-1", "join", "i-2", "ended")


def test_every_way_to_give_up_becomes_a_retry():
    retries = {each.subject: each for each in migrated(FULL).retries}
    assert {subject: (each.strikes, each.until) for subject, each in retries.items() if not each.load} == {
        ("join", "b", "", ""): (2, 900),
        ("unsuited", "a", "", ""): (1, 800),
        ("zone", "a", "z", ""): (1, 700),
        ("refused", "a", "", ""): (1, 10 + 1800),
        ("drain", "", "", "stuck"): (1, 20 + 180),
        ("replacement", "", "", "spot"): (3, 30 + 12 * 3600),
        ("replacement", "a", "", ""): (1, 40),
    }
    assert {subject[:2]: (each.load, each.cost, each.key) for subject, each in retries.items() if each.load} == {
        ("flap", "a"): ((1, 2), 0, ""),
        ("flap", "c"): ((5, 6), 0, ""),
        ("consolidation", "a"): ((3, 4), 1.5, "digest"),
    }
    assert retries["unsuited", "a", "", ""].evidence.name == "bad"


def test_what_is_known_of_groups_and_schedules_is_kept():
    state = migrated(FULL)
    assert state.known_groups == {"a": KnownGroup("uid", "proof", scaled_up=50), "b": KnownGroup(tried="")}
    assert state.replacements == [Replacement("cost", ("big",), {"a": 2}, 50, "buying", 0.5)]
    assert (state.sizes["a"].desired, state.others[0].unneeded_since) == (4, {"idle": 65})


@pytest.mark.parametrize(
    ("fields", "stage", "entered"),
    [
        ({}, "tainted", 0),
        ({"has_evicted": True}, "draining", 0),
        ({"has_evicted": True, "emptied": 5}, "empty", 5),
        ({"emptied": 5, "sent": 6, "tries": 1}, "terminating", 6),
        ({"sent": 6, "done": True}, "terminated", 6),
    ],
)
def test_a_removal_gets_its_stage(fields, stage, entered):
    removal = migrated({"removals": {"node": {"instance_id": "i-1", **fields}}}).removals["node"]
    assert (removal.stage, removal.entered, removal.tries) == (stage, entered, fields.get("tries", 0))


def test_pods_that_a_purchase_was_for_get_no_more_even_if_they_seem_not_to_fit():
    world = World()
    world.group("workers")
    pods = world.pods("web", 3, "1500m")
    world.edit_group("workers", desired=2)
    purchase = {"at": START, "sizes": {"workers": 2}, "demands": {demand_key(pods[0].pod_class): 3}}
    world.snapshot.state = migrated({"groups": ["workers"], "purchase": purchase})
    assert not world.bought()


_JUNK = st.recursive(
    st.none() | st.integers(-5, 5) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["a", "at", "old"]), inner, max_size=2),
    max_leaves=4,
)


@given(
    st.dictionaries(st.sampled_from(sorted(FULL)), _JUNK, min_size=1, max_size=2),
    st.sets(st.sampled_from(sorted(FULL))),
)
def test_any_other_content_is_read_or_called_damaged(damage, missing):
    try:
        state = migrated({key: value for key, value in (FULL | damage).items() if key not in missing})
    except msgspec.DecodeError:
        return
    assert read_state(msgspec.json.encode(state), 2).groups == state.groups
