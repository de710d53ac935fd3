"""The model's own bookkeeping. Its verdicts are held to the real scheduler's in tests/integration/differential."""

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.labels import Taint, Toleration, equal_to
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.nodes import Node
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.pods import (
    HostPort,
    Pod,
    PodAffinityTerm,
    TopologySpreadConstraint,
    Volume,
)
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.well_known import HOSTNAME, ZONE
from ansible_collections.nodefit.autoscaler.plugins.module_utils._planner.scheduler.filters import (
    fits_now,
    misfit_reasons,
)
from ansible_collections.nodefit.autoscaler.plugins.module_utils._planner.scheduler.model import SchedulerModel
from tests.unit.scaling.world import World, app, pod_class


def node(name, zone, **fields):
    allocatable = {"cpu": 2000, "memory": 2**32, "pods": 4}
    return Node(name, {HOSTNAME: name, ZONE: zone}, allocatable, attach_limits={"ebs": 2}, **fields)


NODES = [node("one", "a"), node("two", "a"), node("three", "b", taints=(Taint("spot", "NoSchedule"),))]
VOLUMES = {
    "shared": Volume(driver="ebs"),
    "zonal": Volume(((equal_to({ZONE: "a"}),),), "ebs"),
    "single": Volume(driver="ebs", exclusive=True),
}
SHAPES = [
    pod_class("big", "1500m"),
    pod_class("spot", tolerations=(Toleration("spot", "Exists"),), node_terms=(equal_to({ZONE: "b"}),)),
    pod_class("port", host_ports=(HostPort(80, "TCP", "0.0.0.0"),)),
    pod_class("friend", affinity=(PodAffinityTerm(app("big"), ZONE),)),
    pod_class("loner", anti_affinity=(PodAffinityTerm(app("loner"), HOSTNAME), PodAffinityTerm(app("port"), ZONE))),
    *(pod_class("even", spread=(TopologySpreadConstraint(app("even"), key, 1),)) for key in (ZONE, HOSTNAME)),
    *(pod_class("disk", claims=claims) for claims in (("shared",), ("shared", "zonal"), ("single",))),
]
INDICES = st.integers(0, len(NODES) - 1)
PODS = st.builds(Pod, st.just("pod"), st.sampled_from(SHAPES), deleted=st.sampled_from([0, 0, 1]))
PLACEMENTS = st.lists(st.tuples(PODS, INDICES), max_size=8)
STEPS = st.lists(st.tuples(st.sampled_from(["place", "lift", "close", "copy"]), PODS, st.integers(0, 9)), max_size=8)


def cluster_of(placements, nodes=NODES, pod_classes=SHAPES):
    cluster = SchedulerModel(nodes, pod_classes, VOLUMES, {})
    cluster.load([pod for pod, index in placements], [index for pod, index in placements])
    return cluster


def picture(cluster):
    arrays = (cluster.free, cluster.allocatable, cluster.attachable, cluster.schedulable, cluster.exists)
    verdicts = [fits_now(cluster, each).tolist() for each in SHAPES]
    siblings = [dict(cluster.topology.siblings(each) or {}) for each in SHAPES]
    return [array.tolist() for array in arrays], verdicts, siblings, [set(pods) for pods in cluster.pods]


def take(cluster, steps):
    for step, pod, number in steps:
        index = number % len(cluster)
        if step == "place":
            cluster.place(pod, index)
        elif step == "close":
            cluster.set_schedulable(index, False)
        elif step == "copy":
            cluster.copy(index)
        elif cluster.pods[index]:
            cluster.remove(cluster.pods[index][0], index)


@given(PLACEMENTS, STEPS, STEPS)
def test_a_trial_that_is_rolled_back_leaves_no_trace_even_of_inner_trials_that_were_kept(placements, outer, inner):
    cluster = cluster_of(placements)
    before = picture(cluster)
    with cluster.trial():
        take(cluster, outer)
        with cluster.trial() as keep:
            take(cluster, inner)
            keep()
    assert picture(cluster) == before


@given(PLACEMENTS, STEPS, STEPS)
def test_a_trial_that_is_kept_loses_only_its_failed_inner_trials(placements, kept, dropped):
    tried, direct = cluster_of(placements), cluster_of(placements)
    with tried.trial() as keep:
        take(tried, kept)
        with tried.trial():
            take(tried, dropped)
        keep()
    take(direct, kept)
    assert picture(tried) == picture(direct)


@given(PLACEMENTS)
def test_loading_pods_at_once_is_the_same_as_placing_each(placements):
    cluster = cluster_of([])
    for pod, index in placements:
        cluster.place(pod, index)
    assert picture(cluster) == picture(cluster_of(placements))


@given(PLACEMENTS, INDICES, st.lists(PODS, max_size=3))
def test_a_copied_node_is_like_a_real_one_with_the_same_labels_and_pods(placements, original, newcomers):
    copied = cluster_of(placements)
    new = copied.copy(original)
    for pod in newcomers:
        copied.place(pod, new)
    twin = replace(NODES[original], name="twin", labels=NODES[original].labels | {HOSTNAME: "twin"})
    on_twin = [*(pod for pod, index in placements if index == original), *newcomers]
    assert picture(copied) == picture(cluster_of([*placements, *((pod, new) for pod in on_twin)], [*NODES, twin]))


@given(PLACEMENTS, st.sampled_from(SHAPES))
def test_a_node_has_an_obstacle_exactly_if_the_pod_does_not_fit(placements, probe):
    cluster = cluster_of(placements)
    assert [not reason for reason in misfit_reasons(cluster, probe, [0, 1, 2])] == fits_now(cluster, probe).tolist()


def test_host_ports_clash_only_on_the_same_protocol_and_overlapping_addresses():
    def using(protocol, ip):
        return pod_class("port", host_ports=(HostPort(80, protocol, ip),))

    cluster = cluster_of([(Pod("port", using("TCP", "10.0.0.1")), 0)])
    wanted = [("TCP", "10.0.0.1"), ("TCP", "0.0.0.0"), ("TCP", "10.0.0.2"), ("UDP", "10.0.0.1")]
    assert [fits_now(cluster, using(*each))[0] for each in wanted] == [False, False, True, True]


def test_a_volume_that_is_attached_already_needs_no_further_slot():
    cluster = cluster_of([(Pod("disk", pod_class("disk", claims=("shared", "zonal"))), 0)])
    assert [fits_now(cluster, pod_class("disk", claims=(claim,)))[0] for claim in ("shared", "single")] == [True, False]


def test_huge_requests_do_not_wrap_round_into_free_room():
    huge = pod_class("huge", requests={"memory": 2**63 - 1})
    roomy = replace(NODES[0], allocatable=NODES[0].allocatable | {"pods": 110})
    for count in range(1, 33):
        cluster = cluster_of([(Pod("huge", huge), 0)] * count, [roomy], [huge])
        assert not fits_now(cluster, pod_class("small", cpu="0")).any()


def test_an_overcommitted_resource_stops_only_the_pods_that_mind_it():
    cluster = cluster_of([(Pod("big", SHAPES[0]), 0)] * 2)
    assert fits_now(cluster, pod_class("idle", cpu="0"))[0]
    assert not fits_now(cluster, pod_class("idle", cpu="0", not_overcommitted=("cpu", "ephemeral-storage")))[0]


def test_an_old_scheduler_counts_a_spread_on_nodes_that_the_pod_cannot_use():
    def fits(whole_domains):
        spread = TopologySpreadConstraint(app("even"), ZONE, 1, whole_domains=whole_domains)
        even = pod_class("even", spread=(spread,), node_terms=(equal_to({HOSTNAME: "one"}), equal_to({ZONE: "b"})))
        return fits_now(cluster_of([(Pod("even", even), 1)], pod_classes=[even]), even)[0]

    assert (fits(False), fits(True)) == (True, False)


def test_a_pod_is_fitted_to_what_is_left_of_a_node():
    world = World()
    world.pods("old", 1, "1", on=world.group("workers", nodes=1))
    world.pods("new", 1, "1")
    assert world.bought() == {"workers": 1}


def test_a_node_with_no_pod_slot_left_is_full():
    world = World()
    world.pods("tiny", 29, "1m", "1Mi", on=world.group("workers", nodes=1))
    world.pods("more", 30, "1m", "1Mi")
    assert world.bought() == {"workers": 2}
