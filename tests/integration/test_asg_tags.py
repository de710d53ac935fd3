import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._jobs.asg_tags import asg_tags
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.tags import TagOptions
from tests.sandbox import faults

TEMPLATE = "k8s.io/cluster-autoscaler/node-template/"
EBS_ZONE = TEMPLATE + "label/topology.ebs.csi.aws.com/zone"
MANY_LABELS = {f"label-{number}": "x" for number in range(30)}


def tag(check=False, **options):
    return asg_tags(load(TagOptions, {"cluster_name": "sandbox", **options}), check)


def names(result):
    return [group["name"] for group in result["groups"]]


def untag(box, group, *keys):
    tags = [{"ResourceId": group, "ResourceType": "auto-scaling-group", "Key": key} for key in keys]
    box.aws("autoscaling").delete_tags(Tags=tags)


def test_an_empty_gpu_group_gets_all_that_scaling_from_zero_needs(box):
    box.add_group(
        "gpu", "g4dn.xlarge", managed=True, labels={"accel": "t4"}, taints=["nvidia.com/gpu:NoSchedule"], disk=100
    )
    untag(box, "gpu", "kubernetes.io/cluster/sandbox", "k8s.io/cluster-autoscaler/sandbox")
    assert not tag()["warnings"]
    assert (
        box.tags("gpu").items()
        >= {
            "k8s.io/cluster-autoscaler/sandbox": "owned",
            TEMPLATE + "label/accel": "t4",
            TEMPLATE + "label/eks.amazonaws.com/nodegroup": "gpu",
            TEMPLATE + "taint/nvidia.com/gpu": ":NoSchedule",
            TEMPLATE + "resources/nvidia.com/gpu": "1",
            TEMPLATE + "resources/ephemeral-storage": "88Gi",
            TEMPLATE + "resources/cpu": "3920m",
            TEMPLATE + "resources/pods": "29",
            EBS_ZONE: "us-east-1a",
        }.items()
    )
    box.fault(faults.fail(403, "AccessDeniedException"), "eks:*", times=None)
    assert not tag()["changed"]


def test_life_cycle_makes_tag_calls_only_and_check_mode_tells_the_truth(box):
    box.add_group(
        "workers", desired=2, discoverable=False, labels=MANY_LABELS, taints=["a=b:NoSchedule"], tags={"cost": "x"}
    )
    original = dict(box.tags("workers"))
    predicted = tag(check=True)
    assert predicted["changed"] and not box.writes
    assert tag() == predicted
    assert box.tags("workers") == original | predicted["diff"]["after"]["workers"]
    assert box.tags("workers")[TEMPLATE + "taint/a"] == "b:NoSchedule"
    for size in (3, 0, 1):
        box.resize("workers", size)
        assert not tag()["changed"] and not tag(check=True)["changed"]
    assert tag(check=True, state="absent") == tag(state="absent")
    assert box.tags("workers") == original
    assert not tag(state="absent")["changed"]
    assert {call.name for call in box.writes} == {"autoscaling:CreateOrUpdateTags", "autoscaling:DeleteTags"}


@pytest.mark.parametrize("cut", ["autoscaling:CreateOrUpdateTags", "autoscaling:DeleteTags"])
def test_a_run_cut_short_leaves_no_tag_behind(box, cut):
    box.add_group("workers")
    original = dict(box.tags("workers"))
    box.fault(faults.fail(400, "ValidationError"), cut, nth=2)
    with pytest.raises(NodefitError):
        tag(node_labels=MANY_LABELS)
        tag(state="absent")
    assert tag(state="absent")["changed"]
    assert box.tags("workers") == original


def test_control_plane_groups_are_never_found(box, tmp_path):
    box.add_group(
        "brain",
        min=1,
        discoverable=False,
        labels={"node-role.kubernetes.io/master": ""},
        tags={"k8s.io/role/master": "1"},
    )
    box.add_group("control-plane-b", discoverable=False)
    box.add_group(
        "kops", discoverable=False, cluster="x", tags={"KubernetesCluster": "sandbox", "k8s.io/role/node": "1"}
    )
    box.add_group("workers", min=1, discoverable=False)
    box.add_group("theirs", cluster="other")
    assert names(tag()) == ["kops", "workers"]
    blind = tag(kubeconfig=str(tmp_path / "missing"))
    assert names(blind) == ["kops", "workers"] and not blind["changed"]
    assert "without live nodes" in blind["warnings"][0]


def test_groups_with_no_tags_at_all_are_found_by_their_nodes(box, monkeypatch):
    box.add_group("brain", min=1, discoverable=False, labels={"node-role.kubernetes.io/control-plane": ""})
    box.add_group("workers", min=1, discoverable=False)
    for group in ("brain", "workers"):
        untag(box, group, "kubernetes.io/cluster/sandbox")
    for variable in ("AWS_REGION", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(variable, raising=False)
    result = tag()
    assert (names(result), result["region"]) == (["workers"], "us-east-1")
    with pytest.raises(NodefitError, match="is tagged for sandbox"):
        tag(cluster_name="sandbx")


def test_selection_by_name_and_by_tag(box):
    box.add_group("a", tags={"team": "x"})
    box.add_group("b", tags={"team": "y"}, zones="ab")
    box.add_group("foreign", cluster="other", managed=True)
    assert names(tag(match_tags={"team": "x"})) == ["a"]
    result = tag(match_tags={"team": ""}, groups=["b"])
    assert names(result) == ["a", "b"]
    assert EBS_ZONE not in box.tags("b") and "several zones" in result["warnings"][0]
    for wrong, message in (({"match_tags": {"Team": "x"}}, "letter case"), ({"groups": ["foreign"]}, "cluster other")):
        with pytest.raises(NodefitError, match=message):
            tag(**wrong)


def test_one_group_past_the_limit_stops_all_writes(box):
    box.add_group("fine")
    box.add_group("full", tags={str(number): "" for number in range(45)})
    with pytest.raises(NodefitError, match="group full would have 55 tags"):
        tag()
    assert not box.writes


def test_an_unreadable_group_keeps_its_tags_and_the_rest_are_tagged(box):
    box.add_group("orphan")
    tag()
    box.aws("ec2").delete_launch_template(LaunchTemplateName="orphan")
    box.add_group("new")
    result = tag()
    assert [group["changed"] for group in result["groups"]] == [True, False]
    assert "orphan" in result["warnings"][0]


def test_an_unchanged_run_makes_no_call_for_each_group(box):
    for number in range(110):
        box.add_group(f"group-{number}")
    assert len(tag()["groups"]) == 110
    box.calls.clear()
    assert not tag()["changed"]
    assert len(box.aws_calls) < 10


def test_both_modules_run_in_a_playbook(box, tmp_path):
    box.add_group("workers", managed=True, min=1)
    playbook = tmp_path / "play.yml"
    playbook.write_text("""
- hosts: localhost
  gather_facts: false
  tasks:
    - nodefit.autoscaler.asg_tags: {cluster_name: sandbox, labels: {team: a}}
    - nodefit.autoscaler.autoscaler_iam: {cluster_name: sandbox, tags: {team: a}}
""")
    result = box.playbook(str(playbook), diff=True)
    assert result.recap["changed"] == 2, result.output
    assert "label/team" in result.output and "AssumeRoleWithWebIdentity" in result.output
