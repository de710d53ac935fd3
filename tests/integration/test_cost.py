"""Purchases and consolidation, judged by the real scheduler."""

import signal

import pytest

from tests.benchmarks import loads
from tests.integration.faulting import SET_DESIRED, outwait_lock
from tests.integration.scaling import make_pass, our_taints, shrink
from tests.integration.watching import first, watching
from tests.sandbox import faults
from tests.sandbox.nodes import make_not_ready

ZONE = "topology.kubernetes.io/zone"


def buy_until_placed(box, **options):
    for _ in range(2):
        box.settle()
        if box.pending():
            with box.hold_nodes():
                make_pass(box, **options)
    box.settle()
    assert not box.pending()


def a_tight_burst(box):
    """Left alone, the first node to open would take three small pods, or both large ones."""
    box.add_group("workers", "m5.xlarge")
    box.add_deployment("small", 4, "1100m")
    box.add_deployment("large", 2, "1700m")
    box.settle()
    box.edit_new_nodes(make_not_ready)


def test_a_later_run_leads_the_pods_of_a_tight_packing_to_their_nodes(box):
    a_tight_burst(box)
    with box.hold_nodes(), watching(box) as passes:
        assert first(passes, "nodes_bought")["summary"]["nodes_bought"] == 2

    with watching(box) as passes:
        box.settle()
        assert not next(passes)["summary"]["nodes_bought"]
        for node in box.nodes():
            box.wait(lambda: all(pod["status"].get("nominatedNodeName") for pod in box.pending()))
            box.set_ready(node["metadata"]["name"], True)
            box.wait(lambda node=node: len(box.pods(node=node["metadata"]["name"])) == 3)
            box.settle()
    assert not box.pending()


@pytest.mark.parametrize(
    ("call", "nth"), [("create configmaps", 1), (SET_DESIRED, 1), ("patch pods/status", 1), ("patch pods/status", 6)]
)
def test_a_run_that_is_killed_while_it_steers_holds_nothing_back(box, call, nth):
    a_tight_burst(box)
    box.audit_kube()
    box.fault(faults.after(lambda _: run.kill()), call, nth=nth)
    with box.spawn(["nodefit", "scale", "--cluster-name", box.cluster_name, "--watch", "1m"]) as run:
        assert run.wait(120) == -signal.SIGKILL

    box.settle()
    for name in (node["metadata"]["name"] for node in box.nodes()):
        box.set_ready(name, True)
        box.wait(lambda name=name: len(box.pods(node=name)) >= 2)
        box.settle()
    # Two nodes hold five of the pods in any order.
    box.wait(lambda: len(box.pending()) <= (1 if box.nodes() else 6))
    box.wait(lambda: not any(pod["status"].get("nominatedNodeName") for pod in box.pending()))
    assert not our_taints(box)

    outwait_lock(box)
    assert not make_pass(box)["summary"]["pods_unplaceable"]
    assert box.sizes()["workers"] in (2, 3)


def test_strict_zone_spread_gets_balanced_zones(box):
    for letter in "abc":
        box.add_group(letter, zones=letter)
    selector = {"matchLabels": {"app": "web"}}
    rule = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}
    box.add_deployment("web", 9, "900m", topologySpreadConstraints=[rule])
    buy_until_placed(box)
    assert box.sizes() == {"a": 2, "b": 2, "c": 2}


def test_anti_affinity_gets_a_small_node_for_each_replica(box):
    box.add_group("small", "c5.large")
    box.add_group("big", "c5.2xlarge")
    apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "db"}}}
    box.add_deployment(
        "db", 3, "500m", affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    )
    box.add_deployment("web", 6, "400m")
    buy_until_placed(box)
    assert box.sizes() == {"small": 3, "big": 0}


def test_a_node_is_replaced_by_cheaper_ones_once_they_are_ready(box):
    box.add_group("big", "m5.4xlarge", desired=1)
    box.add_group("small", "c5.large")
    box.add_deployment("web", 4, "900m")
    box.settle()
    [old] = [node["metadata"]["name"] for node in box.nodes()]

    with box.hold_nodes():
        bought = shrink(box, consolidate=True, prices=loads.PRICES)
        assert bought["replacement"] == {"stage": "buying", "nodes": [old], "by": {"small": 2}, "saving": 0.598}
        assert not shrink(box, consolidate=True, prices=loads.PRICES)["changed"]
        assert not our_taints(box)
    box.settle()
    assert shrink(box, consolidate=True, prices=loads.PRICES)["summary"]["pods_evicted"] == 4
    box.settle()

    last = shrink(box, consolidate=True, prices=loads.PRICES)
    assert not (last["changed"] or last["replacement"] or box.pending() or box.casualties)
    assert box.sizes() == {"big": 0, "small": 2}
