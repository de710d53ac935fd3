"""The tags and IAM of a deploy: the proof that comes before them, and their part in a rollback."""

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.deploy import rollout
from tests.integration.deploying import DEPLOYMENT, as_role, deploy, failure, real_writes
from tests.integration.test_autoscaler_iam import ANY_POLICY, ROLE, add_group_with_role, inline_policies, provide, roles
from tests.sandbox import faults

BROKEN = "mirror.example.com/cluster-autoscaler"
NO_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")


@pytest.fixture
def cluster(box, monkeypatch):
    monkeypatch.setattr(rollout, "STARTUP_GRACE", 0)
    add_group_with_role(box, "system", managed=True)
    box.fail_pods(BROKEN, "ImagePullBackOff")
    return box


def aws_state(box):
    iam, eks = box.aws("iam"), box.aws("eks")
    state = {name: box.tags(name) for name in box.sizes()}
    for name in roles(box):
        role = iam.get_role(RoleName=name)["Role"]
        policies = [iam.get_role_policy(RoleName=name, PolicyName=each) for each in inline_policies(box, name)]
        state[f"role {name}"] = [role.get(key) for key in ("AssumeRolePolicyDocument", "Tags", "PermissionsBoundary")]
        state[f"policies {name}"] = [each["PolicyDocument"] for each in policies]
    for each in iam.list_open_id_connect_providers()["OpenIDConnectProviderList"]:
        state[each["Arn"]] = iam.get_open_id_connect_provider(OpenIDConnectProviderArn=each["Arn"])["ClientIDList"]
    for each in eks.list_pod_identity_associations(clusterName="sandbox")["associations"]:
        found = eks.describe_pod_identity_association(clusterName="sandbox", associationId=each["associationId"])
        state[each["namespace"], each["serviceAccount"]] = [found["association"][key] for key in ("roleArn", "tags")]
    return state


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"service_account": "other", "autoscaler_version": "1.23", "oidc_audience": "other"}),
        ({}, {"identity": "pod_identity"}),
        ({"identity": "pod_identity"}, {"identity": "pod_identity", "namespace": "scaling"}),
        ({"identity": "pod_identity"}, {"identity": "irsa"}),
        ({"identity": "node_role"}, {"identity": "irsa"}),
    ],
)
def test_a_failed_rollout_leaves_aws_as_it_was(cluster, before, after):
    deploy(cluster, **before, **as_role(role_tags={"team": "a"}))
    cluster.add_group("new", managed=True)
    boundary = cluster.aws("iam").create_policy(PolicyName="boundary", PolicyDocument=ANY_POLICY)["Policy"]["Arn"]
    state = aws_state(cluster)
    cluster.calls.clear()

    role = as_role(role_tags={"team": "b", "cost": "c"}, permissions_boundary=boundary)
    error = failure(cluster, image=BROKEN, **after, **role)

    assert any(name.startswith("iam:") for name in real_writes(cluster))
    assert (error.result["rolled_back"], error.result["changed"]) == (True, False)
    assert aws_state(cluster) == state


@pytest.mark.parametrize("effect", [faults.fail(403, "AccessDenied"), faults.lose_reply()], ids=["denied", "lost"])
def test_iam_that_fails_half_way_is_restored(cluster, effect):
    deploy(cluster, identity="pod_identity", **as_role())
    state = aws_state(cluster)
    cluster.fault(
        effect, lambda call: call.name == "eks:CreatePodIdentityAssociation" and call.params["namespace"] == "b"
    )
    assert failure(cluster, identity="pod_identity", namespace="b", **as_role()).result["rolled_back"]
    assert aws_state(cluster) == state


def test_the_objects_come_back_even_if_iam_cannot(cluster):
    deploy(cluster, **as_role())
    spec = cluster.kube.get(DEPLOYMENT)["spec"]
    cluster.fault(faults.fail(403, "AccessDenied"), "iam:UpdateAssumeRolePolicy", nth=2)
    error = failure(cluster, image=BROKEN, service_account="other", **as_role())
    assert "could not be restored" in str(error) and "iam:UpdateAssumeRolePolicy" in str(error)
    assert (error.result["rolled_back"], cluster.kube.get(DEPLOYMENT)["spec"]) == (False, spec)


def test_the_nodes_role_has_the_policy_only_where_and_while_the_pod_uses_it(cluster):
    add_group_with_role(cluster, "tools", labels={"pool": "tools"}, managed=True)
    deploy(cluster, wait=False, identity="node_role", node_selector={"pool": "tools"}, **as_role())
    assert (inline_policies(cluster, "system"), inline_policies(cluster, "tools")) == ([], [ROLE])
    deploy(cluster, wait=False, **as_role())
    assert (inline_policies(cluster, "tools"), inline_policies(cluster, ROLE)) == ([], [ROLE])


def test_the_policy_reaches_the_groups_that_other_tags_choose(cluster):
    cluster.add_group("batch", discoverable=False, tags={"scale": "yes"})
    role = {"_role": {"manage_iam": True}}
    result = deploy(cluster, check=True, extra_args={"node-group-auto-discovery": "asg:tag=scale=yes"}, **role)
    assert "autoScalingGroupName/batch" in str(result["iam"]["policy"])


@pytest.mark.parametrize("is_eks", [True, False])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"adopt": True},
        as_role(oidc_issuer="oidc.example.com"),
        {"cluster_name": "sandbox", "node_groups": [{"name": "prod-workers", "min_size": 0, "max_size": 9}]},
    ],
)
def test_nothing_is_deployed_for_another_clusters_groups(box, is_eks, options):
    box.add_system_group(managed=is_eks)
    box.add_group("prod-workers", desired=1, cluster="prod", managed=is_eks)
    box.audit_kube()
    assert "prod" in str(failure(box, **{"cluster_name": "prod", **options}))
    assert not real_writes(box)


def test_the_wrong_kubeconfig_neither_changes_nor_removes_the_live_clusters_role_or_tags(cluster):
    cluster.add_group("prod-workers", desired=1, cluster="prod", managed=True)
    no_cluster = {"cluster_name": "prod", "kubeconfig": "/nonexistent"}
    assert provide(**no_cluster)["changed"]
    cluster.calls.clear()

    for adopt in (False, True):
        assert "kubeconfig" in str(failure(cluster, cluster_name="prod", state="absent", adopt=adopt, **as_role()))
    for change in ({"state": "absent"}, {"namespace": "other"}):
        with pytest.raises(NodefitError, match="kubeconfig"):
            provide(cluster_name="prod", **change)
    assert not real_writes(cluster)
    assert provide(**no_cluster, state="absent")["changed"]


def test_the_role_of_a_deleted_cluster_is_removed_from_any_context(cluster):
    provide(cluster_name="gone", oidc_issuer="oidc.example.com", kubernetes_version="1.31", kubeconfig="/nonexistent")
    provide(cluster_name="gone", state="absent")
    assert roles(cluster) == ["system"]


def test_without_aws_credentials_it_deploys_and_says_what_is_unchecked(cluster, monkeypatch):
    cluster.add_group("prod-workers", desired=1, cluster="prod", managed=True)
    with monkeypatch.context() as patch:
        for name in NO_KEYS:
            patch.delenv(name)
        assert "Could not check" in deploy(cluster, cluster_name="prod", wait=False)["warnings"][0]
    # What then runs in the wrong cluster can be taken out of it.
    assert deploy(cluster, cluster_name="prod", state="absent")["changed"]
