"""The real pass on the product's own ports in memory."""

from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.scale.simulator import Simulator
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.scale import ScaleOptions
from ansible_collections.nodefit.autoscaler.plugins.module_utils._planner.reasons import Action
from tests.unit.scaling.referee import Referee
from tests.unit.scaling.simulation import Simulation, Workload
from tests.unit.scaling.world import World, pod_class

HOUR = 3600


def sizes(groups):
    return {group.name: group.desired for group in groups}


def test_a_day_of_rising_and_falling_load():
    start = World()
    start.group("workers", nodes=1, min=1)
    start.daemon_set("agent")
    simulator, web = Simulator(start.observed(), load(ScaleOptions, {})), pod_class("web", "800m")
    world, nodes = simulator.world, []

    for replicas in [2, 8, 20, 12, 4, 0]:
        pods = [pod for pod in world.pods.values() if pod.pod_class is web]
        for pod in pods[replicas:]:
            world.delete_pod(pod)
        for _ in range(replicas - len(pods)):
            world.add_pod(web)
        passes = simulator.run(4 * HOUR)
        assert len(passes) < 40 and not passes[-1].pods_pending
        nodes.append(len(world.nodes))

    assert nodes == [1, 4, 10, 6, 2, 1]
    assert world.now == start.snapshot.now + 24 * HOUR


def test_a_pass_gives_its_figures_and_decisions():
    start = World()
    for number, node in enumerate(start.group("workers", nodes=3, min=1)):
        start.pods(f"web{number}", on=[node])
    options = load(
        ScaleOptions, {"prices": {"workers": 0.5}, "scale_down_unneeded_time": "0s", "scale_down_step_fixed": 2}
    )

    first, *_, last = Simulator(start.observed(), options).settle()

    assert (first.cost_before, first.cost_after, first.size_after("workers"), first.pods_evicted) == (1.5, 0.5, 1, 2)
    assert first.nodes_with(Action.REMOVE) == 2 and first.has_changed and not last.has_changed


def test_with_watch_pods_reach_the_nodes_of_a_tight_packing():
    def purchases(**options):
        start = World()
        start.group("workers", nodes=1, min=1)
        simulator = Simulator(start.observed(), load(ScaleOptions, options))
        for name, cpu, replicas in (("small", "480m", 24), ("large", "1400m", 4)):
            alike = pod_class(name, cpu)
            for _ in range(replicas):
                simulator.world.add_pod(alike)
        passes = simulator.run(5 * 60)
        assert not passes[-1].pods_pending
        return [made.nodes_bought for made in passes if made.nodes_bought]

    assert purchases(watch="55s") == [8]
    assert sum(purchases()) > 8


@settings(max_examples=10)
@given(st.integers(1, 6), st.integers(0, 20), st.sampled_from([300, 600, 900]))
def test_it_comes_to_rest_where_an_independent_world_does(nodes, replicas, cpu):
    theirs, options = Simulation(Random(0)), load(ScaleOptions, {})
    theirs.group("workers", nodes=nodes, min=1)
    theirs.workloads["web"] = Workload("web", cpu, 128, replicas)
    theirs.wait(1)
    simulator, referee = Simulator(theirs.observed(), options), Referee(theirs, options)

    simulator.run(HOUR)
    for _ in range(30):
        theirs.wait(120)
        referee.make_pass()

    assert sizes(simulator.world.groups.values()) == sizes(theirs.snapshot.groups)
