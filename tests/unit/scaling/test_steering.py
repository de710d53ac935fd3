"""A run that can steer buys the tightest packing, and later passes lead each pod to its node."""

import dataclasses
from collections import Counter
from itertools import product
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import json
from msgspec.structs import replace

from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.labels import NODE_NAME, equal_to
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.pods import (
    PodAffinityTerm,
    TopologySpreadConstraint,
    load_key,
)
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.state import State
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.well_known import GPU, HOSTNAME, ZONE
from ansible_collections.nodefit.autoscaler.plugins.module_utils._planner.scale_up.nominations import (
    with_own_nominations_pending,
)
from tests.benchmarks import loads
from tests.benchmarks.floor import floor
from tests.unit.scaling.simulation import NOT_READY
from tests.unit.scaling.test_mix import ZONES, cost
from tests.unit.scaling.world import World, app, machine

JOB = {"owner_kind": "Job"}


class Steered(World):
    def __init__(self, *types, **fields):
        super().__init__()
        self.snapshot.can_steer = True
        for name in types:
            self.group(name, name, **fields)

    def plan(self, **options):
        """As a pass does: from the pods as it reads them, and with a state that has been stored."""
        snapshot = self.snapshot
        snapshot.state = json.decode(json.encode(snapshot.state), type=State)
        snapshot.pods = with_own_nominations_pending(snapshot.pods, snapshot.nodes, snapshot.state)
        return super().plan(prices=loads.PRICES, **options)

    def launch(self, **options):
        """Buys what the plan asks for. Returns each new instance with its group."""
        bought = Counter(self.bought(**options)).elements()
        return [(group, self.instance(group)) for group in bought]

    def register(self, group, instance):
        self.wait(1)
        return self.node(group, instance, created=self.snapshot.now, ready=False, taints=(NOT_READY,))

    def open(self, node):
        self.edit_node(node, ready=True, taints=())

    def edit_pods(self, pods, **fields):
        names = {pod.name for pod in pods}
        self.snapshot.pods = [replace(pod, **fields) if pod.name in names else pod for pod in self.snapshot.pods]

    def led_to(self, node):
        return [pod for pod, name in self.plan().nominations.items() if name == node]

    def add_apps(self, apps):
        for each in apps:
            self.pods(each.name, each.replicas, f"{each.cpu}m", f"{each.memory}Mi", **JOB if each.is_job else {})


def owners(pods):
    return Counter(pod.pod_class.owner_name for pod in pods)


def tight():
    """Two nodes hold these as 1700 + 1100 + 1100 each. First fit needs three."""
    world = Steered("m5.xlarge")
    world.pods("big", 2, "1700m", **JOB)
    world.pods("small", 4, "1100m", **JOB)
    return world


@pytest.mark.parametrize("seed", [1, 2, 6])
def test_a_burst_costs_little_more_than_the_least_possible(seed):
    world, apps = Steered(*loads.TYPES), loads.workload(seed)[1]
    nodes = {name: world.node(name) for name in loads.TYPES}
    for node in list(world.snapshot.nodes):
        world.pods("full", 1, f"{node.allocatable['cpu']}m", on=[node.name])
    sizes = {node.name: node.allocatable for node in world.snapshot.nodes}
    rooms = {name: [sizes[at]["cpu"], sizes[at]["memory"] >> 20, sizes[at]["pods"]] for name, at in nodes.items()}
    world.add_apps(apps)
    assert 1 <= cost(world.bought()) / floor(apps, rooms, loads.PRICES) < 1.08


@settings(max_examples=30)
@given(st.lists(st.integers(2, 36), min_size=2, max_size=6))
def test_a_few_pods_get_the_cheapest_nodes_that_there_are(tenths):
    world, rooms = Steered("c5.large", "m5.xlarge"), {"c5.large": 19, "m5.xlarge": 39}
    for number, size in enumerate(tenths):
        world.pods(f"job-{number}", 1, f"{size * 100}m", **JOB)

    def price(nodes):
        sums = (sum(size for size, at in zip(tenths, nodes, strict=True) if at == node) for node in set(nodes))
        return sum(min((loads.PRICES[name] for name in rooms if each <= rooms[name]), default=99) for each in sums)

    least = min(map(price, product(*(range(number + 1) for number in range(len(tenths))))))
    assert cost(world.bought()) == pytest.approx(least)


@settings(max_examples=5)
@given(st.integers(0, 99), st.integers(0, 99))
def test_every_pod_is_led_to_room_of_its_own_in_whatever_order_nodes_come(seed, order):
    world, random = Steered(*loads.TYPES), Random(order)
    world.add_apps(dataclasses.replace(each, replicas=min(each.replicas, 3)) for each in loads.workload(seed)[1])
    launched, registered = world.launch(), []
    random.shuffle(launched)
    while launched or registered:
        if launched and (not registered or random.random() < 0.5):
            registered.append(world.register(*launched.pop()))
            assert not world.bought()
        else:
            node = registered.pop(random.randrange(len(registered)))
            world.edit_pods(world.led_to(node), node=node, state="bound")
            world.open(node)
    assert {pod.state for pod in world.snapshot.pods} == {"bound"}
    for node, resource in product(world.snapshot.nodes, ("cpu", "memory")):
        requests = [pod.pod_class.requests[resource] for pod in world.snapshot.pods if pod.node == node.name]
        assert 0 < sum(requests) <= node.allocatable[resource]
    assert not any(each.load for each in world.plan().state.requests)


def test_only_a_run_that_can_steer_nominates_but_any_keeps_the_loads():
    world = tight()
    node = world.register(*world.launch()[0])
    world.snapshot.can_steer = False
    made = world.plan()
    assert not (made.nominations or made.new_nodes)
    world.snapshot.can_steer = True
    assert owners(world.led_to(node)) == {"big": 1, "small": 2}


def test_a_pod_keeps_the_node_that_it_was_led_to():
    world = tight()
    first, second = (world.register(*each) for each in world.launch())
    world.edit_pods(pods := world.led_to(second), node=first, state="nominated")
    assert {pod.name for pod in world.led_to(first)} == {pod.name for pod in pods}


def test_a_node_that_is_ready_but_still_tainted_is_on_its_way():
    world = tight()
    nodes = [world.register(*each) for each in world.launch()]
    world.edit_node(nodes[0], ready=True)
    assert not world.bought()
    assert len(world.led_to(nodes[0])) == 3


def test_pods_are_led_to_an_open_node_only_for_a_while():
    world = tight()
    for node in [world.register(*each) for each in world.launch()]:
        world.open(node)
    assert len(world.plan().nominations) == 6
    world.wait(31)
    made = world.plan()
    assert not (made.nominations or made.new_nodes)


def test_stranded_pods_get_their_node_once_the_last_has_opened():
    world = tight()
    first, second = (world.register(*each) for each in world.launch())
    world.open(first)
    world.edit_pods(world.snapshot.pods[:2], node=first, state="bound")
    assert not world.bought()
    world.edit_pods(world.led_to(second), node=second, state="bound")
    world.open(second)
    assert world.bought() == {"m5.xlarge": 1}


def test_what_is_left_is_packed_anew_when_pods_have_gone_astray():
    world = Steered("m5.xlarge")
    world.pods("big", 3, "1900m", **JOB)
    small = world.pods("small", 6, "950m", **JOB)
    nodes = [world.register(*each) for each in world.launch()]
    mixed = {load_key(world.snapshot.pods[0].pod_class): 1, load_key(small[0].pod_class): 2}
    requests = zip(world.snapshot.state.requests, nodes, strict=True)
    world.edit_state(requests=[replace(each, stage="registered", load=mixed, node=node) for each, node in requests])
    world.open(nodes[0])
    world.edit_pods(small[:4], node=nodes[0], state="bound")
    world.edit_pods([small[4]], node=nodes[1], state="nominated")
    world.edit_pods([small[5]], node=nodes[2], state="nominated")
    assert sorted(owners(world.led_to(node))["big"] for node in nodes) == [0, 1, 2]


def test_a_new_nodes_daemon_is_led_to_it_too():
    world = tight()
    node = world.register(*world.launch()[0])
    world.pods("agent", 1, "10m", daemon=True, node_terms=(equal_to({NODE_NAME: node}),))
    assert owners(world.led_to(node))["agent"] == 1


@pytest.mark.parametrize(("priority", "is_ours"), [(-1, False), (0, True)])
def test_a_nomination_for_a_preemption_is_left_alone(priority, is_ours):
    world = tight()
    node = world.register(*world.launch()[0])
    pod = world.led_to(node)[0]
    world.open(node)
    world.edit_pods(world.pods("leaving", 1, "1m", on=[node], priority=priority), deleted=world.snapshot.now + 30)
    world.edit_pods([pod], node=node, state="nominated")
    assert (pod.name in {each.name for each in world.plan().nominations}) == is_ours


def test_no_more_pods_of_a_spread_are_led_to_a_node_than_its_skew_allows():
    world = Steered("m5.xlarge", zones="abc")
    world.pods("web", 9, "1", spread=(TopologySpreadConstraint(app("web"), ZONE, 2, min_domains=3),))
    nodes = [world.register(*each) for each in world.launch()]
    assert Counter(world.plan().nominations.values()) == dict.fromkeys(nodes, 2)


def test_a_load_waits_for_the_node_of_its_zone():
    world = Steered("m5.large", zones="ab", launches_in_zone=True)
    for zone in ZONES[:2]:
        world.pods(zone, 1, "1500m", node_terms=(equal_to({ZONE: zone}),))
    node = world.register(*world.launch()[1])
    assert owners(world.led_to(node)) == {ZONES[1]: 1}


def test_pods_with_rules_are_packed_together_with_the_others():
    world = Steered("c5.large", "c5.xlarge", "c5.2xlarge", zones="abc", launches_in_zone=True)
    world.pods("web", 3, "1700m", spread=(TopologySpreadConstraint(app("web"), ZONE, 1, min_domains=3),))
    world.pods("db", 3, "1100m", anti_affinity=(PodAffinityTerm(app("db"), HOSTNAME),))
    world.pods("batch", 3, "1100m", **JOB)
    assert world.bought() == {"c5.xlarge": 3}


@pytest.mark.parametrize(("fields", "most"), [({}, 2), ({"preferred_apart": (HOSTNAME,)}, 1)])
def test_replicas_do_not_all_share_one_node(fields, most):
    world = Steered("m5.xlarge")
    world.pods("web", 4, "100m", **fields)
    world.pods("batch", 4, "3400m", **JOB)
    nodes = [world.register(*each) for each in world.launch()]
    assert len(nodes) == 4
    assert max(owners(world.led_to(node))["web"] for node in nodes) <= most


def test_gpus_and_group_maximums_count():
    world = Steered("m5.large")
    for name, gpus, most in (("one", 1, 100), ("four", 4, 1)):
        world.group(name, max=most, launch={"instance_types": (machine("c5.xlarge", accelerators={GPU: gpus}),)})
    world.pods("train", 6, requests={GPU: 1}, **JOB)
    assert world.bought() == {"four": 1, "one": 2}
