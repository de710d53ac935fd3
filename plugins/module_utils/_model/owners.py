"""Tells the nodes that belong to something else than an Auto Scaling group."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from .._errors import NodefitError
from .._text import counted
from .nodes import Node
from .pods import Pod

_KARPENTER_LABELS = ("karpenter.sh/nodepool", "karpenter.sh/provisioner-name")
# By the scheme of their provider IDs.
_OTHER_CLOUDS = {
    "alicloud": "Alibaba Cloud",
    "azure": "Azure",
    "digitalocean": "DigitalOcean",
    "gce": "Google Cloud",
    "hcloud": "Hetzner Cloud",
    "ibm": "IBM Cloud",
    "linode": "Linode",
    "oci": "Oracle Cloud",
    "openstack": "OpenStack",
    "scaleway": "Scaleway",
    "vsphere": "vSphere",
}


def other_owners(nodes: Iterable[Node]) -> str:
    """Like "Karpenter owns 3 nodes.". Empty if no such autoscaler has a node."""
    counts = Counter(filter(None, map(_owner, nodes)))
    return " ".join(f"{owner} owns {counted(count, 'node')}." for owner, count in sorted(counts.items()))


def is_karpenter(pod: Pod) -> bool:
    return pod.pod_class.labels.get("app.kubernetes.io/name") == "karpenter"


def require_aws(nodes: Sequence[Node]) -> None:
    schemes = {node.provider_id.partition(":")[0] for node in nodes}
    if "aws" not in schemes and (cloud := next(filter(None, map(_OTHER_CLOUDS.get, sorted(schemes))), None)):
        raise NodefitError(
            f"The nodes run on {cloud}, and `scale` is for AWS Auto Scaling groups. "
            "The playbook nodefit.autoscaler.deploy installs Cluster Autoscaler there."
        )


def _owner(node: Node) -> str:
    if node.labels.get("eks.amazonaws.com/compute-type") == "auto":
        return "EKS Auto Mode"
    return "Karpenter" * any(label in node.labels for label in _KARPENTER_LABELS)
