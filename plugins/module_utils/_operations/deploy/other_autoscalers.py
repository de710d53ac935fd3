"""Guards against running beside an autoscaler that something else installed."""

from __future__ import annotations

from collections.abc import Iterator

from ..._cluster_autoscaler import marks
from ..._cluster_autoscaler.command_line import value_of
from ..._cluster_autoscaler.install import Install
from ..._cluster_autoscaler.status import parse_status
from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._options.deploy import DeployOptions
from ..._waiting import wait_until

# Seconds after which a status counts as abandoned: two and a half of upstream's 10 s scan intervals.
STALE_STATUS_AGE = 25
_ORIGINS = {"Helm": "the Helm chart", "kOps": "the kOps add-on"}


def ours_among(installs: list[Install]) -> list[Install]:
    return [each for each in installs if marks.is_ours(each.workload)]


def others_among(installs: list[Install]) -> list[Install]:
    """The installs that nodefit did not make, except those that Cluster API runs here for another cluster."""
    return [
        each
        for each in installs
        if not marks.is_ours(each.workload)
        and not (value_of(each.flags, "cloud-provider") == "clusterapi" and "kubeconfig" in each.flags)
    ]


def refuse_other_autoscalers(others: list[Install], options: DeployOptions) -> None:
    for other in others:
        found = f"{other} is already a Cluster Autoscaler, from {_ORIGINS.get(other.installer, 'a manifest')}"
        if other.metadata.get("ownerReferences"):
            owner = other.metadata["ownerReferences"][0]
            raise NodefitError(f"{found}. Its {owner['kind']} {owner['name']} would bring it back. Remove it there.")
        if not options.adopt:
            raise NodefitError(f"{found}. Two would fight over the nodes. Remove it, or set adopt to replace it.")


def refuse_other_cluster(installs: list[Install], options: DeployOptions) -> None:
    """Fails if an install was made for another cluster name. Usually the kubeconfig points to the wrong cluster."""
    for install in installs:
        cluster = install.metadata.get("annotations", {}).get(marks.CLUSTER)
        if cluster and options.cluster_name and cluster != options.cluster_name and not options.adopt:
            raise NodefitError(
                f"{install} was installed for the cluster {cluster}, not {options.cluster_name}. "
                "Check the kubeconfig's context and cluster_name, or set adopt to go on."
            )


def refuse_external_autoscaler(kube: Kube) -> None:
    """Fails if an autoscaler outside the cluster, such as AKS's or GKE's, keeps updating the status ConfigMap."""

    def last_written() -> float:
        configmap = kube.find("/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status")
        return parse_status(configmap).updated if configmap else 0

    first = last_written()
    fresh_for = min(STALE_STATUS_AGE, first + STALE_STATUS_AGE - kube.now())
    if fresh_for > 0 and wait_until(lambda: last_written() > first, fresh_for, 0.5):
        raise NodefitError(
            "A Cluster Autoscaler is writing kube-system/cluster-autoscaler-status. Two would fight over the nodes. "
            "Turn off the cloud's built-in autoscaler, as on AKS or GKE, or wait until the old pod has ended."
        )


def adoption_notes(others: list[Install]) -> Iterator[str]:
    for other in others:
        if other.installer == "kOps":
            yield f"kOps will bring {other} back unless spec.clusterAutoscaler.enabled is false in the cluster's spec."
