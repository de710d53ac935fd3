"""The controller's half of the module cluster_autoscaler: learn about the cluster, render, and have it applied."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, get_args

from ...module_utils._cluster_autoscaler.sizing import MIN_MEMORY, memory_for
from ...module_utils._cluster_autoscaler.versions import parse_version
from ...module_utils._errors import NodefitError
from ...module_utils._operations.deploy.request import Request
from ...module_utils._options.connection import AwsConnection, KubeConnection, parse_region
from ...module_utils._options.deploy import DeployOptions, LifeCycle
from ...module_utils._options.loading import canonical, load
from ...module_utils._options.render import CloudProvider
from ...module_utils._options.spec import options_of
from ...module_utils._units import format_quantity, parse_quantity
from .._execute import Execute
from .._render.clouds import aws_identity
from .._render.manifests import Objects
from .._render.release import choose_release
from .adoption import adopted_settings

_Run = Callable[..., dict[str, Any]]

_CONNECTIONS = {*options_of(KubeConnection), *options_of(AwsConnection)}
_SHARED_WITH_IAM = ("identity", "namespace", "service_account", "oidc_audience", "node_selector")
# Only these travel to the module as arguments, which may be logged; `extra_env` may hold secrets.
_FORWARDED = {*_CONNECTIONS, *options_of(LifeCycle), "cluster_name", "azure_client_secret"}
# These too, and an adopted install may have set them.
_OF_INSTALL = ("namespace", "service_account", "cloud_provider", "create_service_account", "credentials_secret")


@dataclass(frozen=True, repr=False)
class RoleOptions:
    """What the role adds to the task in `_role`: the options of asg_tags and autoscaler_iam."""

    manage_tags: bool = False
    manage_iam: bool = False
    tags: dict[str, Any] = field(default_factory=dict)
    iam: dict[str, Any] = field(default_factory=dict)


def deploy(arguments: Mapping[str, Any], execute: Execute) -> dict[str, Any]:
    role = RoleOptions(**arguments.get("_role", {}))
    given = canonical(DeployOptions, {name: arguments[name] for name in arguments.keys() - {"_role"}})
    if "payload" in given:
        raise NodefitError("The option payload is internal. Change the objects with the option patches.")
    if "_role" in arguments and "cluster_name" not in given:
        raise NodefitError(
            "The cluster's name is required. Set nodefit_cluster_name, as with -e nodefit_cluster_name=prod."
        )
    own = load(DeployOptions, given)

    def run(request: Request, options: DeployOptions, **more: Any) -> dict[str, Any]:
        forwarded = {name: given[name] for name in given.keys() & _FORWARDED}
        forwarded |= {name: getattr(options, name) for name in _OF_INSTALL}
        return execute("cluster_autoscaler", forwarded | more | {"payload": json.dumps(asdict(request))})

    facts = run(Request("facts", iam=_aws_request(own, role).iam), own)
    if facts.get("failed"):
        return facts
    adopted = adopted_settings(facts, own, role.manage_iam)
    options = load(DeployOptions, adopted.under(given, own))
    role = replace(role, manage_iam=role.manage_iam and not adopted.has_credentials)
    if options.state == "absent":
        return _remove(options, role, facts, run)
    result = _install(options, role, facts, run, partial(adopted.render, given=given))
    return result if result.get("failed") else result | {"warnings": adopted.notes + result["warnings"]}


def _install(
    options: DeployOptions, role: RoleOptions, facts: dict[str, Any], run: _Run, render: Callable[..., Objects]
) -> dict[str, Any]:
    is_aws = options.cloud_provider == "aws"
    if role.tags.get("groups") and not is_aws:
        raise NodefitError(
            "nodefit_groups names AWS Auto Scaling groups. On this cloud, set cluster_autoscaler_node_groups."
        )
    release = choose_release(options, parse_version(facts["kubernetes_version"]))
    request = _aws_request(options, role)
    if request.iam is not None:
        request.iam["autoscaler_version"] = str(release.version)
        request.iam["control_plane"] = _is_on_control_plane(options, facts)

    def apply(credentials: dict[str, Any]) -> dict[str, Any]:
        full = completed(replace(options, **credentials), facts)
        rendered = replace(request, manifests=render(full, release), credentials=credentials)
        region = full.region if is_aws else None
        return {
            **run(rendered, full, region=region),
            "region": region,
            "identity": aws_identity(full) if is_aws else None,
            "memory": format_quantity("memory", full.memory or MIN_MEMORY),
        }

    result = apply({} if request.iam is None else _likely_credentials(options, facts))
    if real := result.get("real_names"):
        groups = [replace(group, name=real.get(group.name, group.name)) for group in options.node_groups]
        if groups == options.node_groups:
            alias, name = next(iter(real.items()))
            raise NodefitError(f"The flag --nodes names the EKS node group {alias}. Write {name}, or use node_groups.")
        return _install(replace(options, node_groups=groups), role, facts, run, render)
    if "credentials" in result:
        result = apply(result["credentials"])
    return {
        **result,
        "warnings": [*release.warnings, *result.get("warnings", ())],
        "image": release.image,
        "version": str(release.version),
        "kubernetes_version": str(release.kubernetes),
        "cloud_provider": options.cloud_provider,
    }


def _remove(options: DeployOptions, role: RoleOptions, facts: dict[str, Any], run: _Run) -> dict[str, Any]:
    cloud: Any = _installed(facts).get("cloud_provider") or next(iter(_clouds(facts)), options.cloud_provider)
    options = replace(options, cloud_provider=cloud)
    region = _region(options, facts) if cloud == "aws" else None
    return {**run(_aws_request(options, role), options, region=region), "cloud_provider": cloud}


def _aws_request(options: DeployOptions, role: RoleOptions) -> Request:
    if options.cloud_provider != "aws":
        return Request("apply")
    tags, iam = ({name: each[name] for name in each.keys() - _CONNECTIONS} for each in (role.tags, role.iam))
    shared = {"cluster_name": options.cluster_name, "state": options.state}
    tags |= shared | {"groups": tags.get("groups") or [group.name for group in options.node_groups]}
    iam |= shared | {"purpose": "cluster_autoscaler"}
    iam |= {name: getattr(options, name) for name in _SHARED_WITH_IAM}
    makes_iam = role.manage_iam and not (options.role_arn or options.credentials_secret)
    return Request("apply", tags=tags if role.manage_tags else None, iam=iam if makes_iam else None)


def _likely_credentials(options: DeployOptions, facts: dict[str, Any]) -> dict[str, Any]:
    """Guesses the AWS identity, which saves a run of the module. The module reports a wrong guess."""
    if options.identity not in ("auto", "irsa"):
        return {"identity": options.identity, "role_arn": None}
    role_arn = _installed(facts).get("role_arn")
    return {"identity": "irsa" if role_arn else "node_role", "role_arn": role_arn}


def completed(options: DeployOptions, facts: dict[str, Any]) -> DeployOptions:
    """Fills in the options that the user left unset, from the result of cluster_info."""
    clouds, installed = _clouds(facts), _installed(facts)
    if clouds and options.cloud_provider not in clouds:
        raise NodefitError(f"The nodes are on {clouds[0]}, not {options.cloud_provider}. Set cloud_provider.")
    current_memory = parse_quantity("memory", installed.get("memory") or "0")
    options = replace(
        options,
        memory=options.memory or memory_for(facts["nodes"], facts["pods"], current_memory),
        control_plane=_is_on_control_plane(options, facts),
    )
    if options.cloud_provider != "aws":
        return options
    role_arn = facts["role_arn"] or installed.get("role_arn")
    return _with_identity(replace(options, region=_region(options, facts)), installed.get("identity"), role_arn)


def _clouds(facts: dict[str, Any]) -> list[str]:
    return [cloud for cloud in facts["cloud_providers"] if cloud in get_args(CloudProvider)]


def _installed(facts: dict[str, Any]) -> dict[str, Any]:
    return next((each for each in facts["autoscalers"] if each["installer"] == "nodefit"), {})


def _is_on_control_plane(options: DeployOptions, facts: dict[str, Any]) -> bool:
    is_placed = options.control_plane is not None or options.node_selector or options.affinity
    return bool(options.control_plane if is_placed else facts["control_plane_nodes"])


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
    """Keeps the installed identity if the task sets none, so that a working install does not lose its role."""
    if aws_identity(options) == "auto" and installed in ("pod_identity", "node_role"):
        return replace(options, identity=installed)
    if aws_identity(options) == "auto" and installed == "secret":
        raise NodefitError(
            "The installed autoscaler takes its credentials from a Secret. "
            "Set credentials_secret again, or choose another identity."
        )
    if aws_identity(options) in ("auto", "irsa"):
        return replace(options, role_arn=options.role_arn or role_arn)
    return options
