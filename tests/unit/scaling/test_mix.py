"""Which nodes are bought: the cheapest that the scheduler will fill, within every limit."""

from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.labels import equal_to
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.pods import (
    HostPort,
    PodAffinityTerm,
    TopologySpreadConstraint,
    Volume,
)
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.well_known import HOSTNAME, ZONE
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.scale import Policy
from ansible_collections.nodefit.autoscaler.plugins.module_utils._planner.cluster_state.build import build_cluster_state
from ansible_collections.nodefit.autoscaler.plugins.module_utils._planner.scale_up.scale_up import plan_scale_up
from tests.benchmarks.loads import PRICES, TYPES
from tests.unit.scaling.world import World, app

ZONES = [f"us-east-1{letter}" for letter in "abc"]


def with_groups(*types, **fields):
    world = World()
    for name in types:
        world.group(name, name, **fields)
    return world


def one_group_in_each_zone(instance_type="m5.large"):
    world = World()
    for letter in "abc":
        world.group(letter, instance_type, zones=letter)
    return world


def scaled_up(world, **options):
    """The cluster state after a scale-up, and the pods that stay pending."""
    snapshot = world.observed()
    cluster = build_cluster_state(snapshot, load(Policy, options))
    return cluster, plan_scale_up(cluster, []).pending


def new_nodes(cluster):
    """Each as its member and its pods, daemons aside."""
    return [
        (cluster.members[index], [pod for pod in cluster.model.pods[index] if not pod.pod_class.daemon])
        for index in cluster.added
    ]


def cost(bought):
    return sum(PRICES[name] * count for name, count in bought.items())


@pytest.mark.parametrize(
    ("cpu", "memory", "cheapest"),
    [("1", "1Gi", "c5.large"), ("1", "5Gi", "m5.large"), ("1", "9Gi", "r5.large"), ("5", "2Gi", "c5.2xlarge")],
)
def test_one_pod_gets_the_cheapest_node_that_fits_it(cpu, memory, cheapest):
    world = with_groups(*TYPES)
    world.pods("web", 1, cpu, memory)
    assert world.bought(prices=PRICES) == {cheapest: 1}


@pytest.mark.parametrize("cheaper", ["first", "second"])
def test_of_two_groups_of_one_size_the_cheaper_is_bought(cheaper):
    world = World()
    world.group("first")
    world.group("second")
    world.pods("web", 6, "900m")
    assert world.bought(prices={"first": 0.1, "second": 0.1, cheaper: 0.04}) == {cheaper: 3}


def test_large_pods_are_packed_node_by_node_rather_than_by_their_sum():
    world = with_groups("m5.xlarge")
    world.pods("big", 10, "2100m")
    assert world.bought() == {"m5.xlarge": 10}


def test_a_small_pod_shares_the_node_that_a_large_one_needs():
    world = with_groups("m5.large", "m5.2xlarge")
    world.pods("big", 1, "5")
    world.pods("small", 1, "1800m")
    assert world.bought() == {"m5.2xlarge": 1}


def test_the_remainder_gets_a_small_node():
    world = with_groups("c5.large", "c5.4xlarge")
    world.pods("web", 35, "500m", "256Mi")
    assert world.bought(prices=PRICES) == {"c5.4xlarge": 1, "c5.large": 2}


def test_pods_that_want_cpu_and_pods_that_want_memory_share_nodes():
    world = with_groups(*TYPES)
    world.pods("compute", 12, "1", "512Mi")
    world.pods("cache", 12, "250m", "4Gi")
    assert world.bought(prices=PRICES) == {"m5.4xlarge": 1}


def test_pod_slots_count():
    world = with_groups("m5.large")
    world.pods("tiny", 60, "1m", "1Mi")
    assert world.bought() == {"m5.large": 3}


def test_pods_that_were_stranded_once_get_nodes_that_hold_them_in_any_order():
    def bought(is_retry):
        world = with_groups("m5.xlarge")
        if is_retry:
            world.pods("first")
            world.plan()
            world.snapshot.pods.clear()
        # Two nodes hold them only if the large pod comes before the second small one.
        pods = world.pods("big", 1, "3500m") + world.pods("small", 2, "500m")
        for place, pod in enumerate(pods):
            pod.queued = place
        return world.bought()["m5.xlarge"]

    assert (bought(is_retry=False), bought(is_retry=True)) == (2, 3)


@pytest.mark.parametrize("hopeless", [0, 1])
def test_the_mix_allows_for_small_pods_being_spread_over_every_node(hopeless):
    world = with_groups("m5.large", "m5.xlarge", "m5.2xlarge")
    world.pods("giant", hopeless, "100")
    for place, pod in enumerate(world.pods("small", 8, "450m") + world.pods("big", 3, "3800m")):
        pod.queued = place
    made = world.plan(prices={"m5.large": 0.1, "m5.xlarge": 0.19, "m5.2xlarge": 0.4})
    # Four m5.xlarge are the tightest packing, but would each get small pods, and so none of the large ones.
    assert made.new_nodes["m5.2xlarge"] >= 1


def test_zones_are_balanced_at_equal_cost():
    world = one_group_in_each_zone()
    world.pods("busy", 1, "1900m", on=[world.node("a"), world.node("a")])
    world.pods("web", 7, "1500m")
    assert world.bought() == {"a": 1, "b": 3, "c": 3}


@pytest.mark.parametrize(("cpu", "each"), [("1500m", 3), ("900m", 2), ("600m", 1), ("450m", 1)])
def test_strict_zone_spread_buys_evenly(cpu, each):
    world = one_group_in_each_zone()
    world.pods("web", 9, cpu, spread=(TopologySpreadConstraint(app("web"), ZONE, 1),))
    cluster = scaled_up(world)[0]
    assert world.bought() == dict.fromkeys("abc", each)
    assert Counter(member.zone for member, pods in new_nodes(cluster) for pod in pods) == dict.fromkeys(ZONES, 3)


def test_the_last_node_of_each_zone_is_sized_for_that_zones_share():
    world = with_groups("c5.xlarge", "c5.4xlarge", zones="abc")
    world.pods("web", 81, "700m", spread=(TopologySpreadConstraint(app("web"), ZONE, 1),))
    assert world.bought(prices=PRICES) == {"c5.4xlarge": 3, "c5.xlarge": 3}


def test_anti_affinity_gets_small_nodes_that_other_pods_share():
    world = with_groups(*TYPES)
    world.pods("db", 4, "500m", anti_affinity=(PodAffinityTerm(app("db"), HOSTNAME),))
    world.pods("web", 4, "1")
    assert world.bought(prices=PRICES) == {"c5.large": 4}


def test_workloads_that_want_one_host_port_get_a_small_node_each():
    world = with_groups(*TYPES)
    for number in range(6):
        world.pods(f"proxy-{number}", 1, "1", host_ports=(HostPort(80, "TCP", "0.0.0.0"),))
    assert world.bought(prices=PRICES) == {"c5.large": 6}


def test_a_pod_and_the_one_it_must_be_near_share_a_node():
    world = with_groups(*TYPES)
    world.pods("cache", 1, "1500m")
    world.pods("web", 1, "1", affinity=(PodAffinityTerm(app("cache"), HOSTNAME),))
    assert world.bought(prices=PRICES) == {"c5.xlarge": 1}


def test_each_pod_gets_a_node_in_its_volumes_zone():
    world = one_group_in_each_zone()
    for number, zone in enumerate([ZONES[1], ZONES[2], ZONES[2]]):
        world.snapshot.volumes[f"default/data-{number}"] = Volume(((equal_to({ZONE: zone}),),))
        world.pods("db", 1, "1500m", claims=(f"default/data-{number}",), owner_kind="StatefulSet")
    assert world.bought() == {"b": 1, "c": 2}


def test_a_group_of_higher_priority_is_filled_first_whatever_it_costs():
    world = World()
    world.group("dear", "r5.large", max=2)
    world.group("cheap", "c5.large")
    world.pods("web", 5, "1500m")
    assert world.bought(group_options=[{"name": "dear", "priority": 1}]) == {"dear": 2, "cheap": 3}


def test_no_preferred_node_is_bought_for_a_pod_that_fits_beside_one_that_needs_another_group():
    world = with_groups("m5.large", "m5.2xlarge")
    world.pods("big", 1, "5")
    world.pods("small", 1, "1")
    assert world.bought(group_options=[{"name": "m5.large", "priority": 1}]) == {"m5.2xlarge": 1}


def test_a_limit_on_nodes_calls_for_larger_ones():
    world = with_groups("m5.large", "m5.4xlarge")
    world.pods("web", 20, "1500m")
    assert world.bought(prices={"m5.large": 0.01, "m5.4xlarge": 1}, max_nodes_total=2) == {"m5.4xlarge": 2}


def test_under_a_limit_priority_is_served_first_and_then_as_many_pods_as_possible():
    world = with_groups("m5.xlarge")
    world.pods("urgent", 1, "1", priority=10)
    world.pods("big", 3, "2800m")
    world.pods("small", 13, "500m")
    cluster = scaled_up(world, max_nodes_total=2)[0]
    served = Counter(pod.pod_class.owner_name for member, pods in new_nodes(cluster) for pod in pods)
    assert served == {"urgent": 1, "small": 12}


def test_a_scarce_group_goes_to_the_pod_that_has_no_other():
    world = World()
    world.group("b", zones="b", max=1)
    world.group("a", zones="a")
    world.pods("free", 1, "1800m")
    world.pods("tied", 1, "1", node_terms=(equal_to({ZONE: ZONES[1]}),))
    assert world.bought(prices={"a": 0.2, "b": 0.1}) == {"a": 1, "b": 1}


def test_free_nodes_are_not_bought_to_excess():
    world = with_groups("m5.large", "m5.xlarge")
    world.pods("web", 6, "1200m")
    assert world.bought(prices={"m5.large": 0, "m5.xlarge": 0}) == {"m5.xlarge": 2}


def test_more_pods_than_can_be_replayed_still_get_a_cheap_mix():
    world, random = with_groups(*TYPES, max=1000), Random(0)
    sizes = [random.randint(1, 15) * 100 for _ in range(100)]
    for number, cpu in enumerate(sizes):
        world.pods(f"app-{number}", 20, f"{cpu}m", f"{cpu}Mi")
    made = world.plan(prices=PRICES)
    assert not made.pending
    assert cost(made.new_nodes) < 1.05 * 20 * sum(sizes) / 2000 * PRICES["c5.large"]


RULES = {
    "none": lambda name: {},
    "apart": lambda name: {"anti_affinity": (PodAffinityTerm(app(name), HOSTNAME),)},
    "port": lambda name: {"host_ports": (HostPort(80, "TCP", "0.0.0.0"),)},
    "zones": lambda name: {"spread": (TopologySpreadConstraint(app(name), ZONE, 1),)},
    "hosts": lambda name: {"spread": (TopologySpreadConstraint(app(name), HOSTNAME, 2),)},
    "tied": lambda name: {"node_terms": (equal_to({ZONE: ZONES[0]}),)},
}
workloads = st.lists(
    st.tuples(
        st.integers(1, 12),
        st.sampled_from([50, 300, 900, 1700, 3500, 7000]),
        st.sampled_from([64, 1000, 5000, 20000]),
        st.sampled_from(["none", "none", *RULES]),
        st.sampled_from([0, 0, 5]),
    ),
    min_size=1,
    max_size=5,
)
groups = st.lists(
    st.tuples(st.sampled_from(TYPES), st.sampled_from(["a", "b", "c", "abc"]), st.sampled_from([1, 3, 100])),
    min_size=1,
    max_size=5,
)
limits = st.fixed_dictionaries(
    {},
    optional={
        "max_nodes_total": st.integers(0, 8),
        "max_cores_total": st.integers(0, 60),
        "max_cost_total": st.sampled_from([0.3, 1.0, 3.0]),
        "group_options": st.just([{"name": "group-0", "priority": 1}]),
    },
)


def build(groups, workloads, can_steer):
    world = World()
    world.snapshot.can_steer = can_steer
    world.daemon_set("agent")
    for number, (instance_type, zones, most) in enumerate(groups):
        world.group(f"group-{number}", instance_type, zones=zones, max=most)
    for number, (count, cpu, memory, rule, priority) in enumerate(workloads):
        name = f"app-{number}"
        world.pods(name, count, f"{cpu}m", f"{memory}Mi", priority=priority, **RULES[rule](name))
    return world


@given(groups, workloads, limits, st.booleans())
def test_every_new_node_is_used_and_every_rule_and_limit_holds(groups, workloads, limits, can_steer):
    world = build(groups, workloads, can_steer)
    cluster, pending = scaled_up(world, **limits)
    nodes = new_nodes(cluster)

    placed = [pod for member, pods in nodes for pod in pods]
    assert Counter(placed + [pod for each in pending for pod in each.pods]) == Counter(world.snapshot.pods)
    assert (cluster.model.free[:, cluster.added] >= 0).all()
    for member, pods in nodes:
        # A node stays empty only on the way to a zone that some pod needs.
        assert pods or (
            len(member.group.observed.zones) > 1 and any(each[3] in ("tied", "spread") for each in workloads)
        )
        assert sum(bool(pod.pod_class.host_ports) for pod in pods) <= 1
        assert max(Counter(pod.pod_class for pod in pods if pod.pod_class.anti_affinity).values(), default=1) == 1
        assert member.zone == ZONES[0] or not any(
            pod.pod_class.node_terms == (equal_to({ZONE: ZONES[0]}),) for pod in pods
        )
    for group in cluster.groups:
        in_zones = [group.zone_counts[zone] for zone in group.observed.zones]
        assert group.desired <= group.max_size
        assert max(in_zones) - min(in_zones) <= 1
    assert len(nodes) <= limits.get("max_nodes_total", 1000)
    assert sum(cluster.model.nodes[index].cores for index in cluster.added) <= limits.get("max_cores_total", 1e6)
    assert sum(member.price for member, pods in nodes) <= limits.get("max_cost_total", 1000) + 1e-6


@settings(max_examples=25)
@given(groups, workloads, st.booleans())
def test_no_pod_waits_while_a_group_in_each_zone_could_take_it(groups, workloads, can_steer):
    roomy = [("r5.4xlarge", letter, 100) for letter in "abc"]
    assert not build(groups + roomy, workloads, can_steer).plan().pending


@settings(max_examples=25)
@given(groups, workloads, limits, st.booleans(), st.randoms(use_true_random=False))
def test_the_order_of_the_snapshots_lists_does_not_matter(groups, workloads, limits, can_steer, random):
    shuffled = build(groups, workloads, can_steer)
    random.shuffle(shuffled.snapshot.pods)
    random.shuffle(shuffled.snapshot.groups)
    assert shuffled.bought(**limits) == build(groups, workloads, can_steer).bought(**limits)
