import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.tags.run import asg_tags
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.tags import TagOptions
from tests.integration.pasting import paste
from tests.sandbox import faults

TEMPLATE = "k8s.io/cluster-autoscaler/node-template/"
ENABLED, CLUSTER = "k8s.io/cluster-autoscaler/enabled", "k8s.io/cluster-autoscaler/sandbox"
EBS_ZONE = TEMPLATE + "label/topology.ebs.csi.aws.com/zone"
MANY_LABELS = {f"label-{number}": "x" for number in range(30)}


def tag(box, check=False, **options):
    box.await_reads()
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
    assert not tag(box)["warnings"]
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
    assert not tag(box)["changed"]


def test_life_cycle_makes_tag_calls_only_and_check_mode_tells_the_truth(box):
    box.add_group(
        "workers", desired=2, discoverable=False, labels=MANY_LABELS, taints=["a=b:NoSchedule"], tags={"cost": "x"}
    )
    original = dict(box.tags("workers"))
    predicted = tag(box, check=True)
    assert predicted["changed"] and not box.writes
    assert tag(box) == predicted
    assert box.tags("workers") == original | predicted["diff"]["after"]["workers"]
    assert box.tags("workers")[TEMPLATE + "taint/a"] == "b:NoSchedule"
    for size in (3, 0, 1):
        box.resize("workers", size)
        assert not tag(box)["changed"] and not tag(box, check=True)["changed"]
    assert tag(box, check=True, state="absent") == tag(box, state="absent")
    assert box.tags("workers") == original
    assert not tag(box, state="absent")["changed"]
    assert {call.name for call in box.writes} == {"autoscaling:CreateOrUpdateTags", "autoscaling:DeleteTags"}


@pytest.mark.parametrize("cut", ["autoscaling:CreateOrUpdateTags", "autoscaling:DeleteTags"])
def test_a_run_cut_short_leaves_no_tag_behind(box, cut):
    box.add_group("workers")
    original = dict(box.tags("workers"))
    box.fault(faults.fail(400, "ValidationError"), cut, nth=2)
    with pytest.raises(NodefitError):
        tag(box, node_labels=MANY_LABELS)
        tag(box, state="absent")
    assert tag(box, state="absent")["changed"]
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
    assert names(tag(box)) == ["kops", "workers"]
    blind = tag(box, kubeconfig=str(tmp_path / "missing"))
    assert names(blind) == ["kops", "workers"] and not blind["changed"]
    assert "without live nodes" in blind["warnings"][0]


def test_groups_with_no_tags_at_all_are_found_by_their_nodes(box, monkeypatch):
    box.add_group("brain", min=1, discoverable=False, labels={"node-role.kubernetes.io/control-plane": ""})
    box.add_group("workers", min=1, discoverable=False)
    for group in ("brain", "workers"):
        untag(box, group, "kubernetes.io/cluster/sandbox")
    for variable in ("AWS_REGION", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(variable, raising=False)
    result = tag(box)
    assert (names(result), result["region"]) == (["workers"], "us-east-1")
    with pytest.raises(NodefitError, match="is tagged for sandbox"):
        tag(box, cluster_name="sandbx")


def test_selection_by_name_and_by_tag(box):
    box.add_group("a", tags={"team": "x"})
    box.add_group("b", tags={"team": "y"}, zones="ab")
    box.add_group("foreign", cluster="other", managed=True)
    assert names(tag(box, match_tags={"team": "x"})) == ["a"]
    result = tag(box, match_tags={"team": ""}, groups=["b"])
    assert names(result) == ["a", "b"]
    assert EBS_ZONE not in box.tags("b") and "several zones" in result["warnings"][0]
    for wrong, message in (
        ({"match_tags": {"Team": "x"}}, "case-sensitive"),
        ({"groups": ["foreign"]}, "cluster other"),
    ):
        with pytest.raises(NodefitError, match=message):
            tag(box, **wrong)


def discovered(box):
    """What Cluster Autoscaler would find."""
    return [name for name in sorted(box.sizes()) if {ENABLED, CLUSTER} <= box.tags(name).keys()]


def test_a_group_that_its_owner_kept_out_is_left_alone_until_it_is_named(box):
    box.add_group("workers", desired=1)
    box.add_group("db", desired=1, discoverable=False)
    before = dict(box.tags("db"))

    result = tag(box)

    assert (names(result), result["left_out"], box.tags("db")) == (["workers"], ["db"], before)
    assert "not autoscaled: db." in result["warnings"][0]
    assert not tag(box, exclude_groups=["db"])["warnings"]
    tag(box, groups=["db"])
    assert names(tag(box)) == discovered(box) == ["db", "workers"]


@pytest.mark.parametrize("selection", [{}, {"match_tags": {"team": ""}}])
@pytest.mark.parametrize(("discoverable", "keys"), [(True, [CLUSTER]), (False, [CLUSTER]), (False, [ENABLED, CLUSTER])])
def test_a_tag_that_was_taken_off_stays_off_even_on_the_only_group(box, selection, discoverable, keys):
    box.add_group("db", discoverable=discoverable, tags={"team": "x"})
    tag(box, **selection)
    untag(box, "db", *keys)
    result = tag(box, **selection)
    assert (result["changed"], result["left_out"], discovered(box)) == (False, ["db"], [])


def test_a_group_that_is_switched_off_stays_off_through_a_removal(box):
    for name in ("db", "workers"):
        box.add_group(name, discoverable=False)
    tag(box)
    switch = {"ResourceId": "db", "ResourceType": "auto-scaling-group", "Key": ENABLED, "Value": "false"}
    box.aws("autoscaling").create_or_update_tags(Tags=[switch | {"PropagateAtLaunch": False}])
    assert (tag(box)["left_out"], discovered(box)) == (["db"], ["workers"])
    tag(box, state="absent")
    assert (tag(box)["left_out"], discovered(box)) == (["db"], ["workers"])


@pytest.mark.parametrize("selection", [{}, {"groups": ["workers"]}])
@pytest.mark.parametrize("was_tagged", [False, True])
def test_an_excluded_group_ends_up_out_and_stays_out(box, was_tagged, selection):
    box.add_group("eks-1234", managed="db-a", discoverable=False)
    box.add_group("workers", discoverable=False)
    box.add_group("db-theirs", cluster="other")
    before = {name: dict(box.tags(name)) for name in box.sizes()}
    if was_tagged:
        tag(box)
    options = {"exclude_groups": ["db-*"], **selection}

    assert tag(box, check=True, **options) == tag(box, **options)

    assert discovered(box) == ["workers"]
    assert not tag(box, **options)["changed"] and not tag(box)["changed"]
    tag(box, state="absent", exclude_groups=["db-*"])
    assert {name: box.tags(name) for name in box.sizes()} == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude_groups": ["databse"]}, "Did you mean database"),
        ({"exclude_groups": ["data*"], "groups": ["database"]}, "Both groups and exclude_groups"),
        ({"exclude_groups": ["database"]}, "did not add"),
    ],
)
def test_an_exclusion_that_would_not_work_changes_nothing(box, options, message):
    box.add_group("database")
    box.add_group("workers")
    with pytest.raises(NodefitError, match=message):
        tag(box, **options)
    assert not box.writes


def test_the_command_for_discovery_tags_that_others_added_lets_the_exclusion_work(box):
    box.add_group("db,old")
    box.add_group("workers")
    with pytest.raises(NodefitError) as refusal:
        tag(box, exclude_groups=["db*"])
    paste(box, str(refusal.value), "aws autoscaling delete-tags --region --tags")
    assert names(tag(box, exclude_groups=["db*"])) == discovered(box) == ["workers"]


def test_a_first_run_that_was_cut_short_is_finished_by_the_next(box):
    box.add_group("workers", discoverable=False)
    box.fault(faults.fail(400, "ValidationError"), "autoscaling:CreateOrUpdateTags", nth=2)
    with pytest.raises(NodefitError):
        tag(box, node_labels=MANY_LABELS)
    assert names(tag(box, node_labels=MANY_LABELS)) == discovered(box) == ["workers"]


@pytest.mark.parametrize("selection", [{}, {"groups": ["theirs"]}])
def test_another_clusters_kubeconfig_changes_no_tag_and_none_is_needed(box, tmp_path, selection):
    box.add_system_group()
    box.add_group("theirs", cluster="prod", discoverable=False)
    options = {"cluster_name": "prod", "region": box.region, **selection}
    for state in ("present", "absent"):
        box.calls.clear()
        with pytest.raises(NodefitError, match="belongs to the cluster prod"):
            tag(box, state=state, **options)
        assert not box.writes
        assert tag(box, state=state, kubeconfig=str(tmp_path / "missing"), **options)["changed"]


def test_one_group_past_the_limit_stops_all_writes(box):
    box.add_group("fine")
    box.add_group("full", tags={str(number): "" for number in range(45)})
    with pytest.raises(NodefitError, match="group full would have 55 tags"):
        tag(box)
    assert not box.writes


def test_an_unreadable_group_keeps_its_tags_and_the_rest_are_tagged(box):
    box.add_group("orphan")
    tag(box)
    box.aws("ec2").delete_launch_template(LaunchTemplateName="orphan")
    box.add_group("new")
    result = tag(box)
    assert [group["changed"] for group in result["groups"]] == [True, False]
    assert "orphan" in result["warnings"][0]


def test_an_unchanged_run_makes_no_call_for_each_group(box):
    for number in range(110):
        box.add_group(f"group-{number}")
    assert len(tag(box)["groups"]) == 110
    box.calls.clear()
    assert not tag(box)["changed"]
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
