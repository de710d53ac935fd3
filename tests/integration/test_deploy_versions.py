"""The manifests on real API servers, which also stand in for the schemas that kubernetes-validate lacks."""

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.command_line import parse_flags
from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.rbac import needed_rules
from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.versions import parse_version
from tests.integration.deploying import container, deploy
from tests.sandbox import Sandbox
from tests.sandbox.kube import KubeError

NAMESPACE = "scaling"
DEPLOYMENT = f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/cluster-autoscaler"
OPTIONS = {
    "namespace": NAMESPACE,
    "region": "eu-west-1",
    "role_arn": "arn:aws:iam::123456789012:role/autoscaler",
    "priorities": {10: [".*"]},
    "extra_env": {"A_TOKEN": "kept-in-a-secret"},
    "wait": False,
}
# Verb, API group, resource, namespace and name.
FORBIDDEN = (
    ("get", "", "secrets", NAMESPACE, ""),
    ("delete", "", "nodes", "", ""),
    ("delete", "", "pods", "default", ""),
    ("create", "", "pods", NAMESPACE, ""),
    ("update", "", "configmaps", NAMESPACE, "another"),
    ("update", "", "configmaps", "kube-system", "cluster-autoscaler-status"),
    ("update", "coordination.k8s.io", "leases", NAMESPACE, "another"),
)


def is_allowed(box, verb, group, resource, namespace, name):
    resource, _, subresource = resource.partition("/")
    attributes = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
    review = {
        "user": f"system:serviceaccount:{NAMESPACE}:cluster-autoscaler",
        "resourceAttributes": attributes | {"namespace": namespace, "name": name},
    }
    return box.kube.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": review})["status"]["allowed"]


def create_pod(box):
    template = box.kube.get(DEPLOYMENT)["spec"]["template"]
    pod = {"metadata": {"name": "probe"}, "spec": template["spec"]}
    box.kube.create(f"/api/v1/namespaces/{NAMESPACE}/pods", pod, dryRun="All")


@pytest.mark.parametrize("minor", ["1.17", "1.20", "1.21", "1.25", "1.31", "1.34"])
def test_the_manifests_apply_and_grant_what_the_release_needs(minor):
    version = parse_version(minor)
    with Sandbox(version=minor, api_only=True) as box:
        restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
        box.kube.create("/api/v1/namespaces", {"metadata": {"name": NAMESPACE, "labels": restricted}})
        result = deploy(box, **OPTIONS)
        assert result["version"].startswith(f"{minor}.")
        assert not deploy(box, **OPTIONS)["changed"]

        rules = needed_rules(parse_version(result["version"]), parse_flags(container(box, DEPLOYMENT)["command"]))
        needs = [
            (verb, rule.api_group, resource, NAMESPACE if rule.namespaced else "", name)
            for rule in rules
            for verb in rule.verbs
            for resource in rule.resources
            for name in rule.names or [""]
        ]
        box.wait(lambda: all(is_allowed(box, *need) for need in needs))
        assert not [access for access in FORBIDDEN if is_allowed(box, *access)]
        assert is_allowed(box, "watch", "storage.k8s.io", "volumeattachments", "", "") == version.within("1.32")

        create_pod(box)
        deploy(box, **OPTIONS, host_network=True)
        if version.within("1.23"):  # the profile is really enforced
            with pytest.raises(KubeError, match="PodSecurity"):
                create_pod(box)

        assert len(deploy(box, state="absent")["changes"]) == len(result["changes"])
