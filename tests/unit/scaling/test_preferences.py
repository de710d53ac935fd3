"""A removal keeps what people asked for."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.unit.scaling.running import Running
from tests.unit.scaling.simulation import HOSTNAME, ZONE


def codes(result):
    return sorted(node["code"] for node in result["nodes"])


@settings(max_examples=12)
@given(st.integers(2, 8), st.sampled_from([HOSTNAME, ZONE]), st.integers(0, 99))
def test_replicas_that_prefer_to_be_apart_keep_two_nodes_and_no_more(replicas, key, seed):
    world = Running(seed)
    nodes = world.group("workers", zones="abc", nodes=replicas, suspended=("AZRebalance",))
    world.deploy("dns", on=nodes, apart=key)

    def check():
        assert len({world.named(name).labels[key] for name in world.nodes_of("dns")}) > 1

    assert codes(world.run(60, check)) == ["preference"] * 2


@pytest.mark.parametrize(("options", "key"), [({"honor_pod_preferences": False}, HOSTNAME), ({}, ZONE)])
def test_a_preference_that_is_waived_or_was_never_met_keeps_no_node(options, key):
    world = Running(**options)
    world.deploy("dns", on=world.group("workers", nodes=2), apart=key)
    assert codes(world.run(30)) == ["needed"]


def test_pods_stay_on_the_kind_of_node_that_they_prefer():
    world = Running()
    world.group("plain", nodes=1, min=1)
    fast = world.group("fast", nodes=3, launch={"labels": {"disk": "fast"}})
    world.deploy("db", on=fast, prefers={"disk": "fast"})
    assert codes(world.run(40)) == ["minimum_size", "preference"]
    assert set(world.nodes_of("db")) < set(fast)


@pytest.mark.parametrize("launch", [{"spot": True}, {"labels": {"eks.amazonaws.com/capacityType": "SPOT"}}])
def test_on_demand_nodes_shrink_past_an_empty_spot_node(launch):
    world = Running()
    world.group("spot", nodes=1, min=1, launch=launch)
    on_demand = world.group("on-demand", nodes=4)
    world.deploy("web", on=on_demand)
    assert codes(world.run(40)) == ["minimum_size", "on_demand"]
    assert set(world.nodes_of("web")) < set(on_demand)
    assert not any(node.taints for node in world.snapshot.nodes)


@pytest.mark.parametrize(("options", "prefers"), [({"move_pods_to_spot": True}, None), ({}, {"pool": "spot"})])
def test_pods_move_to_spot_if_the_user_or_the_pod_asks(options, prefers):
    world = Running(**options)
    spot = world.group("spot", nodes=1, min=1, launch={"spot": True, "labels": {"pool": "spot"}})
    world.deploy("web", on=world.group("on-demand", nodes=1), prefers=prefers)
    world.run(20)
    assert world.nodes_of("web") == spot


@pytest.mark.parametrize(("to_spot", "group"), [(False, "small"), (True, "spot")])
def test_consolidation_picks_spot_nodes_only_if_asked(to_spot, group):
    world = Running(consolidate=True, move_pods_to_spot=to_spot)
    world.group("small")
    world.group("spot", launch={"spot": True})
    world.deploy("web", on=world.group("large", "m5.4xlarge", nodes=1))
    assert [node["group"] for node in world.run(40)["nodes"]] == [group]


def test_a_stateful_pod_that_takes_several_passes_to_stop_stays_on_demand():
    world = Running()
    world.group("spot", nodes=1, min=1, launch={"spot": True})
    on_demand = world.group("on-demand", nodes=2)
    world.deploy("db", on=on_demand, kind="stateful", seconds_to_stop=200)
    world.run(40)
    assert world.referee.counts["evicted"] == 1 and set(world.nodes_of("db")) < set(on_demand)
