"""A purchase is judged by whether its pods got to run. Trouble wastes little, and the cluster recovers from it."""

import pytest
import yaml

from tests.simulation.objects import HOSTNAME, INTERRUPTED
from tests.simulation.troubles import ZONES

from .scenes import SET, busy_group, grow, is_open, told
from .stories import (
    HOUR,
    MINUTE,
    admitted_waste,
    complaints,
    interrupt,
    is_served,
    largest_size,
    launched,
    live,
    most_at_once,
    plans,
    until,
)

# By then a pass knows that an instance will not join: `max_node_provision_time`, and a pass or two.
GIVEN_UP = 17 * MINUTE


@pytest.mark.parametrize("selects_host", [False, True], ids=["named", "selected"])
def test_an_operators_pod_on_each_node_stops_the_buying(world, watch, selects_host):
    world.aws.add_group("workers", 1)
    world.cluster.deploy("operator", kind="Operator", cpu=600, priority=1000, selects_host=selects_host)
    world.wait(5)
    world.cluster.deploy("web", cpu=1500)
    world.schedule(watch=watch)
    world.wait(40 * MINUTE)
    assert 1 <= most_at_once(launched(world)) <= 2
    [waiting] = plans(world)[-1]["pending"]
    assert waiting["workload"].endswith("/web") and waiting["reason"] and admitted_waste(world)


def test_an_operators_pod_leads_to_a_larger_type(world, watch):
    world.aws.add_group("small", 1)
    world.aws.add_group("large", type="m5.xlarge")
    world.cluster.deploy("operator", kind="Operator", cpu=600)
    web = world.cluster.deploy("web", cpu=1500)
    world.schedule(watch=watch)
    assert until(world, is_served(web), 20 * MINUTE) and len(launched(world)) <= 3


@pytest.mark.parametrize(("watch", "seconds"), [("55s", 45 * MINUTE), ("0s", 3 * HOUR)])
def test_the_other_zones_serve_the_pods_of_one_that_is_cut_off(world, watch, seconds):
    """It stays the emptiest zone, so AWS would choose it every time."""
    group, web = busy_group(world, 2, zones=ZONES[1:])
    group.zones, world.cluster.defects[ZONES[0]] = ZONES, "never joins"
    grow(world, web, 3)
    world.schedule(watch=watch)
    assert until(world, is_served(web), GIVEN_UP + 8 * MINUTE)
    world.wait(seconds - world.loop.now)
    grow(world, web, 6)
    assert until(world, is_served(web), 20 * MINUTE)
    stranded = [each for each in launched(world) if each.zone == ZONES[0]]
    assert most_at_once(stranded, since=stranded[0].launched + GIVEN_UP + MINUTE) <= 1


@pytest.mark.parametrize("settings", [{"rebalances": True}, {"is_mixed": True}], ids=["rebalanced", "zones not named"])
def test_they_do_so_even_if_aws_has_a_say_in_the_zone(world, watch, settings):
    group, web = busy_group(world, 3, zones=ZONES, **settings)
    world.cluster.defects[ZONES[0]] = "never joins"
    grow(world, web, 6)
    world.schedule(watch=watch)
    assert until(world, is_served(web), GIVEN_UP + 8 * MINUTE)
    world.wait(30 * MINUTE)
    grow(world, web, 9)
    assert until(world, is_served(web), 8 * MINUTE)
    assert not told(world, "AZRebalance") and len(group.live) <= 13


@pytest.mark.parametrize(("watch", "minutes"), [("55s", 65), ("0s", 180), ("0s", 187), ("0s", 194)])
def test_pods_run_soon_after_nodes_can_join_again(world, watch, minutes):
    _, web = busy_group(world)
    world.cluster.defects["workers"] = "never joins"
    grow(world, web, 6)
    world.schedule(watch=watch)
    world.wait(minutes * MINUTE)
    wasted = launched(world)
    world.cluster.defects.clear()
    assert until(world, is_served(web), 20 * MINUTE)
    assert most_at_once(wasted, since=GIVEN_UP + MINUTE) <= 1
    world.wait(25 * MINUTE)
    assert len(live(world)) == 6 and not plans(world)[-1]["summary"]["nodes_wasted"]


def test_the_result_the_status_and_a_metric_tell_of_waste(world, tmp_path):
    _, web = busy_group(world)
    world.cluster.defects["workers"] = "never joins"
    grow(world, web, 3)
    world.schedule(metrics_file=str(metrics := tmp_path / "nodefit.prom"))
    assert until(world, lambda: plans(world) and plans(world)[-1]["summary"]["nodes_wasted"], HOUR)
    result = plans(world)[-1]
    [retry] = result["retries"]
    assert set(retry) == {"cause", "group", "zone", "node", "reason", "strikes", "until", "wasted"}
    assert retry["cause"] and retry["reason"] and retry["group"] == "workers" and retry["strikes"] >= 1
    assert result["summary"]["nodes_wasted"] == len(retry["wasted"]) == 1
    assert retry["wasted"][0] in {each.id for each in launched(world)}
    assert yaml.safe_load(world.api_server.stored["configmaps", "nodefit-status"]["data"]["status"])["retries"]
    assert 'nodefit_nodes_wasted{cluster="test"} 1.0' in metrics.read_text()


def test_a_calm_cluster_tells_of_no_waste(world, watch):
    _, web = busy_group(world)
    grow(world, web, 6)
    world.schedule(watch=watch)
    world.wait(20 * MINUTE)
    assert not any(result["retries"] or result["summary"]["nodes_wasted"] for result in plans(world))


def test_a_type_that_is_sold_out_in_one_zone_is_still_bought_in_another(world, watch):
    group, _ = busy_group(world, 3, zones=ZONES)
    world.aws.sold_out.add((group.type, ZONES[0]))
    stuck = world.cluster.deploy("stuck", cpu=1500, zone=ZONES[0])
    world.schedule(watch=watch)
    world.wait(5 * MINUTE)
    assert until(world, is_served(world.cluster.deploy("free", cpu=1500)), 4 * MINUTE)
    world.aws.sold_out.clear()
    assert until(world, is_served(stuck), 20 * MINUTE) and group.desired == 5


def spread_over(world, nodes):
    found = world.aws.add_group("workers", nodes)
    return found, world.cluster.deploy("web", found * (24 // nodes), cpu=100, memory=64, spread=HOSTNAME)


@pytest.mark.parametrize("event", ["notice", "termination"])
def test_a_strict_spread_that_loses_a_node_buys_one_at_most(world, watch, event):
    nodes, web = spread_over(world, 3)
    world.cluster.linger_time = (4 * MINUTE, 4 * MINUTE)
    world.schedule(watch=watch)
    world.wait(MINUTE - 1)
    if event == "notice":
        interrupt(world, nodes[0], INTERRUPTED)
    else:  # its pods are deleted, and the Node stays as a domain with none
        world.aws.terminate(nodes[0].instance, "a health check")
        for pod in list(nodes[0].pods):
            world.cluster.delete(pod)
    world.wait(9 * MINUTE)
    assert is_served(web)()
    world.wait(15 * MINUTE)
    assert len(launched(world)) <= 2 and largest_size(world.aws.groups["workers"]) <= 4  # AWS replaces one itself
    assert is_served(web)()


def test_nodes_under_a_strict_spread_can_be_drained(world, watch):
    _, web = spread_over(world, 6)
    world.schedule(watch=watch)
    assert until(world, lambda: len(live(world)) <= 3, HOUR)
    assert until(world, is_served(web), 10 * MINUTE) and not launched(world)


def test_another_group_takes_over_from_one_that_is_deleted(world, watch):
    world.cluster.deploy("base", world.aws.add_group("large", 1, type="m5.xlarge"), cpu=3500)
    world.aws.add_group("small")
    web = world.cluster.deploy("web", cpu=1500)
    world.network.before(SET, lambda call: world.loop.after(10, world.aws.delete, world.aws.groups["small"]))
    world.schedule(watch=watch)
    assert until(world, lambda: world.aws.groups["small"].is_deleted, 2 * MINUTE)
    assert until(world, lambda: world.aws.groups["large"].desired == 2, 2 * MINUTE + 10)
    assert until(world, is_served(web), 2 * MINUTE)


def promising_groups(world, defect):
    world.aws.add_group("base", 1, min=1)
    for name in ("first", "second", "third"):
        world.aws.add_group(name, widgets=1)
        world.cluster.defects[name] = defect
    return world.cluster.deploy("trainer", widgets=1)


@pytest.mark.parametrize(("watch", "seconds"), [("55s", 15), ("55s", 100), ("0s", 100)])
def test_a_promised_resource_may_come_late(world, watch, seconds):
    trainer, world.cluster.plugin_time = promising_groups(world, "late resource"), (seconds, seconds)
    world.schedule(watch=watch)
    world.wait(8 * MINUTE)
    assert is_served(trainer)() and len(launched(world)) == 1
    assert not any(result["warnings"] or result["retries"] for result in plans(world))


def test_a_promised_resource_that_never_comes_leads_to_another_group(world, watch):
    trainer = promising_groups(world, "no resource")
    del world.cluster.defects["third"]
    world.schedule(watch=watch)
    assert until(world, is_served(trainer), 20 * MINUTE) and len(launched(world)) <= 3


def test_nodes_that_another_scheduler_never_uses_are_given_back(world, watch):
    busy_group(world)
    queued = world.cluster.deploy("queued", replicas=4, cpu=1500, scheduler="volcano", is_refused=True)
    world.schedule(watch=watch)
    world.wait(50 * MINUTE)
    assert launched(world) and most_at_once(launched(world), since=30 * MINUTE) <= 1
    assert admitted_waste(world) and complaints(world)
    queued.is_refused = False
    world.cluster.scheduler.wake()
    assert until(world, is_served(queued), 20 * MINUTE)


def restart(world, workload):
    for pod in list(workload.pods):
        world.cluster.delete(pod)


def test_pods_that_wait_for_their_predecessors_get_no_nodes(world, watch):
    _, web = busy_group(world, 10)
    web.seconds_to_stop = 3
    world.schedule(watch=watch)
    world.wait(MINUTE - 1)
    restart(world, web)
    world.wait(3 * MINUTE)
    assert is_served(web)() and not launched(world)


def test_pods_whose_predecessors_outlast_a_boot_get_nodes(world, watch):
    _, web = busy_group(world, 3)
    web.seconds_to_stop = HOUR
    restart(world, web)
    world.schedule(watch=watch)
    world.wait(4 * MINUTE)
    assert is_served(web)() and len(launched(world)) == 3


def test_booting_nodes_hold_no_removal_up(world, watch):
    [idle] = world.aws.add_group("idle", 1, zones=ZONES[1:2])
    web = world.cluster.deploy("web", world.aws.add_group("workers", 2), cpu=1500, zone=ZONES[0])
    world.cluster.ready_time = (70, 100)
    world.schedule(watch=watch)
    world.wait(5 * MINUTE)
    grow(world, web, 14)
    world.wait(7 * MINUTE)
    assert "unhealthy" not in {node["code"] for result in plans(world) for node in result["nodes"]}
    assert is_served(web)() and not is_open(idle)


def test_a_pod_that_names_a_node_does_not_show_that_it_has_started(world, watch):
    _, web = busy_group(world, 2)
    world.cluster.deploy("operator", kind="Operator", cpu=10)
    world.cluster.defects["workers"] = "never ready"
    grow(world, web, 3)
    world.schedule(watch=watch)
    world.wait(GIVEN_UP + 3 * MINUTE)
    assert [each["cause"] for each in plans(world)[-1]["retries"]] == ["join"]
    assert len(launched(world)) == 2 and admitted_waste(world)


def test_expendable_pods_are_not_evicted_until_their_budget_stops_the_drain(world, watch):
    world.aws.add_group("workers", 2)
    world.cluster.deploy("batch", replicas=6, cpu=500, priority=-100, max_unavailable=1)
    world.schedule(watch=watch)
    world.wait(40 * MINUTE)
    assert not sum(result["summary"]["pods_evicted"] for result in plans(world))


def test_a_node_that_was_there_before_a_purchase_is_not_taken_for_it(world):
    world.aws.add_group("workers")
    world.aws.add_node(world.aws.groups["workers"], ZONES[0], 0)
    world.aws.changed(world.aws.groups["workers"])
    world.wait(1)
    world.cluster.deploy("old", cpu=1200)
    world.wait(1)
    web = world.cluster.deploy("web", cpu=1500)
    world.wait(1)
    world.schedule(every=20)
    assert until(world, is_served(web), 5 * MINUTE)
    assert len(launched(world)) == 1 and not any(result["retries"] for result in plans(world))


@pytest.mark.parametrize(
    ("defect", "earlier_nodes", "needs"),
    [("small", 1, {"cpu": 1700}), ("no resource", 1, {"widgets": 1}), ("no resource", 0, {"widgets": 1})],
)
def test_a_node_that_lacked_resources_is_not_taken_for_the_groups_next(world, defect, earlier_nodes, needs):
    world.aws.add_group("workers", earlier_nodes, widgets=1)
    world.schedule()
    assert until(world, lambda: not world.aws.groups["workers"].live, 25 * MINUTE)
    world.cluster.defects["workers"] = defect
    web = world.cluster.deploy("web", **needs)
    world.wait(30 * MINUTE)
    del world.cluster.defects["workers"]
    assert until(world, is_served(web), 20 * MINUTE) and most_at_once(launched(world)) <= 2


def test_failed_tries_do_not_halt_the_group_of_an_unhealthy_cluster(world):
    group, _ = busy_group(world, 2)
    world.cluster.defects["workers"] = "never joins"
    for each in group.live:
        world.cluster.cut_off(each.node)
    web = world.cluster.deploy("new", cpu=1500)
    world.schedule()
    world.wait(80 * MINUTE)
    del world.cluster.defects["workers"]
    assert until(world, is_served(web), 20 * MINUTE)


def test_a_promised_resource_is_not_unlearnt_from_nodes_that_serve_other_pods(world):
    world.aws.add_group("workers", 1, widgets=1)
    world.schedule()
    world.wait(MINUTE)
    world.cluster.defects["workers"] = "no resource"
    web = world.cluster.deploy("web", replicas=2, cpu=1500)
    assert until(world, is_served(web), 5 * MINUTE)
    world.aws.terminate(world.aws.groups["workers"].live[0], "a failed health check")
    world.wait(20 * MINUTE)
    del world.cluster.defects["workers"]
    assert until(world, is_served(world.cluster.deploy("trainer", widgets=1)), 5 * MINUTE)


def test_a_young_node_that_has_failed_takes_no_later_nodes_request(world):
    world.aws.add_group("workers", 2, min=2)
    world.aws.add_node(group := world.aws.groups["workers"], ZONES[0], 14 * MINUTE)
    world.aws.changed(group)
    world.schedule(every=15)
    world.wait(MINUTE)
    world.cluster.cut_off(group.live[-1].node, 0)
    world.wait(MINUTE)
    world.aws_api.lag = lambda: 60
    world.cluster.deploy("web", replicas=5, cpu=1500)
    world.wait(55)
    requests = [each for each in world.api_server.state()["requests"] if "instance" not in each]
    assert len(requests) == 3 and all(each.get("demands") for each in requests)


@pytest.mark.parametrize("rule", [{"max_unavailable": 1}, {"kind": "StatefulSet"}])
def test_one_drain_does_not_start_the_timers_of_its_workloads_other_nodes_again(world, watch, rule):
    world.cluster.deploy("web", world.aws.add_group("workers", 6), cpu=200, seconds_to_start=70, **rule)
    world.schedule(watch=watch)
    assert until(world, lambda: len(live(world)) == 1, 30 * MINUTE)
