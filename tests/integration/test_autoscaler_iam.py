import json
import re

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._aws.client import Aws, AwsError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.iam import changes
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.iam.run import autoscaler_iam
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.connection import AwsConnection
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.iam import IamOptions
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from tests.sandbox import faults

ROLE = "nodefit-cluster-autoscaler-sandbox-us-east-1"
ANY_POLICY = json.dumps(
    {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]}
)


def provide(check=False, **options):
    return autoscaler_iam(load(IamOptions, {"cluster_name": "sandbox", **options}), check)


def converge(box, **options):
    """Holds every change to the rules: check mode predicts it, and a rerun writes nothing."""
    box.calls.clear()
    predicted = provide(check=True, **options)
    assert not box.writes
    result = provide(**options)
    assert result == predicted and result["changed"] == bool(box.writes)
    box.calls.clear()
    assert not provide(**options)["changed"] and not box.writes
    return result


def roles(box):
    return [role["RoleName"] for role in box.aws("iam").list_roles()["Roles"]]


def providers(box):
    return [each["Arn"] for each in box.aws("iam").list_open_id_connect_providers()["OpenIDConnectProviderList"]]


def associations(box):
    found = box.aws("eks").list_pod_identity_associations(clusterName="sandbox")["associations"]
    return [(each["namespace"], each["serviceAccount"]) for each in found]


def inline_policies(box, role):
    return box.aws("iam").list_role_policies(RoleName=role)["PolicyNames"]


def add_role(box, name, trust=None):
    statement = {"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}
    document = json.dumps(trust or {"Version": "2012-10-17", "Statement": [statement]})
    return box.aws("iam").create_role(RoleName=name, AssumeRolePolicyDocument=document)["Role"]["Arn"]


def add_group_with_role(box, name, metadata=None, **options):
    add_role(box, name)
    box.aws("iam").create_instance_profile(InstanceProfileName=name)
    box.aws("iam").add_role_to_instance_profile(InstanceProfileName=name, RoleName=name)
    box.add_group(
        name, min=1, template={"IamInstanceProfile": {"Name": name}, "MetadataOptions": metadata or {}}, **options
    )


def test_irsa_life_cycle(box):
    issuer = box.make_eks()["identity"]["oidc"]["issuer"].removeprefix("https://")
    made = converge(box, kubernetes_version="1.22")
    role = box.aws("iam").get_role(RoleName=ROLE)["Role"]
    assert (made["identity"], made["role_arn"]) == ("irsa", role["Arn"])
    assert providers(box) == [role["AssumeRolePolicyDocument"]["Statement"][0]["Principal"]["Federated"]]
    assert "ec2:DescribeInstanceTypes" not in str(made["policy"])

    boundary = box.aws("iam").create_policy(PolicyName="boundary", PolicyDocument=ANY_POLICY)["Policy"]["Arn"]
    moved = converge(box, namespace="ops", tags={"team": "a"}, permissions_boundary=boundary)
    assert len(moved["changes"]) == 4 and "ec2:DescribeInstanceTypes" in str(moved["policy"])
    trust = box.aws("iam").get_role(RoleName=ROLE)["Role"]["AssumeRolePolicyDocument"]
    assert (
        trust["Statement"][0]["Condition"]["StringEquals"][f"{issuer}:sub"]
        == "system:serviceaccount:ops:cluster-autoscaler"
    )
    assert not provide(namespace="ops")["changed"]

    converge(box, state="absent")
    assert not roles(box) and not providers(box)


def test_a_shadow_may_only_read_and_keeps_its_role_when_it_starts_to_scale(box):
    box.make_eks()

    def verbs(result):
        actions = (action for each in result["policy"]["Statement"] for action in each["Action"])
        return {re.match(r"\w+:([A-Z][a-z]+)", action)[1] for action in actions}

    shadow, real = converge(box, purpose="shadow"), converge(box, purpose="scale")
    assert verbs(shadow) == {"Describe", "Get"} and "Terminate" in verbs(real)
    assert real["changed"] and real["role_arn"] == shadow["role_arn"]


def test_a_provider_stays_while_another_role_trusts_it(box):
    box.make_eks()
    provide()
    provide(purpose="scale")
    converge(box, state="absent")
    assert roles(box) == ["nodefit-scale-sandbox-us-east-1"] and providers(box)
    converge(box, state="absent", purpose="scale")
    assert not providers(box)


def test_anothers_provider_gains_the_audience_and_is_never_deleted(box):
    client, issuer = box.aws("iam"), "https://oidc.example.com/a"
    arn = client.create_open_id_connect_provider(Url=issuer, ClientIDList=["other"], ThumbprintList=["a" * 40])[
        "OpenIDConnectProviderArn"
    ]
    assert converge(box, oidc_issuer=issuer)["identity"] == "irsa"
    converge(box, oidc_issuer=issuer, state="absent")
    assert client.get_open_id_connect_provider(OpenIDConnectProviderArn=arn)["ClientIDList"] == [
        "other",
        "sts.amazonaws.com",
    ]


def test_anothers_role_or_policy_is_never_taken_over_or_deleted(box):
    box.make_eks()
    add_role(box, "theirs")
    with pytest.raises(NodefitError, match="did not make it"):
        provide(role_name="theirs")
    assert not provide(role_name="theirs", state="absent")["changed"] and not box.writes

    provide()
    box.aws("iam").put_role_policy(RoleName=ROLE, PolicyName="extra", PolicyDocument=ANY_POLICY)
    assert "attached extra" in converge(box, state="absent")["warnings"][0]
    assert inline_policies(box, ROLE) == ["extra"]


def test_pod_identity_life_cycle(box, monkeypatch):
    box.make_eks()
    with pytest.raises(NodefitError, match=r"1.25.3 is too old.*irsa"):
        provide(identity="pod_identity", kubernetes_version="1.25")
    with pytest.raises(NodefitError, match=r"1.28.2 is too old"):
        provide(identity="pod_identity", autoscaler_version="1.28.2")
    assert "eks-pod-identity-agent" in converge(box, identity="pod_identity", kubernetes_version="1.26")["warnings"][0]
    assert associations(box) == [("kube-system", "cluster-autoscaler")] and not providers(box)
    converge(box, identity="pod_identity", namespace="ops")
    assert associations(box) == [("ops", "cluster-autoscaler")]
    converge(box, identity="irsa")
    assert not associations(box)

    monkeypatch.setattr(changes, "_RETRY_DELAYS", (0,))
    box.fault(faults.fail(400, "InvalidParameterException"), "eks:CreatePodIdentityAssociation")
    provide(identity="pod_identity")
    assert associations(box)
    converge(box, state="absent")
    assert not associations(box) and not roles(box) and not providers(box)


def test_anothers_association_is_refused_before_any_write(box):
    box.make_eks()
    account = {"namespace": "kube-system", "serviceAccount": "cluster-autoscaler"}
    box.aws("eks").create_pod_identity_association(clusterName="sandbox", roleArn=add_role(box, "theirs"), **account)
    with pytest.raises(NodefitError, match="already has a Pod Identity association"):
        provide(identity="pod_identity")
    assert not box.writes


def test_a_self_managed_cluster_lends_its_nodes_role(box):
    add_group_with_role(box, "masters", labels={"node-role.kubernetes.io/control-plane": ""})
    add_group_with_role(box, "workers", {"HttpTokens": "required", "HttpPutResponseHopLimit": 1})
    result = converge(box)
    assert (result["identity"], result["role_arn"], result["warnings"]) == ("node_role", None, [])
    assert (inline_policies(box, "masters"), inline_policies(box, "workers")) == ([ROLE], [])
    assert "hop limit of 1" in converge(box, purpose="scale")["warnings"][0]
    converge(box, control_plane=False)
    assert not inline_policies(box, "masters") and ROLE in inline_policies(box, "workers")
    converge(box, state="absent")
    assert inline_policies(box, "workers") == ["nodefit-scale-sandbox-us-east-1"]
    assert sorted(roles(box)) == ["masters", "workers"]


def test_no_identity_to_give(box):
    box.add_group("workers", min=1)
    assert "No node has an IAM role" in converge(box)["warnings"][0]
    assert converge(box, identity="secret")["policy"]["Statement"]
    for identity, message in (
        ("node_role", "No node has"),
        ("irsa", "set oidc_issuer"),
        ("pod_identity", "only on EKS"),
    ):
        with pytest.raises(NodefitError, match=message):
            provide(identity=identity)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"cluster_name": "sandbx"}, "Did you mean sandbox"),
        ({"kubernetes_version": 1.30}, "Quote it"),
        ({"role_name": "x" * 65}, "up to 64"),
        ({"tags": {"team": "a&b"}}, "does not allow the tag"),
        ({"namespace": "*"}, "Kubernetes name"),
        ({"oidc_issuer": "http://example.com"}, "not an issuer"),
    ],
)
def test_bad_input_changes_nothing(box, wrong, message):
    box.add_group("workers", min=1, managed=True)
    with pytest.raises(NodefitError, match=message):
        provide(**wrong)
    assert not box.writes


@pytest.mark.parametrize(
    ("options", "allowed"),
    [
        ({}, {"owned", "other-value"}),
        ({"groups": ["named"]}, {"owned", "other-value", "named"}),
        ({"groups": ["named"], "purpose": "scale"}, {"named"}),
    ],
)
def test_the_policy_reaches_this_clusters_groups_only(box, options, allowed):
    box.add_group("owned", managed=True)
    box.add_group("other-value", tags={"k8s.io/cluster-autoscaler/sandbox": "true"})
    box.add_group("named", discoverable=False)
    box.add_group("theirs", cluster="other", managed=True)
    keys = box.enforce(provide(**options)["policy"])
    connection = {"access_key": keys["AWS_ACCESS_KEY_ID"], "secret_key": keys["AWS_SECRET_ACCESS_KEY"]}
    aws = Aws(load(AwsConnection, connection), "us-east-1")

    def may(action, **parameters):
        try:
            return bool(aws.call(action, **parameters))
        except AwsError as error:
            assert error.denied
            return False

    resize = "autoscaling:SetDesiredCapacity"
    assert {name for name in box.sizes() if may(resize, AutoScalingGroupName=name, DesiredCapacity=0)} == allowed
    assert may("eks:DescribeNodegroup", clusterName="sandbox", nodegroupName="owned")
    assert not may("eks:DescribeNodegroup", clusterName="other", nodegroupName="theirs")


def test_a_policy_for_passes_warns_when_no_group_has_its_tag(box):
    box.make_eks()
    box.add_group("workers", discoverable=False)
    assert "Run asg_tags" in provide(purpose="scale", check=True)["warnings"][0]
