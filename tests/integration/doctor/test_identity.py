import json
from contextlib import contextmanager

from tests.integration.pasting import paste
from tests.unit.doctor.installs import IMAGE, problems, with_container, with_env
from tests.unit.doctor.messages import STS_V2

from .clinic import STORAGE_TAG, Clinic, examine, expect, expect_health, fix_for_log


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
    paste(clinic.box, found["fix"], "aws iam update-assume-role-policy --role-name --policy-document")


def test_the_web_identity_is_followed_to_the_role(box, clinic):
    iam = clinic.iam
    edit_trust(clinic, "kube-system:", "ops:")
    subjects = (f"system:serviceaccount:{namespace}:cluster-autoscaler" for namespace in ("ops", "kube-system"))
    paste_trust(clinic, expect("trust-mismatch", *subjects))
    expect_health()
    edit_trust(clinic, '"sts.amazonaws.com"', '"sts.amazonaws.com.cn"')
    paste_trust(clinic, problems(examine()).popitem()[1])

    (provider,) = iam.list_open_id_connect_providers()["OpenIDConnectProviderList"]
    arn, which = provider["Arn"], {"OpenIDConnectProviderArn": provider["Arn"]}
    issuer, unknown = f"https://{arn.partition('/')[2]}", STS_V2 + "No OpenIDConnect provider found"
    iam.delete_open_id_connect_provider(**which)
    paste(
        box,
        expect("oidc-provider-missing", arn)["fix"],
        "aws iam create-open-id-connect-provider --url --client-id-list",
    )
    expect_health()
    iam.delete_open_id_connect_provider(**which)
    fix = fix_for_log("oidc-provider-missing", f"{unknown} in your account for {issuer}")
    paste(box, fix, "aws iam create-open-id-connect-provider --url --client-id-list sts.amazonaws.com")
    expect_health()
    iam.delete_open_id_connect_provider(**which)
    fix = fix_for_log("oidc-provider-missing", unknown)
    paste(
        box,
        fix,
        "aws iam create-open-id-connect-provider --url ISSUER --client-id-list sts.amazonaws.com",
        ISSUER=issuer,
    )
    expect_health()
    fix = fix_for_log("oidc-provider-missing", STS_V2 + "certificate doesn't match configured thumbprint")
    paste(
        box,
        fix,
        "aws iam update-open-id-connect-provider-thumbprint --open-id-connect-provider-arn ARN "
        "--thumbprint-list THUMBPRINT",
        ARN=arn,
        THUMBPRINT="a" * 40,
    )
    assert iam.get_open_id_connect_provider(**which)["ThumbprintList"] == ["a" * 40]

    iam.add_client_id_to_open_id_connect_provider(**which, ClientID="sts.amazonaws.com.cn")
    iam.remove_client_id_from_open_id_connect_provider(**which, ClientID="sts.amazonaws.com")
    found = expect("audience-mismatch", "Accepted: sts.amazonaws.com.cn")
    paste(box, found["fix"], "aws iam add-client-id-to-open-id-connect-provider")
    expect_health()
    iam.remove_client_id_from_open_id_connect_provider(**which, ClientID="sts.amazonaws.com")
    fix = fix_for_log("audience-mismatch", STS_V2 + "InvalidIdentityToken: Incorrect token audience")
    paste(
        box,
        fix,
        "aws iam add-client-id-to-open-id-connect-provider --open-id-connect-provider-arn ARN --client-id AUDIENCE",
        ARN=arn,
        AUDIENCE="sts.amazonaws.com",
    )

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
        paste(box, expect("iam-condition", "workers", "no such tag")["fix"], "create-or-update-tags")
        expect_health()
    with policy_edited(clinic, lambda text: text.replace("autoscaling:SetDesiredCapacity", "autoscaling:Other")):
        fix = expect("iam-denied", "autoscaling:SetDesiredCapacity")["fix"]
        policy = paste(
            box,
            fix,
            "nodefit render iam_policy --kubernetes-version VERSION --cluster-name NAME",
            VERSION=box.version,
            NAME="sandbox",
        )
        clinic.iam.put_role_policy(RoleName=clinic.role, PolicyName="rendered", PolicyDocument=policy)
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
    before = clinic.pod_name
    paste(box, expect("identity-not-injected")["fix"], "kubectl -n delete pod")
    box.settle()
    assert clinic.pod_name != before  # the sandbox has no webhook to give the new one its role
    clinic.await_status()
    box.kube.delete(f"{webhooks}/pod-identity-webhook")
    box.cloud.region().clusters["sandbox"]["addons"].clear()
    paste(box, expect("pod-identity-agent")["fix"], "aws eks create-addon --cluster-name --addon-name --region")
    expect_health()
    box.cloud.region().clusters["sandbox"]["addons"].clear()
    fix = fix_for_log(
        "pod-identity-agent",
        'E Get "http://169.254.170.23/v1/credentials": dial tcp 169.254.170.23:80: connect: connection refused',
    )
    paste(
        box,
        fix,
        "aws eks create-addon --cluster-name NAME --addon-name eks-pod-identity-agent",
        NAME="sandbox",
        region=box.region,
    )
    expect_health()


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
        found = expect("hop-limit", instance.id, "IRSA", leading_to=["credentials-missing", "pod-crashing"])
    paste(box, found["fix"], "aws ec2 modify-instance-metadata-options --region")
    clinic.await_status()
    expect_health()
