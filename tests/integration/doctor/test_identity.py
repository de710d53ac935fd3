import json
import shlex
from contextlib import contextmanager

from tests.unit.doctor.installs import IMAGE, problems, with_container, with_env

from .clinic import STORAGE_TAG, Clinic, examine, expect, expect_health


def pasted(fix):
    """The values of the flags in the first command of a fix."""
    words = shlex.split(fix.split("`")[1])
    return dict(zip(words[3::2], words[4::2], strict=True))


@contextmanager
def policy_edited(clinic, edit):
    which = {"RoleName": clinic.role}
    which["PolicyName"] = clinic.iam.list_role_policies(**which)["PolicyNames"][0]
    sound = json.dumps(clinic.iam.get_role_policy(**which)["PolicyDocument"])
    assert edit(sound) != sound
    clinic.iam.put_role_policy(**which, PolicyDocument=edit(sound))
    yield
    clinic.iam.put_role_policy(**which, PolicyDocument=sound)


def edit_trust(clinic, old, new):
    trust = json.dumps(clinic.iam.get_role(RoleName=clinic.role)["Role"]["AssumeRolePolicyDocument"])
    assert old in trust
    clinic.iam.update_assume_role_policy(RoleName=clinic.role, PolicyDocument=trust.replace(old, new))


def paste_trust(clinic, found):
    flags = pasted(found["fix"])
    clinic.iam.update_assume_role_policy(RoleName=flags["--role-name"], PolicyDocument=flags["--policy-document"])


def test_the_web_identity_is_followed_to_the_role(box, clinic):
    iam = clinic.iam
    edit_trust(clinic, "kube-system:", "ops:")
    subjects = (f"system:serviceaccount:{namespace}:cluster-autoscaler" for namespace in ("ops", "kube-system"))
    paste_trust(clinic, expect("trust-mismatch", *subjects))
    expect_health()
    edit_trust(clinic, '"sts.amazonaws.com"', '"sts.amazonaws.com.cn"')
    paste_trust(clinic, problems(examine()).popitem()[1])

    (provider,) = iam.list_open_id_connect_providers()["OpenIDConnectProviderList"]
    iam.delete_open_id_connect_provider(OpenIDConnectProviderArn=provider["Arn"])
    url = pasted(expect("oidc-provider-missing", provider["Arn"])["fix"])["--url"]
    iam.create_open_id_connect_provider(Url=url, ClientIDList=["sts.amazonaws.com.cn"])
    expect("audience-mismatch", "Accepted: sts.amazonaws.com.cn", "--client-id sts.amazonaws.com")
    iam.delete_open_id_connect_provider(OpenIDConnectProviderArn=provider["Arn"])
    iam.create_open_id_connect_provider(Url=url, ClientIDList=["sts.amazonaws.com"])

    with clinic.changed(with_env(AWS_ROLE_ARN=f"{clinic.role_arn}-old")):
        expect("role-missing", f"{clinic.role}-old")


def test_the_policy_is_held_against_each_group(box, clinic):
    box.add_group("managed", managed=True, tags=STORAGE_TAG)
    expect_health()
    with policy_edited(clinic, lambda text: text.replace('"ec2:DescribeInstanceTypes", ', "")):
        expect("iam-denied", '"Action": ["ec2:DescribeInstanceTypes"]')
    with policy_edited(clinic, lambda text: text.replace('"ec2:DescribeImages", ', "")):
        assert [(each["code"], each["severity"]) for each in examine()["findings"]] == [("iam-denied", "info")]
    condition = '"Condition": {"StringEquals": {"autoscaling:ResourceTag/team": "shop"}}, "Sid": "ReadNodeGroups"'
    with policy_edited(clinic, lambda text: text.replace('"Sid": "ReadNodeGroups"', condition)):
        expect("iam-denied", "eks:DescribeNodegroup", "autoscaling:ResourceTag/team")
    with policy_edited(clinic, lambda text: text.replace("cluster-autoscaler/sandbox", "cluster-autoscaler/other")):
        clinic.tag("managed", {"k8s.io/cluster-autoscaler/other": "owned"})
        (tag,) = json.loads(pasted(expect("iam-condition", "workers", "no such tag")["fix"])["--tags"])
        clinic.autoscaling.create_or_update_tags(Tags=[tag])
        expect_health()
    boundary = {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "NotAction": "autoscaling:Set*", "Resource": "*"}],
    }
    arn = clinic.iam.create_policy(PolicyName="boundary", PolicyDocument=json.dumps(boundary))["Policy"]["Arn"]
    clinic.iam.put_role_permissions_boundary(RoleName=clinic.role, PermissionsBoundary=arn)
    expect("iam-denied", "autoscaling:SetDesiredCapacity", "boundary")


def test_pod_identity(box):
    box.make_eks()
    box.aws("eks").create_addon(clusterName="sandbox", addonName="eks-pod-identity-agent")
    clinic = Clinic(box).set_up("pod_identity")
    expect_health()
    edit_trust(clinic, "sts:TagSession", "sts:SetSourceIdentity")
    paste_trust(clinic, expect("trust-mismatch", "sts:TagSession"))
    with clinic.changed(with_container(image=f"{IMAGE}:v1.27.2")):
        assert problems(examine()).keys() == {"pod-identity-unsupported", "version-mismatch"}

    webhooks = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
    box.kube.create(webhooks, {"metadata": {"name": "pod-identity-webhook"}})
    expect("identity-not-injected", "delete pod")
    box.kube.delete(f"{webhooks}/pod-identity-webhook")
    box.cloud.region().clusters["sandbox"]["addons"].clear()
    expect("pod-identity-agent", "create-addon")


def test_a_node_role_out_of_the_pods_reach(box):
    iam = box.aws("iam")
    iam.create_role(RoleName="nodes", AssumeRolePolicyDocument="{}")
    iam.create_instance_profile(InstanceProfileName="nodes")
    iam.add_role_to_instance_profile(InstanceProfileName="nodes", RoleName="nodes")
    metadata = {"HttpTokens": "required", "HttpPutResponseHopLimit": 2}
    clinic = Clinic(box).set_up(
        "node_role", template={"IamInstanceProfile": {"Name": "nodes"}, "MetadataOptions": metadata}
    )
    result = examine()
    assert (result["findings"], result["not_checked"]) == ([], [])
    (instance,) = box.instances("system")
    instance.template["MetadataOptions"]["HttpPutResponseHopLimit"] = 1
    with box.fail_pods("cluster-autoscaler", log="Failed to create AWS Manager: NoCredentialProviders\n"):
        box.settle()
        expect("hop-limit", instance.id, "IRSA", leading_to=["credentials-missing", "pod-crashing"])
    instance.template["MetadataOptions"]["HttpPutResponseHopLimit"] = 2
    clinic.await_status()
    expect_health()
