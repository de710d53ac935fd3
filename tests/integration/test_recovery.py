"""Recovery from trouble, on the real scheduler. Hours of it are in tests/unit/safety."""

import time
from dataclasses import replace

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.iam import permission_policy
from tests.integration.faulting import (
    QUICK,
    SET_DESIRED,
    assert_unharmed,
    called,
    no_waiting,  # noqa: F401
)
from tests.integration.scaling import make_pass, shrink

NOTICE = {"key": "aws-node-termination-handler/spot-itn", "effect": "NoSchedule"}
HOSTNAME = "kubernetes.io/hostname"


def passes(box, count, **options):
    for _ in range(count):
        box.settle()
        result = make_pass(box, **options)
    box.settle()
    return result


def interrupt(box, node):
    box.kube.patch(f"/api/v1/nodes/{node}", {"spec": {"taints": [NOTICE]}})


def nodes_of(box, app):
    return [pod["spec"].get("nodeName") for pod in box.pods(app)]


def test_an_operators_pod_on_each_new_node_stops_the_buying(box):
    box.add_group("workers")
    box.add_deployment("web", cpu="1500m")
    for _ in range(5):
        known = box.instances()
        with box.startup_taint("node.cilium.io/agent-not-ready"):
            result = passes(box, 1)
            for instance in [each for each in box.instances() if each not in known]:
                box.add_pod(f"manager-{instance.id}", "600m", nodeName=instance.hostname)
    assert box.sizes() == {"workers": 1} and result["summary"]["nodes_wasted"] == 1
    assert "came with the new node" in result["pending"][0]["reason"]


def test_a_strict_spread_loses_a_node_and_buys_none(box):
    box.add_group("workers", desired=3)
    spread = {"maxSkew": 1, "topologyKey": HOSTNAME, "whenUnsatisfiable": "DoNotSchedule"}
    box.add_deployment(
        "web", 24, topologySpreadConstraints=[spread | {"labelSelector": {"matchLabels": {"app": "web"}}}]
    )
    box.settle()
    interrupt(box, box.instances()[0].hostname)
    passes(box, 2)
    assert_unharmed(box, {"workers": 2})
    # The scheduler may take minutes to notice that a Node has gone, and looks again when another changes.
    box.kube.patch(f"/api/v1/nodes/{box.instances()[0].hostname}", {"metadata": {"labels": {"changed": "yes"}}})
    box.wait(lambda: not box.pending())
    assert not called(box, SET_DESIRED)


def test_pods_leave_an_interrupted_node_without_the_one_that_cannot(box):
    box.add_group("spot", desired=1, max=1, spot=True, labels={"capacity": "spot"})
    box.add_deployment("tied", nodeSelector={"capacity": "spot"})
    box.add_deployment("web")
    box.settle()
    box.add_group("on-demand", min=1)
    [doomed], [safe] = ([each.hostname for each in box.instances(name)] for name in ("spot", "on-demand"))
    interrupt(box, doomed)
    result = passes(box, 1)
    assert (nodes_of(box, "tied"), nodes_of(box, "web")) == ([doomed], [safe])
    assert any("no node can be had for default/tied" in each for each in result["warnings"])


def test_pods_that_wait_for_their_predecessors_get_no_nodes(box):
    box.add_group("workers", desired=2)
    box.add_deployment("web", 2, "1500m")
    box.settle()
    with box.slow_pods("web"):
        for pod in box.pods("web"):
            box.kube.delete(f"/api/v1/namespaces/default/pods/{pod['metadata']['name']}")
        box.wait(lambda: len(box.pending()) == 2)
        assert not passes(box, 1)["changed"]


@pytest.mark.parametrize("has_the_right", [True, False])
def test_an_order_that_nobody_wants_is_withdrawn(box, monkeypatch, has_the_right):
    box.add_group("workers", desired=2)
    box.cloud.region().quota = 3
    policy = permission_policy(None, cluster_name=box.cluster_name)
    for statement in () if has_the_right else policy["Statement"]:
        statement["Action"] = [each for each in statement["Action"] if "Protection" not in each]
    for name, value in box.enforce(policy).items():
        monkeypatch.setenv(name, value)
    box.add_deployment("web", 9, "1500m")
    passes(box, 2)
    assert box.sizes() == {"workers": 9}

    box.scale_deployment("web", 3)
    result = passes(box, 4, timings=replace(QUICK, shows_within=0))
    assert_unharmed(box, {"workers": 3 if has_the_right else 9})
    assert not any(each.protected for each in box.instances()) and len(box.instances()) == 3
    assert any("Allow autoscaling:SetInstanceProtection" in each for each in result["warnings"]) != has_the_right


def test_outdated_nodes_are_replaced_on_request(box):
    box.add_group("workers", desired=2)
    box.add_deployment("web", 2, "1500m")
    template, old = {"LaunchTemplateName": "workers"}, box.instances()
    box.settle()
    box.aws("ec2").create_launch_template_version(**template, SourceVersion="1", LaunchTemplateData={"KeyName": "new"})
    box.aws("autoscaling").update_auto_scaling_group(
        AutoScalingGroupName="workers", LaunchTemplate=template | {"Version": "$Latest"}
    )
    box.settle()
    assert not shrink(box)["changed"]

    for _ in range(4):
        passes(box, 1, replace_outdated_nodes=True)
        assert not box.pending()
    assert_unharmed(box, {"workers": 2})
    assert not {each.id for each in old} & {each.id for each in box.instances()}


def test_a_pod_that_stays_nominated_is_not_taken_for_one_that_runs(box):
    box.add_group("workers")
    box.add_deployment("web", cpu="1500m")
    box.settle()
    box.plane.stop_clients()
    try:
        make_pass(box)
        box.wait(lambda: box.nodes())
        [pod], [node] = box.pods("web"), box.nodes()
        name = node["metadata"]["name"]
        box.kube.patch(f"/api/v1/nodes/{name}", {"spec": {"taints": []}})
        make_pass(box)
        path = f"/api/v1/namespaces/default/pods/{pod['metadata']['name']}/status"
        box.kube.patch(path, {"status": {"nominatedNodeName": name}})
        time.sleep(2)
        timings = replace(QUICK, scheduler_retries_within=1)
        for _ in range(3):
            result = make_pass(box, timings=timings, scale_down_enabled=False)
            assert [each["cause"] for each in result["retries"]] == ["unbound"]
    finally:
        box.plane.start_clients()
