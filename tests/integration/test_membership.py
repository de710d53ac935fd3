"""The proof that a cluster and its groups belong together."""

from pathlib import Path

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._aws.client import Aws
from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.client import Kube
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.nodes import read_nodes
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.membership import require_membership
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.scale import ScaleOptions
from tests.sandbox import faults


def prove(box, name, **connection):
    options = load(ScaleOptions, connection)
    kube = Kube(options)
    box.calls.clear()
    require_membership(kube, Aws(options, box.region), name, read_nodes(kube))
    return [call.name.partition(":")[2] for call in box.aws_calls]


def test_a_node_of_one_group_proves_all_groups_of_that_cluster_with_one_call(box):
    box.add_system_group()
    box.hold_nodes("workers")
    box.add_group("workers", desired=1)
    assert prove(box, box.cluster_name) == ["DescribeAutoScalingGroups"]


def test_eks_proves_a_cluster_that_has_no_node_by_its_endpoint_or_its_ca(box):
    box.hold_nodes()
    box.add_group("workers", desired=1, managed=True)
    assert "DescribeCluster" in prove(box, box.cluster_name)
    box.audit_kube()
    assert "DescribeCluster" in prove(box, box.cluster_name)


def test_behind_a_gateway_the_ca_that_the_cluster_publishes_counts(box):
    box.add_group("workers", managed=True)
    box.audit_kube()
    gateway = {"host": box.server_url, "api_key": box.kube.token, "validate_certs": False}
    with pytest.raises(NodefitError, match="not the EKS cluster sandbox"):
        prove(box, box.cluster_name, **gateway)
    published = {"metadata": {"name": "kube-root-ca.crt"}, "data": {"ca.crt": Path(box.ca_cert).read_text()}}
    box.kube.create("/api/v1/namespaces/kube-system/configmaps", published)
    assert prove(box, box.cluster_name, **gateway)


def test_eks_disproves_a_name_that_has_no_group(box):
    box.make_eks("prod")
    with pytest.raises(NodefitError, match="not the EKS cluster prod"):
        prove(box, "prod")


@pytest.mark.parametrize("is_eks_denied", [False, True])
def test_the_tags_of_the_nodes_groups_disprove_empty_groups(box, is_eks_denied):
    box.add_system_group()
    box.add_group("theirs", cluster="prod", managed=is_eks_denied)
    box.fault(faults.fail(403), "eks:*", times=None)
    with pytest.raises(NodefitError, match=r"theirs .* belongs to the cluster prod"):
        prove(box, "prod")


def test_with_no_other_evidence_only_running_instances_cast_doubt(box):
    box.add_group("theirs", cluster="prod")
    assert prove(box, "prod")
    box.resize("theirs", 1)
    with pytest.raises(NodefitError, match="none of its instances has a node"):
        prove(box, "prod")
