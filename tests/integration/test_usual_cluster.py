"""A managed node group over three zones, with add-ons and a mesh, on the real scheduler."""

from collections import Counter

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.iam import permission_policy
from tests.integration.faulting import no_waiting  # noqa: F401
from tests.integration.scaling import codes, make_pass, our_taints, shrink
from tests.sandbox import faults
from tests.sandbox.upgrade import upgrade
from tests.sandbox.usual_cluster import ZONE, scratch

LAUNCH = "autoscaling:LaunchInstances"


def zones(box):
    counts = Counter(instance.zone[-1] for instance in box.instances())
    return [counts[letter] for letter in "abc"]


def nodes_of(box, app):
    return {pod["spec"].get("nodeName") for pod in box.pods(app)}


def come_to_rest(box, **options):
    for _ in range(12):
        result = shrink(box, **options)
        box.settle()
        box.rebalance()
        if not result["changed"]:
            assert not (box.pending() or box.casualties or our_taints(box))
            return result
    pytest.fail("The cluster is still changing.")


def wants_zone_b(box, **group):
    """Three full nodes, and a pod that needs a fourth in zone b."""
    box.add_group("workers", desired=3, zones="abc", **{"managed": True} | group)
    box.add_deployment("web", 3, cpu="1500m")
    box.settle()
    box.add_statefulset("db", cpu="1500m", nodeSelector={ZONE: box.region + "b"})
    box.settle()


@pytest.mark.parametrize("fault", [None, faults.lose_reply()], ids=["answered", "reply lost"])
def test_one_node_is_launched_into_the_zone_that_a_pod_needs(box, fault):
    wants_zone_b(box)
    if fault:
        box.fault(fault, LAUNCH)
    assert make_pass(box)["diff"]["after"] == {"workers": 4}
    box.settle()
    assert (zones(box), box.sizes(), box.pending()) == ([1, 2, 1], {"workers": 4}, [])
    assert not make_pass(box)["changed"]


def test_the_generated_policy_allows_that_call(box, monkeypatch):
    wants_zone_b(box)
    for name, value in box.enforce(permission_policy(None, cluster_name=box.cluster_name)).items():
        monkeypatch.setenv(name, value)
    assert make_pass(box)["diff"]["after"] == {"workers": 4}


@pytest.mark.parametrize("cause", ["denied", "unknown call", "warm pool"])
def test_without_that_call_the_pod_runs_and_the_surplus_goes(box, cause):
    wants_zone_b(box, managed=cause != "warm pool")
    if cause == "warm pool":
        box.aws("autoscaling").put_warm_pool(AutoScalingGroupName="workers", MaxGroupPreparedCapacity=0)
    else:
        box.fault(
            faults.fail(*{"denied": (403, "AccessDenied"), "unknown call": (400, "InvalidAction")}[cause]), LAUNCH
        )
    warnings = make_pass(box)["warnings"]
    box.settle()
    assert (zones(box), box.pending()) == ([2, 2, 2], [])
    assert any(LAUNCH in each for each in warnings) == (cause != "warm pool")
    come_to_rest(box)
    assert zones(box) == [1, 2, 1]


def test_a_failed_launch_leads_to_another_group_in_the_same_pass(box):
    wants_zone_b(box)
    box.add_group("larger", "m5.xlarge", zones="abc", managed=True)
    box.fail_launches("workers")
    make_pass(box)
    box.settle()
    assert (box.sizes(), box.pending()) == ({"workers": 3, "larger": 1}, [])


def test_add_ons_and_a_mesh_keep_no_node_and_coredns_stays_apart(box):
    box.add_usual_cluster("m5.xlarge", min=0, desired=6)
    box.add_meshed_deployment("web", 6)
    box.settle()
    assert codes(come_to_rest(box)) == ["preference"] * 2
    assert len(nodes_of(box, "coredns")) == 2


def test_an_unknown_volume_still_keeps_its_node(box):
    box.add_group("workers", desired=2)
    box.add_deployment("cache", 2, volumes=scratch("data", "istio-data"))
    box.settle()
    assert codes(shrink(box)) == ["local_storage"] * 2


@pytest.mark.parametrize(("policy", "left"), [("AlwaysAllow", 1), ("IfHealthyBudget", 2)])
def test_a_crashing_pod_goes_if_its_budget_says_so(box, policy, left):
    box.add_group("workers", desired=2)
    box.fail_pods("web", "CrashLoopBackOff")
    box.add_deployment("web", 2)
    box.add_pdb("web", minAvailable=1, unhealthyPodEvictionPolicy=policy)
    box.settle()
    come_to_rest(box)
    assert box.sizes() == {"workers": left}


def test_pods_stay_on_demand_although_the_scheduler_would_pick_the_empty_spot_node(box):
    box.add_group("on-demand", desired=3, managed=True)
    box.add_deployment("web", 3, cpu="400m")
    box.settle()
    box.add_group("spot", min=1, managed=True, spot=True)
    come_to_rest(box)
    assert nodes_of(box, "web") == {each.hostname for each in box.instances("on-demand")}
    assert box.sizes() == {"on-demand": 1, "spot": 1}


def test_pods_get_nodes_during_an_upgrade_and_it_finishes(box):
    box.add_usual_cluster(desired=2)
    old = set(box.instances())
    for phase in upgrade(box, "general"):
        if phase == "tainted":
            box.add_deployment("burst", 8, cpu="1700m")
        box.settle()
        assert not shrink(box)["summary"]["nodes_removed"], phase
        box.settle()
        assert not box.pending(), phase
    assert old.isdisjoint(box.instances())
    box.scale_deployment("burst", 0)
    come_to_rest(box, scale_down_step_percentage=1)
    assert box.sizes() == {"general": 2}


def test_a_dead_node_is_replaced_at_the_minimum(box):
    box.add_group("workers", min=2, max=2, zones="ab", managed=True)
    box.add_deployment("web", 2, cpu="1")
    box.settle()
    dead = box.instances()[0]
    box.set_ready(dead.hostname, False)
    assert not make_pass(box)["changed"]
    assert "not_ready" in codes(make_pass(box, scale_down_unready_time="0s"))
    box.settle()
    assert dead not in box.instances() and len(box.nodes()) == 2


def test_a_spot_notice_brings_a_node_before_the_pods_need_it(box):
    box.add_group("spot", desired=1, zones="abc", managed=True, spot=True)
    box.add_deployment("web", 3, cpu="500m")
    box.settle()
    taint = {"key": "aws-node-termination-handler/spot-itn", "value": "event", "effect": "NoSchedule"}
    box.kube.patch(f"/api/v1/nodes/{box.instances()[0].hostname}", {"spec": {"taints": [taint]}})
    assert make_pass(box)["diff"]["after"] == {"spot": 2}
    box.settle()
    assert "interrupted" in codes(make_pass(box))
    box.settle()
    assert (box.sizes(), box.pending(), box.casualties) == ({"spot": 1}, [], [])
