"""Autoscalers that something else installed: never doubled, and replaced only when asked."""

from __future__ import annotations

from collections.abc import Iterator

from ..._catalog import marks
from ..._catalog.command_line import value_of
from ..._catalog.install import Install
from ..._errors import NodefitError
from ..._options.deploy import DeployOptions

_ORIGINS = {"Helm": "the Helm chart", "kOps": "the kOps add-on"}


def rivals_among(installs: list[Install]) -> list[Install]:
    """One that Cluster API runs here for another cluster is no rival."""
    return [
        each
        for each in installs
        if not marks.is_ours(each.workload)
        and not (value_of(each.flags, "cloud-provider") == "clusterapi" and "kubeconfig" in each.flags)
    ]


def refuse_rivals(rivals: list[Install], options: DeployOptions) -> None:
    for rival in rivals:
        found = f"{rival} is already a Cluster Autoscaler, from {_ORIGINS.get(rival.installer, 'a manifest')}"
        if rival.metadata.get("ownerReferences"):
            owner = rival.metadata["ownerReferences"][0]
            raise NodefitError(f"{found}, and {owner['kind']} {owner['name']} would bring it back. Remove it there.")
        if not options.adopt:
            raise NodefitError(f"{found}, and two would fight over the nodes. Remove it, or set adopt to replace it.")


def refuse_other_cluster(installs: list[Install], options: DeployOptions) -> None:
    """The likeliest cause is a kubeconfig that points elsewhere."""
    for install in installs:
        cluster = install.metadata.get("annotations", {}).get(marks.CLUSTER)
        if cluster and options.cluster_name and cluster != options.cluster_name and not options.adopt:
            raise NodefitError(
                f"{install} was installed for the cluster {cluster}, not {options.cluster_name}. "
                "Check the kubeconfig's context and cluster_name, or set adopt to go on."
            )


def adoption_notes(rival: Install, successor: Install) -> Iterator[str]:
    quiet = {"logtostderr", "stderrthreshold", "v"}
    if lost := [
        name for name, values in rival.flags.items() if successor.flags.get(name) != values and name not in quiet
    ]:
        yield f"These flags of {rival} are not carried over: {', '.join(lost)}. Put any that matter in extra_args."
    if rival.installer == "Helm":
        release = rival.metadata.get("annotations", {}).get("meta.helm.sh/release-name", "RELEASE")
        yield (
            f"Helm still lists the release {release}, and an upgrade would bring {rival} back. Make Helm forget it: "
            f"kubectl -n {rival.namespace} delete secret -l owner=helm,name={release}"
        )
    elif rival.installer == "kOps":
        yield f"kOps will bring {rival} back unless spec.clusterAutoscaler.enabled is false in the cluster's spec."
