"""The controller's half of the module cluster_autoscaler: learn about the cluster, render, and have it applied."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ..module_utils._catalog.sizing import MIN_MEMORY, memory_for
from ..module_utils._catalog.versions import parse_version
from ..module_utils._errors import NodefitError
from ..module_utils._options.connection import parse_region
from ..module_utils._options.deploy import ClusterInfoOptions, DeployOptions, LifeCycle
from ..module_utils._options.loading import canonical, load
from ..module_utils._options.spec import options_of
from ..module_utils._units import format_quantity, parse_quantity
from ._render.clouds import aws_identity
from ._render.manifests import render_manifests
from ._render.release import choose_release

# Runs a module of this collection, by its short name, where the task runs.
Execute = Callable[[str, dict[str, Any]], dict[str, Any]]

_CLOUDS = ("aws", "azure", "gce")
# Only these travel to the modules, whose arguments may be logged; `extra_env` may hold secrets.
_FOR_INFO = set(options_of(ClusterInfoOptions))
_FOR_APPLY = {
    *_FOR_INFO,
    *options_of(LifeCycle),
    *("cluster_name", "cloud_provider", "create_service_account", "credentials_secret", "azure_client_secret"),
}


def deploy(arguments: Mapping[str, Any], execute: Execute) -> dict[str, Any]:
    given = canonical(DeployOptions, arguments)
    if internal := sorted(given.keys() & {"manifests", "secret_data"}):
        raise NodefitError(f"The option {internal[0]} is internal. Change the objects with the option patches.")
    options = load(DeployOptions, given)
    to_apply = {name: given[name] for name in given.keys() & _FOR_APPLY}
    if options.state == "absent":
        return execute("cluster_autoscaler", to_apply)
    facts = execute("cluster_info", {name: given[name] for name in given.keys() & _FOR_INFO})
    if facts.get("failed"):
        return facts
    options = completed(options, facts)
    release = choose_release(options, parse_version(facts["kubernetes_version"]))
    manifests = render_manifests(options, release)
    secret_data: dict[str, str] = next((each.pop("data") for each in manifests if each["kind"] == "Secret"), {})
    result = execute("cluster_autoscaler", {**to_apply, "manifests": manifests, "secret_data": secret_data})
    is_aws = options.cloud_provider == "aws"
    return {
        **result,
        "warnings": [*release.warnings, *result.get("warnings", ())],
        "image": release.image,
        "version": str(release.version),
        "kubernetes_version": str(release.kubernetes),
        "cloud_provider": options.cloud_provider,
        "region": options.region if is_aws else None,
        "identity": aws_identity(options) if is_aws else None,
        "memory": format_quantity("memory", options.memory or MIN_MEMORY),
    }


def completed(options: DeployOptions, facts: dict[str, Any]) -> DeployOptions:
    """With what the user left open filled in from the result of cluster_info."""
    clouds = [cloud for cloud in facts["cloud_providers"] if cloud in _CLOUDS]
    if clouds and options.cloud_provider not in clouds:
        raise NodefitError(f"The nodes are on {clouds[0]}, not {options.cloud_provider}. Set cloud_provider.")
    ours: dict[str, Any] = next((each for each in facts["autoscalers"] if each["installer"] == "nodefit"), {})
    current_memory = parse_quantity("memory", ours.get("memory") or "0")
    is_placed = options.control_plane is not None or options.node_selector or options.affinity
    options = replace(
        options,
        memory=options.memory or memory_for(facts["nodes"], facts["pods"], current_memory),
        control_plane=options.control_plane if is_placed else facts["control_plane_nodes"] > 0,
    )
    if options.cloud_provider != "aws":
        return options
    return _with_identity(replace(options, region=_region(options, facts)), ours.get("identity"), facts["role_arn"])


def _region(options: DeployOptions, facts: dict[str, Any]) -> str | None:
    region = options.region or facts["region"] or facts["environment_region"]
    region = region and parse_region(region)
    if facts["region"] and region != facts["region"]:
        raise NodefitError(
            f"The nodes are in {facts['region']}, so the autoscaler would find no group in {region}. "
            "Correct the option region or AWS_REGION, or check the kubeconfig's context."
        )
    return region or None


def _with_identity(options: DeployOptions, installed: Any, role_arn: str | None) -> DeployOptions:
    """A task that says nothing of identity must not strip the role from a working install."""
    if aws_identity(options) == "auto" and installed in ("pod_identity", "node_role"):
        return replace(options, identity=installed)
    if aws_identity(options) == "auto" and installed == "secret":
        raise NodefitError(
            "The installed autoscaler signs in with a Secret. Set credentials_secret again, or choose another identity."
        )
    if aws_identity(options) in ("auto", "irsa"):
        return replace(options, role_arn=options.role_arn or role_arn)
    return options
