"""Runs the module cluster_autoscaler in this process, the way its action plugin does."""

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._documents import plain
from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.deploy.run import cluster_autoscaler
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._deploy import action as _deploy
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._registry import MODULES

DEPLOYMENT = "/apis/apps/v1/namespaces/kube-system/deployments/cluster-autoscaler"


def deploy(box, check=False, **options):
    def execute(module, arguments):
        return cluster_autoscaler(load(MODULES[module], plain(arguments)), check)

    box.await_reads()
    given = {"cluster_name": box.cluster_name, "kubeconfig": str(box.kubeconfig), "wait_timeout": "60s", **options}
    return _deploy.deploy(plain(given), execute)


def as_role(tags=None, **iam):
    """The argument with which the role adds the tags and IAM."""
    return {"_role": {"manage_tags": True, "manage_iam": True, "tags": tags or {}, "iam": iam}}


def failure(box, **options):
    with pytest.raises(NodefitError) as caught:
        deploy(box, **options)
    return caught.value


def real_writes(box):
    return [call.name for call in box.writes if "dryRun" not in call.params]


def container(box, path=DEPLOYMENT):
    return box.kube.get(path)["spec"]["template"]["spec"]["containers"][0]


def add_foreign_autoscaler(box, name, labels=None, namespace="kube-system", flags=()):
    """Like the example manifest's or, with its labels, the chart's."""
    rbac = "rbac.authorization.k8s.io"
    metadata = {"name": name, "labels": {"app": name, **(labels or {})}}
    box.kube.create(f"/api/v1/namespaces/{namespace}/serviceaccounts", {"metadata": metadata})
    binding = {
        "metadata": metadata,
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
    }
    box.kube.create(f"/apis/{rbac}/v1/clusterrolebindings", binding)
    theirs = {
        "name": "theirs",
        "image": "registry.k8s.io/autoscaling/cluster-autoscaler:v1.31.0",
        "command": ["./cluster-autoscaler", "--cloud-provider=aws", *flags],
        "env": [{"name": "AWS_SECRET_ACCESS_KEY", "value": "their-plain-secret"}],
        "resources": {"limits": {"cpu": "100m"}},
    }
    pod = {"metadata": {"labels": {"app": name}}, "spec": {"serviceAccountName": name, "containers": [theirs]}}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": pod}
    box.kube.create(f"/apis/apps/v1/namespaces/{namespace}/deployments", {"metadata": metadata, "spec": spec})
    return f"/apis/apps/v1/namespaces/{namespace}/deployments/{name}"
