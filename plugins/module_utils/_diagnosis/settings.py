"""The cloud settings in the autoscaler's environment, and the priority expander's ConfigMap."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._cluster_autoscaler.command_line import TRUE
from .._cluster_autoscaler.install import PRIORITY_CONFIGMAP, Install
from .._cluster_autoscaler.versions import Version
from .._documents import parse_yaml
from .._errors import NodefitError
from .._options.connection import region_of_zone
from .commands import change
from .findings import Finding, finding
from .flags import is_placeholder

_MANAGED, _WORKLOAD = "ARM_USE_MANAGED_IDENTITY_EXTENSION", "ARM_USE_WORKLOAD_IDENTITY_EXTENSION"


def variables(install: Install) -> set[str]:
    """The names that are set, whether to a value or from a Secret."""
    return {each["name"] for each in install.container.get("env") or () if each.get("value") or each.get("valueFrom")}


def region_in(install: Install) -> str:
    return install.env.get("AWS_REGION") or install.env.get("AWS_DEFAULT_REGION", "")


def aws_region(install: Install, of_nodes: str, is_injected: bool) -> Iterator[Finding]:
    """Checks the container's region. `is_injected` is whether EKS adds one to the pod, along with a role."""
    given = region_in(install)
    wanted = of_nodes or region_of_zone(given.strip().lower())
    fix = change(install, "set env", f"AWS_REGION={wanted}") if wanted else ""
    is_set = (
        is_injected or install.container.get("envFrom") or variables(install) & {"AWS_REGION", "AWS_DEFAULT_REGION"}
    )
    if is_placeholder(given):
        yield finding("region-wrong", [f"{install} has the region {given}."], "The region is still a placeholder.")
    elif given and given != wanted and "$" not in given:
        summary = f"The autoscaler looks in {given}, but the cluster is in {wanted}."
        if region_of_zone(given) != given:
            summary = f"The autoscaler is given {given!r}, which is not a region's name."
        yield finding("region-wrong", [f"{install} has the region {given}."], summary, fix)
    elif not is_set and install.version and install.version.within("1.35"):
        evidence = f"{install} sets no AWS_REGION, and from 1.35 it is not taken from the instance."
        yield finding("region-missing", [evidence], fix=fix)


def token_access(install: Install, kubernetes: Version) -> Iterator[Finding]:
    """Checks that the pod can read its token. Before Kubernetes 1.19, only root and the fsGroup can."""
    pod, container = (each.get("securityContext") or {} for each in (install.pod_spec, install.container))
    user = container.get("runAsUser", pod.get("runAsUser"))
    if kubernetes.within("..1.18") and user and "fsGroup" not in pod:
        yield finding("token-unreadable", [f"{install} runs as user {user} with no fsGroup, on {kubernetes.series}."])


def azure(install: Install) -> Iterator[Finding]:
    if "cloud-config" in install.flags or install.container.get("envFrom"):
        raise NodefitError("The settings are in a file or come through envFrom, which are not read.")
    for summary, fix in _azure_faults(install):
        yield finding("azure-settings", [f"The environment of {install}."], summary, fix)


def _azure_faults(install: Install) -> Iterator[tuple[str, str]]:
    env, present, version = install.env, variables(install), install.version
    # A switch that comes from a Secret is taken to be on, where that spares the other settings.
    managed, workload = (env.get(name, "true") in TRUE and name in present for name in (_MANAGED, _WORKLOAD))
    needed = ["ARM_RESOURCE_GROUP"]
    if not (managed or workload):
        present |= {name.replace("AZURE_", "ARM_") for name in present & {"AZURE_TENANT_ID", "AZURE_CLIENT_ID"}}
        needed += ["ARM_TENANT_ID", "ARM_CLIENT_ID", *["ARM_CLIENT_SECRET"] * ("ARM_CLIENT_CERT_PATH" not in present)]
    if not managed:  # with it, the instance's metadata is within reach and tells the subscription
        needed.append("ARM_SUBSCRIPTION_ID")
    vm_type = env.get("ARM_VM_TYPE", "").lower() or "vmss"
    needed += ["ARM_DEPLOYMENT"] * (vm_type == "standard")
    if missing := ", ".join(name for name in needed if name not in present):
        yield f"Azure settings are missing: {missing}.", f"Set {missing} on the container, secrets from a Secret."
    if env.get(_MANAGED) in TRUE and env.get(_WORKLOAD) in TRUE:
        yield "Azure managed identity and workload identity are both on.", f"Remove `{_MANAGED}` or `{_WORKLOAD}`."
    if vm_type not in ("vmss", "standard") and (vm_type not in ("aks", "acs") or (version and version.within("1.29"))):
        yield f"This version does not support the Azure VM type {vm_type}.", "Set `ARM_VM_TYPE=vmss`."
    if workload and version and not version.within("1.27"):
        yield "Azure workload identity needs Cluster Autoscaler 1.27 or later.", f"Use `{_MANAGED}=true` instead."
    labels = ((install.workload["spec"].get("template") or install.workload).get("metadata") or {}).get("labels") or {}
    if workload and "azure.workload.identity/use" not in labels and "AZURE_FEDERATED_TOKEN_FILE" not in present:
        yield "The pod gets no token for Azure workload identity.", "Label the pod `azure.workload.identity/use=true`."


def priorities(configmap: dict[str, Any] | None) -> Iterator[Finding]:
    text = ((configmap or {}).get("data") or {}).get("priorities")
    if fault := _priorities_fault(text) if text else "is missing, or has no key priorities":
        yield finding("priorities-invalid", [f"The ConfigMap {PRIORITY_CONFIGMAP} {fault}."])


def _priorities_fault(text: str) -> str:
    try:
        ranks = (parse_yaml(text, "priorities") or [None])[0]
    except NodefitError:
        return "does not hold valid YAML"
    if not isinstance(ranks, dict) or not all(isinstance(patterns, list) for patterns in ranks.values()):
        return "does not map priorities to lists"
    return next((f"has the key {rank!r}, which is not an integer" for rank in ranks if not isinstance(rank, int)), "")
