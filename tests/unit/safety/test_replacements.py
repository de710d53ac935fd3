"""Nodes that are replaced: ahead of an interruption, for their cost, or for their launch template."""

import pytest

from tests.simulation.objects import AT_RISK, INTERRUPTED
from tests.simulation.troubles import ZONES

from .scenes import AT_ONCE, EVICT, busy_group, is_open, recorded, told
from .stories import (
    HOUR,
    MINUTE,
    admitted_waste,
    complaints,
    interrupt,
    is_served,
    launched,
    live,
    most_at_once,
    plans,
    until,
)


# Passes that come each minute need longer than a spot notice to learn that spot is sold out, and to boot a node.
@pytest.mark.parametrize(("watch", "notice"), [("55s", 120), ("0s", 300)])
@pytest.mark.parametrize("has_room", [False, True])
def test_pods_that_can_move_do_not_wait_for_one_that_cannot(world, watch, notice, has_room):
    [node] = world.aws.add_group("spot", 1, is_spot=True)
    world.cluster.deploy("base", world.aws.add_group("on-demand", 1, min=1), cpu=100 if has_room else 1800)
    tied = world.cluster.deploy("tied", [node], needs_spot=True)
    free = [world.cluster.deploy(name, [node]) for name in ("web", "api")]
    world.cluster.boot_time, world.cluster.ready_time = (15, 20), (5, 8)
    world.aws.sold_out.add("spot")
    world.schedule(watch=watch)
    world.wait(MINUTE - 1)
    lost = interrupt(world, node, INTERRUPTED, notice)
    world.wait(notice + 0.5)
    assert {pod.workload for pod in lost} <= {tied} and complaints(world)
    assert until(world, is_served(*free), 10) and len(launched(world)) == (not has_room)


def test_an_interrupted_node_does_not_wait_for_a_consolidation(world, watch):
    world.options["consolidate"] = True
    world.cluster.deploy("web", world.aws.add_group("large", 1, type="c5.2xlarge"), cpu=1000, zone=ZONES[0])
    world.aws.add_group("small")
    doomed, kept = world.aws.add_group("others", 2, min=2, zones=ZONES[1:2])
    api = world.cluster.deploy("api", [doomed, kept], cpu=300, zone=ZONES[1])
    world.cluster.boot_time = (10 * MINUTE, 10 * MINUTE)
    world.schedule(watch=watch)
    assert until(world, lambda: world.aws.groups["small"].live, 15 * MINUTE)
    lost = interrupt(world, doomed, INTERRUPTED)
    world.wait(121)
    assert not lost and is_served(api)()


def test_spot_nodes_that_are_all_at_risk_are_not_replaced_without_end(world, watch):
    group, web = busy_group(world, 1, is_spot=True)
    world.cluster.defects["workers"] = "at risk"
    world.cluster.taint(group.live[0].node, AT_RISK)
    world.schedule(watch=watch)
    world.wait(HOUR)
    assert 1 <= len(launched(world)) <= 6 and most_at_once(launched(world)) <= 3
    assert until(world, is_served(web), MINUTE) and any(result["retries"] for result in plans(world))


def outdated(world, nodes=3, **settings):
    group, web = busy_group(world, nodes, **settings)
    world.make_pass()
    world.aws.release(group)
    return group, web


def is_current(group):
    return lambda: all(each.version == group.version for each in group.live)


def test_outdated_nodes_stay_by_default(world, watch):
    group, _ = outdated(world)
    world.schedule(watch=watch)
    world.wait(15 * MINUTE)
    assert not launched(world) and all(is_open(each.node) for each in group.live)


@pytest.mark.parametrize("follows_latest", [False, True], ids=["pinned", "latest"])
def test_current_nodes_are_not_replaced(world, follows_latest):
    busy_group(world, 3, version=4, follows_latest=follows_latest)
    world.schedule(replace_outdated_nodes=True)
    world.wait(15 * MINUTE)
    assert not any(result["changed"] for result in world.results)


@pytest.mark.parametrize(
    "settings",
    [{}, {"follows_latest": True}, {"zones": ZONES, "rebalances": True}, {"min": 3}],
    ids=["pinned", "latest", "rebalanced", "at its minimum"],
)
def test_outdated_nodes_are_replaced_new_node_first(world, watch, settings):
    group, web = outdated(world, **settings)
    world.options["replace_outdated_nodes"] = True
    world.schedule(watch=watch)
    assert until(world, is_current(group), 45 * MINUTE)
    # The rules see to the step limit, and to room for each evicted pod. So none has had to wait.
    assert not told(world, "is unschedulable") and not told(world, "AWS ends")
    assert until(world, lambda: len(group.live) == 3 and is_served(web)(), 25 * MINUTE)
    assert len(launched(world)) == 3


@pytest.mark.parametrize(("step", "most"), [(0.1, 1), (0.3, 3)])
def test_outdated_nodes_are_replaced_within_the_step_limit(world, step, most):
    group, _ = outdated(world, 10)
    world.options |= {"replace_outdated_nodes": True, "scale_down_step_percentage": step}
    world.schedule(every=20)
    assert until(world, is_current(group), HOUR)
    evicted = told(world, " evicts ")
    assert max(sum(0 <= other - at < 58 for other in evicted) for at in evicted) <= most
    assert most_at_once(list(world.aws.instances.values())) <= 10 + 2 * most


def test_a_pod_that_may_not_move_keeps_its_outdated_node(world):
    group, web = outdated(world)
    web.protection = "annotation"
    for pod in web.pods:
        world.cluster.changed(pod)
    world.options["replace_outdated_nodes"] = True
    world.schedule()
    world.wait(30 * MINUTE)
    assert not launched(world) and len(group.live) == 3


@pytest.mark.parametrize("defect", ["never joins", "never ready", "tainted"])
def test_a_version_whose_nodes_are_of_no_use_costs_no_old_node(world, defect):
    group, web = outdated(world)
    old, evictions = list(group.live), recorded(world, EVICT)
    world.cluster.defects["workers", 2] = defect
    world.options["replace_outdated_nodes"] = True
    world.schedule()
    world.wait(90 * MINUTE)
    assert set(old) <= set(live(world)) and not evictions and is_served(web)()
    assert most_at_once(launched(world)) == 1 and admitted_waste(world)
    world.aws.release(group)
    assert until(world, is_current(group), HOUR)


@pytest.mark.parametrize("most", [10, 60])
def test_working_nodes_are_not_traded_for_a_version_that_their_pods_cannot_use(world, watch, most):
    """The pods fit on the other old nodes, so none waits for a new one."""
    world.cluster.deploy("web", world.aws.add_group("workers", 10, min=10, max=most), cpu=400)
    world.aws.release(group := world.aws.groups["workers"])
    world.cluster.defects["workers", group.version] = "tainted"
    world.schedule(watch=watch, replace_outdated_nodes=True)
    world.wait(30 * MINUTE)
    assert sum(not each.defect for each in group.live) >= 9 and "does not tolerate" in complaints(world)


def test_a_shortage_is_no_failed_replacement(world):
    group, _ = outdated(world)
    world.aws.sold_out.add(group.type)
    world.loop.after(30 * MINUTE, world.aws.sold_out.clear)
    world.schedule(replace_outdated_nodes=True)
    assert until(world, is_current(group), 2 * HOUR)


def test_a_node_that_is_still_draining_leaves_no_allowance_for_a_replacement(world):
    group, _ = busy_group(world, 2)
    world.cluster.deploy("slow", world.aws.add_group("old", 1, type="c5.2xlarge"), cpu=100, seconds_to_stop=200)
    for each in group.live:
        world.cluster.keep(each.node)
    world.options |= AT_ONCE | {"max_nodes_total": 3}
    assert world.make_pass()["summary"]["nodes_draining"] == 1
    world.cluster.taint(group.live[0].node, INTERRUPTED)
    assert world.make_pass()["summary"]["nodes_bought"] == 0
    assert group.desired == 2


def test_a_consolidation_leaves_a_node_that_has_just_failed(world):
    world.options |= AT_ONCE | {"consolidate": True}
    [node] = world.aws.add_group("large", 1, type="c5.2xlarge")
    world.cluster.deploy("web", [node], cpu=1000)
    world.aws.add_group("small")
    assert world.make_pass()["summary"]["nodes_bought"] == 1
    world.cluster.cut_off(node)
    world.wait(3 * MINUTE)
    assert not node.is_ready and world.make_pass()["summary"]["pods_evicted"] == 0


def test_a_drain_does_not_tip_the_cluster_into_being_unhealthy(world):
    nodes = world.aws.add_group("workers", 7, min=6)
    for node in nodes[:3]:
        world.cluster.keep(node)
        world.cluster.cut_off(node)
    world.api_server.has_load_balancer = True
    world.wait(2 * MINUTE)
    world.options |= AT_ONCE
    world.aws.groups["workers"].min = 0
    world.aws.changed(world.aws.groups["workers"])
    world.schedule(every=20, scale_down_step_percentage=0.1)
    world.wait(5 * MINUTE)
    assert not told(world, " reopens ") and told(world, " terminates ")


def test_a_node_that_has_just_been_drained_leaves_no_allowance_for_a_consolidation(world):
    [large] = world.aws.add_group("large", 1, type="c5.2xlarge")
    world.cluster.deploy("web", [large], cpu=1500)
    world.aws.add_group("medium", type="m5.xlarge")
    world.cluster.deploy("slow", world.aws.add_group("old", 1), cpu=600, seconds_to_stop=100)
    world.options |= AT_ONCE | {"max_nodes_total": 2}
    assert world.make_pass()["summary"]["nodes_draining"] == 1
    world.wait(100)
    world.schedule(consolidate=True)
    assert until(world, lambda: large.instance.ended, 15 * MINUTE)
