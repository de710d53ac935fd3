"""Reads the install that is to be adopted."""

from __future__ import annotations

from typing import Any

from ..._aws import iam
from ..._aws.client import Aws
from ..._cluster_autoscaler import marks
from ..._cluster_autoscaler.command_line import value_of
from ..._cluster_autoscaler.install import Install
from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._kube.install_objects import read_install_objects
from ..._kube.installs import read_pods
from ..._kube.nodes import read_nodes
from ..._options.deploy import DeployOptions
from .secrets import hide_secrets


def read_for_adoption(kube: Kube, options: DeployOptions, others: list[Install], region: str | None) -> dict[str, Any]:
    """Reads the objects and AWS identity of the install, with secrets hidden. Without `region`, AWS is not asked."""
    if "all" in options.drop_settings:
        return {}
    running = [each for each in others if each.replicas] or others
    if len(running) > 1:
        raise NodefitError(
            f"Only one install's settings can be kept, and there are {' and '.join(map(str, running))}. "
            "Delete the others, or set drop_settings to all."
        )
    install, objects = running[0], read_install_objects(kube, running[0])
    accounts = (each for each in objects if each["kind"] == "ServiceAccount")
    has_role = any(marks.ROLE_ARN in each["metadata"].get("annotations", {}) for each in accounts)
    credentials = {}
    if region and not has_role and value_of(install.flags, "cloud-provider") == "aws":
        credentials = _implicit_credentials(kube, Aws(options, region), options.cluster_name or "", install)
    return {"objects": hide_secrets(objects)[0], "credentials": credentials}


def _implicit_credentials(kube: Kube, aws: Aws, cluster_name: str, install: Install) -> dict[str, str]:
    """Finds credentials that no manifest shows, from Pod Identity or the node's role. Returns them as options."""
    # EKS refuses a name with dots, such as kOps's.
    if "." not in cluster_name and (
        found := iam.find_association(aws, cluster_name, install.namespace, install.service_account)
    ):
        return {"identity": "pod_identity", "role_arn": found["roleArn"]}
    node_names = {pod["spec"].get("nodeName") for pod in read_pods(kube, install)}
    hosts = iam.read_hosts(
        aws, [node.instance_id for node in read_nodes(kube) if node.name in node_names and node.instance_id]
    )
    if any(host.profile and (host.shares_credentials or install.pod_spec.get("hostNetwork")) for host in hosts):
        return {"identity": "node_role"}
    return {}
