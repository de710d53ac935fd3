import json
from pathlib import Path

import kubernetes_validate
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.command_line import parse_flags
from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.releases import SUPPORTED
from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.render import RenderOptions
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._cli.main import main
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._render.render_kinds import render

BASICS = {"kubernetes_version": "1.31", "cluster_name": "prod", "region": "eu-west-1"}
BASIC_FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in BASICS.items()]
REPOSITORY = "registry.k8s.io/autoscaling/cluster-autoscaler"
ROLE_ARN = "arn:aws-cn:iam::123456789012:role/autoscaler"
AZURE = {"cloud_provider": "azure", "azure_subscription_id": "sub", "azure_resource_group": "nodes"}
GCE = {"cloud_provider": "gce", "node_groups": [{"name": "pool", "min_size": 0, "max_size": 5}]}
EVERYTHING = {
    "role_arn": ROLE_ARN,
    "priorities": {10: [".*"]},
    "control_plane": True,
    "credentials_secret": "more",
    "image_pull_secrets": ["registry"],
    "host_ca_bundle": "/etc/pki/tls/cert.pem",
    "extra_env": {"GOGC": 50, "A_TOKEN": "x"},
    "extra_volumes": [{"name": "tmp", "emptyDir": {}}],
    "extra_volume_mounts": [{"name": "tmp", "mountPath": "/tmp"}],
}


def rendered(term="manifests", **options):
    return render(term, load(RenderOptions, BASICS | options))[0]


def by_kind(**options):
    return {each["kind"]: each for each in rendered(**options)}


def pod(**options):
    return by_kind(**options)["Deployment"]["spec"]["template"]["spec"]


def flags(**options):
    return parse_flags(pod(**options)["containers"][0]["command"])


def env(**options):
    return {each["name"]: each.get("value") for each in pod(**options)["containers"][0].get("env", ())}


@pytest.mark.parametrize("release", [each for each in SUPPORTED if each.within("1.25")], ids=str)
def test_manifests_pass_their_minors_schema(release):
    for manifest in rendered(kubernetes_version=release.series, **EVERYTHING):
        assert kubernetes_validate.validate(manifest, release.series, strict=True) == release.series


@pytest.mark.parametrize(("minor", "tried"), [(18, 17), (19, 20), (22, 21), (23, 21), (24, 21)])
def test_a_minor_with_no_schema_has_the_fields_of_one_tried_on_an_api_server(minor, tried):
    def shape(part):
        if isinstance(part, dict):
            return {key: value if key == "apiVersion" else shape(value) for key, value in part.items()}
        return sorted({json.dumps(shape(each)) for each in part}) if isinstance(part, list) else type(part).__name__

    assert shape(rendered(kubernetes_version=f"1.{minor}", **EVERYTHING)) == shape(
        rendered(kubernetes_version=f"1.{tried}", **EVERYTHING)
    )


@pytest.mark.parametrize("release", SUPPORTED, ids=str)
@pytest.mark.parametrize("cloud", [{}, AZURE, GCE], ids=["aws", "azure", "gce"])
def test_every_minor_gets_its_release_on_every_cloud(release, cloud):
    objects = by_kind(kubernetes_version=f"v{release.series}.99-eks-1", **cloud)
    assert objects["Deployment"]["spec"]["template"]["spec"]["containers"][0]["image"] == f"{REPOSITORY}:v{release}"
    assert objects["PodDisruptionBudget"]["apiVersion"] == ("policy/v1" if release.minor > 20 else "policy/v1beta1")


def test_the_defaults_avoid_the_classic_crashes():
    spec = pod()
    assert spec["containers"][0]["resources"]["limits"] == {"memory": "600Mi"}
    assert (spec["dnsPolicy"], spec["priorityClassName"]) == ("Default", "system-cluster-critical")
    assert "volumes" not in spec
    assert flags()["leader-elect-renew-deadline"] == ["45s"]
    assert flags(kubernetes_version="1.22")["aws-use-static-instance-list"] == ["true"]
    assert pod(node_count=1000, pod_count=30000)["containers"][0]["resources"]["limits"] == {"memory": "8Gi"}


def test_a_host_certificate_is_mounted_only_when_asked():
    assert pod(host_ca_bundle="/etc/ca.pem")["volumes"][0]["hostPath"]["path"] == "/etc/ca.pem"


def test_irsa_has_a_readable_token_and_regional_sts():
    spec = pod(kubernetes_version="1.18", role_arn=ROLE_ARN)
    assert spec["securityContext"]["fsGroup"] == spec["securityContext"]["runAsGroup"]
    assert env(role_arn=ROLE_ARN, region="cn-north-1") == {
        "AWS_REGION": "cn-north-1",
        "AWS_STS_REGIONAL_ENDPOINTS": "regional",
        "AWS_ROLE_ARN": ROLE_ARN,
        "AWS_WEB_IDENTITY_TOKEN_FILE": spec["containers"][0]["volumeMounts"][0]["mountPath"] + "/token",
    }


def test_one_option_moves_flag_role_bindings_and_trust():
    objects = by_kind(namespace="scaling")
    assert "kube-system" not in json.dumps(objects)
    assert flags(namespace="scaling")["namespace"] == [objects["Role"]["metadata"]["namespace"]] == ["scaling"]
    trust = rendered("trust_policy", namespace="scaling", oidc_issuer="https://id.example.com", account_id="1" * 12)
    assert "system:serviceaccount:scaling:cluster-autoscaler" in json.dumps(trust)


def test_priorities_keep_integer_keys_after_a_trip_through_json():
    text = by_kind(priorities={"10": [".*"], "50": [".*spot.*"]})["ConfigMap"]["data"]["priorities"]
    assert yaml.safe_load(text) == {10: [".*"], 50: [".*spot.*"]}
    assert flags(priorities={1: ["a"]}, kubernetes_version="1.22")["expander"] == ["priority"]


def test_balancing_does_not_undo_priorities():
    assert flags()["balance-similar-node-groups"] == ["true"]
    assert "balance-similar-node-groups" not in flags(priorities={1: ["a"]})
    assert "balance-similar-node-groups" not in flags(extra_args={"expander": "priority"})


@pytest.mark.parametrize(
    ("options", "image"),
    [
        ({"image": "mirror:5000/ca"}, "mirror:5000/ca:v1.31.5"),
        ({"image": f"{REPOSITORY}:1.31.2"}, f"{REPOSITORY}:v1.31.2"),
        ({"image": "mirror/ca@sha256:ab"}, "mirror/ca@sha256:ab"),
        ({"autoscaler_version": "1.31.2"}, f"{REPOSITORY}:v1.31.2"),
        ({"autoscaler_version": "1.30"}, f"{REPOSITORY}:v1.30.7"),
    ],
)
def test_an_image_can_be_named(options, image):
    assert rendered("image", **options) == image


def test_a_cluster_newer_than_the_table_gets_the_newest_rules():
    options = {"kubernetes_version": "1.99", "image": f"{REPOSITORY}:v1.99.0"}
    assert by_kind(**options)["ClusterRole"] == by_kind(kubernetes_version=SUPPORTED[-1].series)["ClusterRole"]
    assert "gets the rules of" in render("image", load(RenderOptions, options))[1][0]


@pytest.mark.parametrize(
    ("options", "image"),
    [
        ({"kubernetes_version": "1.99"}, f"{REPOSITORY}:v1.99.1"),
        ({"kubernetes_version": "1.99", "image": "mirror/ca"}, "mirror/ca:v1.99.1"),
        ({"kubernetes_version": "1.99", "autoscaler_version": "1.99"}, f"{REPOSITORY}:v1.99.1"),
        ({"kubernetes_version": "1.99", "autoscaler_version": "1.99.0"}, f"{REPOSITORY}:v1.99.0"),
        ({"kubernetes_version": "1.98"}, f"{REPOSITORY}:v1.36.1"),
        ({"kubernetes_version": "1.31"}, f"{REPOSITORY}:v1.31.9"),
        ({"kubernetes_version": "1.30"}, f"{REPOSITORY}:v1.30.7"),
    ],
)
def test_releases_extend_the_table(options, image):
    options = options | {"releases": {1.99: "v1.99.1", "1.98": "1.36.1", "v1.31": "1.31.9"}}
    assert rendered("image", **options) == pod(**options)["containers"][0]["image"] == image
    assert rendered("iam_policy", **options)["Statement"]


def test_a_release_from_releases_is_not_doubted():
    assert render("image", load(RenderOptions, BASICS | {"releases": {"1.31": "1.31.9"}}))[1] == []


def test_an_empty_list_leaves_a_flag_out():
    assert flags(extra_args={"expander": [], "v": []}).keys() == flags().keys() - {"expander", "v"}


def test_a_patch_deletes_a_named_item():
    patch = {"spec": {"ports": [{"name": "http", "$patch": "delete"}, {"name": "metrics", "port": 80}]}}
    assert by_kind(patches={"Service": patch})["Service"]["spec"]["ports"] == [{"name": "metrics", "port": 80}]


def test_a_patch_that_rejects_election_flags_gets_none():
    assert not [name for name in flags(kubernetes_version="1.32", autoscaler_version="1.32.0") if "elect" in name]


def test_extra_args_take_yamls_own_types_and_drive_the_rest():
    extra = {
        "--scale_down_enabled": False,
        "balancing-ignore-label": ["a", "b"],
        "expander": ["most-pods", "random"],
        "feature-gates": {"A": True},
        "leader-elect-lease-duration": "30s",
        "address": ":9000",
        "status-config-map-name": "mine",
    }
    assert (
        flags(extra_args=extra).items()
        >= {
            "scale-down-enabled": ["false"],
            "balancing-ignore-label": ["a", "b"],
            "expander": ["most-pods,random"],
            "feature-gates": ["A=true"],
            "leader-elect-renew-deadline": ["22.5s"],
        }.items()
    )
    assert pod(extra_args=extra)["containers"][0]["livenessProbe"]["httpGet"]["port"] == 9000
    assert ["mine"] in [rule.get("resourceNames") for rule in by_kind(extra_args=extra)["Role"]["rules"]]


def test_each_cloud_finds_its_groups():
    discovery = "node-group-auto-discovery"
    assert flags()[discovery] == ["asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/prod"]
    assert flags(**AZURE)[discovery] == ["label:cluster-autoscaler-enabled=true,cluster-autoscaler-name=prod"]
    assert flags(**GCE)[discovery] == ["mig:namePrefix=pool,min=0,max=5"]
    fixed = flags(node_groups=GCE["node_groups"])
    assert (fixed["nodes"], discovery in fixed) == (["0:5:pool"], False)


def test_azures_identities_exclude_each_other():
    client = AZURE | {"azure_client_id": "client", "region": "westeurope"}
    common = {"ARM_SUBSCRIPTION_ID", "ARM_RESOURCE_GROUP", "ARM_VM_TYPE"}
    assert env(**client).keys() - common == {"ARM_USE_MANAGED_IDENTITY_EXTENSION", "ARM_USER_ASSIGNED_IDENTITY_ID"}
    assert env(**client, azure_identity="workload_identity").keys() - common == {"ARM_USE_WORKLOAD_IDENTITY_EXTENSION"}
    objects = by_kind(**client, azure_identity="workload_identity")
    assert objects["ServiceAccount"]["metadata"]["annotations"] == {"azure.workload.identity/client-id": "client"}
    assert objects["Deployment"]["spec"]["template"]["metadata"]["labels"]["azure.workload.identity/use"] == "true"
    assert env(**client, azure_tenant_id="tenant", azure_client_secret="hunter")["ARM_CLIENT_SECRET"] is None


def test_a_patch_merges_by_name_and_removes_by_null():
    containers = [{"name": "cluster-autoscaler", "imagePullPolicy": "Always"}, {"name": "sidecar", "image": "x"}]
    spec = pod(patches={"deployment": {"spec": {"template": {"spec": {"containers": containers, "dnsPolicy": None}}}}})
    assert spec["containers"] == [pod()["containers"][0] | containers[0], containers[1]]
    assert "dnsPolicy" not in spec


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kubernetes_version": 1.30}, 'Quote it: "1.30"'),
        ({"kubernetes_version": "1.99"}, "option image, like registry.k8s.io"),
        ({"kubernetes_version": "1.99"}, 'option releases, like {"1.99": 1.99.0}'),
        ({"releases": {1.40: "1.40.0"}}, "maps 1.4 to 1.40.0.*in quotes"),
        ({"releases": {"1.37": 1.37}}, "with its patch"),
        ({"releases": {"1.37.1": "1.37.1"}}, "Map a minor"),
        ({"releases": {"1.31": "1.32.0"}}, "allow_version_skew"),
        ({"kubernetes_version": "1.16"}, "option image, like .*v1.16.7"),
        ({"kubernetes_version": "1.32", "image": f"{REPOSITORY}:v1.35.2"}, "allow_version_skew"),
        ({"region": "eu-west-1b"}, "Use its region, eu-west-1"),
        ({"region": None}, "never guesses"),
        ({"cluster_name": None}, "cluster_name is required"),
        ({"cluster_name": "a,b"}, "not a cluster's name"),
        ({"kubernetes_version": "1.24", "extra_args": {"parallel-drain": True}}, "parallel-drain: it came in 1.26"),
        ({"extra_args": {"namespace": "other"}}, "Set the option namespace"),
        ({"extra_args": {"scan-interval": ["1s", "2s"]}}, "one plain value"),
        ({"extra_args": {"leader-elect": False}, "replicas": 2}, "every replica would scale"),
        ({"identity": "pod_identity", "kubernetes_version": "1.25"}, "Use the identity irsa"),
        ({"identity": "irsa"}, "needs the option role_arn"),
        ({"identity": "secret"}, "credentials_secret"),
        ({"role_arn": "autoscaler"}, "not a role's ARN"),
        ({"priorities": {"high": ["a"]}}, "whole numbers"),
        ({"priorities": {1: ["*spot"]}}, "not a regular expression"),
        ({"priorities": {1: ["a"]}, "extra_args": {"expander": "random"}}, "no effect"),
        ({"cloud_provider": "gce"}, "node_groups"),
        ({"cloud_provider": "azure"}, "azure_subscription_id, azure_resource_group"),
        (AZURE | {"azure_identity": "workload_identity", "azure_client_id": "c", "kubernetes_version": "1.26"}, "1.27"),
        ({"patches": {"Deploymnt": {}}}, "Did you mean Deployment"),
        ({"patches": {"Role": {"metadata": {"labels": None}}}}, "a label that it has"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(NodefitError, match=message):
        rendered(**options)


@given(st.text() | st.sampled_from(["{{ 1 }}", "a\n---\nkind: Pod", "\x85\u2028\x7f", "😀", "no", "1e3", "*a"]))
def test_users_text_stays_text(text):
    objects = rendered(pod_annotations={"note": text}, extra_env={"NOTE": text}, extra_args={"user-agent": f"a{text}"})
    template = next(each for each in objects if each["kind"] == "Deployment")["spec"]["template"]
    assert [each["kind"] for each in objects] == list(by_kind())
    assert template["metadata"]["annotations"]["note"] == text
    assert f"--user-agent=a{text}" in template["spec"]["containers"][0]["command"]
    assert {"name": "NOTE", "value": text} in template["spec"]["containers"][0]["env"]


def test_image_and_rbac_need_only_the_version():
    options = load(RenderOptions, {"kubernetes_version": "1.31"})
    assert render("image", options) == (f"{REPOSITORY}:v1.31.5", [])
    assert render("rbac", options)[0] == rendered()[:5]


def test_the_command_prints_yaml_that_kubernetes_reads_as_text(capsys):
    assert main(["render", *BASIC_FLAGS, "--labels", "a=1e3", "--labels", "b=n"]) == 0
    text = capsys.readouterr().out
    assert list(yaml.safe_load_all(text)) == rendered(labels={"a": "1e3", "b": "n"})
    assert 'a: "1e3"' in text
    assert 'b: "n"' in text


def test_the_command_fails_with_a_message(capsys):
    assert main(["render", "image", "--kubernetes-version", "1.3"]) == 1
    assert "Quote it" in capsys.readouterr().err


def test_the_manual_lists_every_release():
    manual = (Path(__file__).parents[3] / "docs/versions.md").read_text()
    assert [release for release in SUPPORTED if f"| {release.series} | {release} |" not in manual] == []
