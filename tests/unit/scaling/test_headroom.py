import pytest

from tests.unit.scaling.world import AT_ONCE, World


@pytest.fixture
def world():
    """Two nodes of 1930m, each with 1500m requested, and a group that is not in use."""
    world = World()
    world.pods("web", cpu="1500m", on=world.group("workers", nodes=2))
    world.group("idle", "m5.4xlarge")
    return world


@pytest.mark.parametrize(
    ("options", "nodes"),
    [
        ({}, 0),
        ({"buffer_cpu_percentage": 28}, 0),
        ({"buffer_cpu_percentage": 30}, 1),
        ({"buffer_cpu_fixed": "4"}, 2),
        ({"buffer_memory_fixed": "19Gi"}, 1),
        ({"buffer_pods_fixed": 60}, 1),
        ({"buffer_spare_nodes": 2}, 2),
        ({"buffer_room_for": [{"count": 2, "cpu": "400m"}]}, 0),
        # 860m is free in all, but no node has 800m.
        ({"buffer_room_for": [{"count": 1, "cpu": "800m"}]}, 1),
    ],
)
def test_headroom_is_bought_once_and_then_kept(world, options, nodes):
    assert world.plan(**options).new_nodes.get("workers", 0) == nodes
    added = [world.node("workers") for _ in range(nodes)]

    steady = world.result(**options, **AT_ONCE)

    assert not steady["changed"]
    assert {node["code"] for node in steady["nodes"] if node["name"] in added} <= {"headroom"}
    assert world.result(**AT_ONCE)["summary"]["nodes_removed"] == nodes


def test_a_pod_on_the_spare_node_does_not_call_for_another(world):
    world.pods("small", cpu="200m", on=[world.node("workers")])
    assert world.bought(buffer_spare_nodes=1) == {}


def test_spare_nodes_are_kept_in_each_zone_in_use():
    world = World()
    for zone in "abc":
        nodes = world.group(f"in-{zone}", zones=zone, nodes=int(zone != "c"))
        world.pods(f"web-{zone}", len(nodes), cpu="1", on=nodes)
    assert world.bought(buffer_spare_nodes=1) == {"in-a": 1, "in-b": 1}


def test_an_idle_cluster_keeps_its_spare_nodes():
    world = World()
    world.group("workers", nodes=3)
    assert world.result(buffer_spare_nodes=1, scale_down_step_fixed=3, **AT_ONCE)["groups"][0]["after"] == 1


def test_headroom_that_cannot_be_had_is_reported(world):
    world.edit_group("workers", max_size=2)
    assert "lacks headroom" in world.result(buffer_spare_nodes=1)["warnings"][0]


def test_room_for_pods_wakes_an_empty_cluster():
    world = World()
    world.group("workers")
    assert world.bought(buffer_room_for=[{"count": 3, "cpu": "900m"}]) == {"workers": 2}
