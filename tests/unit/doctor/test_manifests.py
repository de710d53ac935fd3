import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.releases import SUPPORTED
from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.doctor.run import doctor
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.doctor import DoctorOptions
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load

from .installs import (
    IMAGE,
    of_kind,
    problems,
    rendered,
    text_of,
    unchecked,
    with_container,
    with_env,
    with_flags,
    with_host_certificates,
    with_pod,
    without_resource,
)

ROLE = "arn:aws:iam::123456789012:role/scaler"
DISCOVERY = "--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/"
AZURE = {
    "cloud_provider": "azure",
    "region": None,
    "azure_subscription_id": "0f0e",
    "azure_resource_group": "nodes",
    "azure_tenant_id": "1a1b",
    "azure_client_id": "2c2d",
}


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    path = tmp_path_factory.mktemp("doctor") / "manifests.yaml"

    def run(objects, version="1.31"):
        path.write_bytes(objects if isinstance(objects, bytes) else "\n---\n".join(map(json.dumps, objects)).encode())
        return doctor(load(DoctorOptions, {"manifests": str(path), "kubernetes_version": version}))

    return run


def changed(change, **options):
    objects = rendered(**options)
    change(objects)
    return objects


@pytest.mark.parametrize("version", [release.series for release in SUPPORTED])
def test_what_is_rendered_passes_every_check(review, version):
    result = review(rendered(kubernetes_version=version, role_arn=ROLE, priorities={"10": [".*"]}), version)
    assert (result["findings"], result["not_checked"]) == ([], [])
    assert {"image", "flags", "RBAC", "priorities"} <= set(result["checked"])


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        (with_container(image=f"{IMAGE}:v1.30.7"), "version-mismatch", f"cluster-autoscaler={IMAGE}:v1.31.5"),
        (with_container(image=f"{IMAGE}:v1.31.4"), "release-broken", "v1.31.5"),
        (with_container(image=f"{IMAGE}:1.31.5"), "image-pull-failed", ":v1.31.5"),
        (with_flags("--scan-intreval=5s"), "flag-unknown", "--scan-interval"),
        (with_flags("--aws-region=us-east-1"), "flag-unknown", "AWS_REGION"),
        (with_flags("--scale-down-utilization-threshold=50"), "flag-out-of-range", "fraction"),
        (with_flags("--nodes=1:5:<ASG NAME>"), "placeholder-unfilled", "<ASG NAME>"),
        (with_flags("--nodes=1:5:{{ asg }}"), "placeholder-unfilled", "Render"),
        (with_flags(f"{DISCOVERY}YOUR_CLUSTER_NAME"), "placeholder-unfilled", "real name"),
        (with_flags(DISCOVERY + "${CLUSTER_NAME}"), "placeholder-unfilled", "${CLUSTER_NAME}"),
        (with_flags(DISCOVERY), "placeholder-unfilled", "real name"),
        (with_env(AWS_REGION="<region>"), "region-wrong", "placeholder"),
        (with_flags("--scan-interval=5"), "flag-invalid", "with a unit"),
        (with_flags(without="--cloud-provider"), "flag-invalid cloud-provider-wrong", "--cloud-provider=aws"),
        (with_flags(without="--node-group"), "no-groups", "asg:tag="),
        (with_flags("--namespace=ops"), "namespace-mismatch", "--namespace=kube-system"),
        (with_flags("--leader-elect=false"), "election-off", "Recreate"),
        (with_flags(without="/cluster-autoscaler"), "command-missing", "/cluster-autoscaler"),
        (with_host_certificates, "host-certificates", "/etc/ssl/certs/all.crt"),
        (with_container(resources={"limits": {"memory": "200Mi"}}), "memory-too-low", "--limits=memory=600Mi"),
        (with_container(resources={"limits": {"cpu": "50m"}}), "cpu-too-low", '"cpu": null'),
        (with_env(AWS_REGION="us-east-1a"), "region-wrong", "AWS_REGION=us-east-1`"),
        (without_resource("csinodes"), "rbac-missing", "--resource=csinodes.storage.k8s.io"),
        (without_resource("leases", "Role"), "rbac-missing", "-n kube-system create role"),
        (with_pod(serviceAccountName="other"), "rbac-missing", "kube-system:other"),
        (
            with_pod(dnsPolicy="ClusterFirst", nodeSelector={"node-role.kubernetes.io/control-plane": ""}),
            "dns-policy",
            '"dnsPolicy": "Default"',
        ),
    ],
)
def test_a_fault_in_the_manifests_is_found(review, change, code, words):
    found = problems(review(changed(change)))
    assert list(found) == code.split()
    assert words in text_of(found[code.split()[-1]])


@pytest.mark.parametrize(
    "change",
    [
        with_pod(dnsPolicy="ClusterFirst"),
        with_container(resources={}),
        with_flags("--scan-interval=$(INTERVAL)"),
        with_flags(f"{DISCOVERY}yourshop-cluster-name"),
        with_env(AWS_REGION=None),
        lambda objects: of_kind(objects, "ClusterRoleBinding")["roleRef"].update(name="cluster-admin"),
        lambda objects: [each["metadata"].pop("namespace", None) for each in objects],
    ],
)
def test_other_sound_ways_to_write_it_raise_nothing(review, change):
    assert review(changed(change))["findings"] == []


@pytest.mark.parametrize(
    ("image", "version", "severity"),
    [
        ("v1.2.5", "1.10", None),
        ("v1.3.9", "1.11", None),
        ("v1.3.9", "1.10", "warning"),
        ("v1.34.5", "1.32", "warning"),
        ("v1.35.2", "1.32", "critical"),
        ("v1.20.3", "1.27", "critical"),
    ],
)
def test_the_image_is_held_against_the_clusters_version(review, image, version, severity):
    found = problems(review(changed(with_container(image=f"{IMAGE}:{image}")), version))
    assert found.get("version-mismatch", {}).get("severity") == severity


def test_a_newer_image_needs_its_own_rules_and_region(review):
    objects = changed(with_container(image=f"{IMAGE}:v1.35.2", env=[]))
    found = problems(review(objects, "1.35"))
    assert "region-missing" in found
    for resource in ("volumeattachments", "deviceclasses", "resourceclaims", "resourceslices"):
        assert f"--resource={resource}." in found["rbac-missing"]["fix"]


def test_an_old_cluster_needs_a_group_for_the_token(review):
    objects = changed(with_pod(securityContext={"runAsUser": 65534}), kubernetes_version="1.18", role_arn=ROLE)
    assert list(problems(review(objects, "1.18"))) == ["token-unreadable"]


def test_quoted_priorities_are_found(review):
    objects = rendered(priorities={"10": [".*"]})
    of_kind(objects, "ConfigMap")["data"]["priorities"] = '"10": [".*"]'
    assert "'10'" in text_of(problems(review(objects))["priorities-invalid"])


@pytest.mark.parametrize(
    ("identity", "env", "words"),
    [
        ("managed_identity", {"ARM_RESOURCE_GROUP": None}, "ARM_RESOURCE_GROUP"),
        ("managed_identity", {"ARM_VM_TYPE": "aks"}, "ARM_VM_TYPE=vmss"),
        ("workload_identity", {"ARM_USE_MANAGED_IDENTITY_EXTENSION": "true"}, "both on"),
        ("service_principal", {"ARM_CLIENT_SECRET": None}, "ARM_CLIENT_SECRET"),
    ],
)
def test_azure_settings_that_are_missing_or_conflict(review, identity, env, words):
    secret = {"azure_client_secret": "sesame"} if identity == "service_principal" else {}
    objects = rendered(**AZURE, **secret, azure_identity=identity)
    assert review(objects)["findings"] == []
    with_env(**env)(objects)
    assert words in text_of(problems(review(objects))["azure-settings"])


def test_what_the_manifests_do_not_tell_is_not_checked(review):
    assert unchecked(review(rendered(), None)) == {"image"}
    assert unchecked(review([of_kind(rendered(), "Deployment")])) == {"RBAC"}
    assert unchecked(review(changed(with_container(image=f"{IMAGE}:latest")))) == {"image", "flags", "RBAC"}


def test_no_value_from_the_environment_reaches_the_result(review):
    objects = changed(with_env(AWS_SECRET_ACCESS_KEY="sesame", AWS_REGION="us-east-1a"))
    with_flags("--scan-interval=$(AWS_SECRET_ACCESS_KEY)")(objects)
    result = review(objects)
    assert list(problems(result)) == ["flag-invalid", "region-wrong"]
    assert "sesame" not in json.dumps(result)


def test_the_form_of_the_file_changes_nothing(review):
    objects = changed(without_resource("jobs"))
    text = yaml.safe_dump_all(objects).replace("\n", "\r\n")
    as_list = json.dumps({"kind": "List", "items": objects}).encode()
    assert review(objects) == review(text.encode("utf-16")) == review(text.encode("utf-8-sig")) == review(as_list)


def test_a_file_without_an_autoscaler_is_refused(review):
    with pytest.raises(NodefitError, match="helm template"):
        review(b"replicaCount: 2\n")


@given(st.data())
def test_a_field_of_the_wrong_type_gives_a_report_or_a_message(review, data):
    objects = parent = rendered(role_arn=ROLE)
    key = data.draw(st.sampled_from(range(len(objects))))
    while parent[key] and isinstance(parent[key], (dict, list)) and data.draw(st.integers(0, 5)):
        parent = parent[key]
        key = data.draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))
    parent[key] = data.draw(st.sampled_from([None, 7, "text", [], [None], {}, {"a": 1}]))
    try:
        assert review(objects)["checked"]
    except NodefitError as error:
        assert "manifests.yaml" in str(error)


def test_a_right_that_only_shutdown_uses_is_a_warning(review):
    objects = rendered()
    for rule in of_kind(objects, "Role")["rules"]:
        rule["verbs"] = [verb for verb in rule["verbs"] if verb != "delete"]
    assert [(each["code"], each["severity"]) for each in review(objects)["findings"]] == [("rbac-missing", "warning")]


def test_a_flag_of_no_release_is_found_in_an_image_of_unknown_version(review):
    objects = changed(with_flags("--aws-region=us-east-1"))
    with_container(image=f"{IMAGE}:latest")(objects)
    assert "flag-unknown" in problems(review(objects))


@pytest.mark.parametrize(("version", "severity"), [("1.32", "warning"), ("1.33", "critical")])
def test_a_right_that_few_pods_depend_on_is_critical_only_where_start_up_waits_for_it(review, version, severity):
    objects = changed(without_resource("volumeattachments"), kubernetes_version=version)
    assert problems(review(objects, version))["rbac-missing"]["severity"] == severity
