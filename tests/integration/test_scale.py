"""A pass on the real control plane. What decides a plan is tested, more quickly, in tests/unit/scaling."""

import json

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.timings import Timings
from tests.integration.scaling import codes, make_pass, our_taints, shrink


def test_a_burst_gets_nodes_from_an_empty_group_and_gives_them_back(box):
    box.add_group("workers", "m5.large")
    box.add_daemonset("agent", "200m", "100Mi")
    box.add_deployment("web", replicas=6, cpu="800m", memory="1Gi")
    box.settle()

    bought = make_pass(box)
    box.settle()
    assert (bought["groups"][0]["before"], bought["groups"][0]["after"]) == (0, 3)
    assert bought["cost"] == {"before": 0, "after": 0.288, "change": 0.288}
    assert box.sizes() == {"workers": 3}
    assert not box.pending()
    assert not shrink(box)["changed"]

    box.scale_deployment("web", 0)
    box.settle()
    assert codes(make_pass(box)) == ["timer"] * 3
    assert shrink(box, scale_down_step_percentage=1)["summary"]["nodes_removed"] == 3
    assert box.sizes() == {"workers": 0}
    assert not box.casualties


def test_four_nodes_three_fifths_full_become_three(box):
    box.add_group("workers", "m5.large", desired=4)
    box.add_deployment("web", replicas=12, cpu="380m", memory="100Mi")
    box.settle()
    box.audit_kube()

    [removed] = [node for node in shrink(box)["nodes"] if node["action"] == "remove"]
    box.settle()

    assert len(removed["evictions"]) == 3
    assert {each["destination"] for each in removed["evictions"]} <= {node["metadata"]["name"] for node in box.nodes()}
    names = [call.name for call in box.writes]
    assert names.count("create pods/eviction") == 3
    assert [name for name in names if name.startswith("autoscaling")] == [
        "autoscaling:TerminateInstanceInAutoScalingGroup"
    ]
    assert not shrink(box)["changed"]
    assert box.sizes() == {"workers": 3}
    assert not (box.pending() or box.casualties or our_taints(box))


def test_check_mode_gives_the_real_plan_and_writes_nothing(box):
    box.add_group("workers", "m5.large")
    box.add_deployment("web", replicas=3, cpu="1500m")
    box.settle()
    box.audit_kube()

    planned = make_pass(box, check=True)

    assert not box.writes
    assert planned == make_pass(box)
    assert planned["changed"]


def test_capacity_on_its_way_is_not_bought_again(box):
    box.add_group("workers", "m5.large")
    box.add_deployment("web", replicas=3, cpu="1500m")
    box.settle()
    with box.hold_nodes():
        make_pass(box)
        assert not make_pass(box)["changed"]
        box.scale_deployment("web", 4)
        box.wait(lambda: len(box.pending()) == 4)
        box.settle()
        assert make_pass(box)["summary"]["nodes_bought"] == 1


def test_a_failed_spot_launch_falls_back_to_on_demand(box):
    box.add_group("spot", "m5.large", spot=True)
    box.add_group("on-demand", "m5.large")
    box.add_deployment("web", cpu="1")
    box.settle()
    box.fail_launches("spot", "There is no Spot capacity available")

    make_pass(box)
    assert box.sizes() == {"spot": 1, "on-demand": 0}
    box.await_reads()
    fallback = make_pass(box)
    box.settle()

    assert box.sizes() == {"spot": 1, "on-demand": 1}
    assert "no Spot capacity" in fallback["groups"][1]["problem"]
    assert not box.pending()


def test_a_pod_that_gets_no_node_is_told_why_once(box):
    box.add_group("small", "m5.large")
    box.add_group("full", "m5.4xlarge", max=0)
    box.add_deployment("big", replicas=2, cpu="8")
    box.settle()

    [pending] = make_pass(box)["pending"]
    make_pass(box)

    assert (pending["workload"], pending["count"]) == ("default/Deployment/big", 2)
    assert pending["reasons"] == {
        "full": "it is at its maximum size of 0",
        "small": "it needs 8 cpu, and the node has 1930m free",
    }
    events = box.kube.items("/api/v1/namespaces/default/events", fieldSelector="reason=NotTriggerScaleUp")
    assert [pending["reason"] in event["message"] for event in events] == [True, True]


def test_an_empty_group_is_known_from_the_nodes_that_it_had(box):
    box.add_group("workers", "m5.large", desired=1, labels={"team": "search"})
    box.settle()
    shrink(box)
    box.add_deployment("web", nodeSelector={"team": "search"})
    box.settle()
    assert box.sizes() == {"workers": 0}

    make_pass(box)
    box.settle()

    assert not box.pending()


def test_untagged_worker_groups_are_managed_even_once_they_are_empty(box, monkeypatch):
    box.add_group("workers", "m5.large", desired=1, discoverable=False)
    box.add_group("base", "t3.small", min=1, max=1, desired=1, discoverable=False)
    box.settle()
    monkeypatch.delenv("AWS_REGION")
    monkeypatch.delenv("AWS_DEFAULT_REGION", raising=False)
    shrink(box, cluster_name=None)
    assert box.sizes() == {"base": 1, "workers": 0}
    box.add_deployment("web", memory="4Gi")
    box.settle()

    make_pass(box, cluster_name=None)

    assert box.sizes() == {"base": 1, "workers": 1}


def test_odd_nodes_and_an_unreadable_group_do_not_break_a_pass(box):
    box.add_group("workers", "m5.large")
    box.add_group("orphan", "m5.large")
    box.aws("ec2").delete_launch_template(LaunchTemplateName="orphan")
    for name, spec in {"bare": {}, "fargate": {"providerID": "aws:///us-east-1a/0123-4567/fargate-ip-1"}}.items():
        box.kube.create("/api/v1/nodes", {"metadata": {"name": name}, "spec": spec})
    box.add_deployment("web", cpu="1")
    box.settle()

    result = make_pass(box)

    assert box.sizes() == {"orphan": 0, "workers": 1}
    assert codes(result) == ["unmanaged", "unmanaged"]
    assert any("orphan" in warning for warning in result["warnings"])


def test_a_node_in_an_instance_refresh_stays(box):
    box.add_group("refreshing", "m5.xlarge", desired=1)
    box.add_group("quiet", "m5.large", desired=1)
    box.aws("autoscaling").start_instance_refresh(AutoScalingGroupName="refreshing")
    box.settle()

    assert codes(shrink(box)) == ["instance_refresh", "unneeded"]
    assert box.sizes() == {"quiet": 0, "refreshing": 1}


def test_groups_of_a_live_cluster_autoscaler_are_refused(box):
    box.add_group("theirs", "m5.large", desired=1)
    box.add_group("ours", "m5.large")
    container = {
        "image": "example.com/cluster-autoscaler:v1.31.5",
        "command": ["/cluster-autoscaler", "--nodes=0:5:theirs"],
    }
    box.add_deployment("autoscaler", container=container)
    box.settle()

    assert [group["name"] for group in make_pass(box)["groups"]] == ["ours"]
    with pytest.raises(NodefitError, match="live Cluster Autoscaler manages theirs"):
        make_pass(box, groups=["theirs"])


def test_a_snapshot_plans_as_the_cluster_does_and_holds_no_secret(box, tmp_path):
    box.add_group("workers", "m5.large", desired=1, tags={"owner-token": "hunter2"})
    secret = {"env": [{"name": "PASSWORD", "value": "hunter2"}], "args": ["--token=hunter2"]}
    box.add_deployment("web", replicas=3, cpu="1", container=secret, annotations={"note": "hunter2"})
    box.settle()
    file = tmp_path / "cluster.json"

    assert box.run(["nodefit", "snapshot", str(file), "--cluster-name", box.cluster_name]).returncode == 0
    offline = box.run(["nodefit", "scale", "--snapshot", str(file), "--output", "json"], env={"KUBECONFIG": "/none"})

    assert "hunter2" not in file.read_text()
    assert offline.json() == json.loads(json.dumps(make_pass(box, check=True)))
    assert offline.json()["summary"]["nodes_bought"] == 2


def test_an_idle_pass_makes_no_call_for_each_node_or_pod(box):
    box.add_group("workers", "m5.large", min=2, max=30, desired=2)
    box.add_deployment("web", replicas=2, cpu="1500m")
    box.audit_kube()

    def calls_of_an_idle_pass():
        box.settle()
        make_pass(box)
        box.calls.clear()
        # With the usual times, a slow pass would renew its Lease more often.
        assert not make_pass(box, timings=Timings(lease_confirmation_lasts=30, lease_renewal=30))["changed"]
        return sorted(call.name for call in box.calls)

    few = calls_of_an_idle_pass()
    box.resize("workers", 20)
    box.scale_deployment("web", 20)

    assert calls_of_an_idle_pass() == few
