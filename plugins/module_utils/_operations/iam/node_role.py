"""Lends the nodes' role to the autoscaler, by one inline policy. Nothing else of that role is touched."""

from __future__ import annotations

from contextlib import suppress

from ..._aws import iam as reader
from ..._aws.client import AwsError
from ..._errors import NodefitError
from ..._model.nodes import Node
from .plan import Plan
from .setting import Setting


def provide(setting: Setting, plan: Plan) -> list[str]:
    """Returns the ARNs of the roles."""
    names = [setting.options.role_name] if setting.options.role_name else _roles_of_hosts(setting, plan)
    arns = []
    for name in names:
        if not (role := reader.find_role(setting.aws, name)):
            raise NodefitError(f"There is no role {name}. With the identity node_role, role_name is the nodes' role.")
        plan.inline_policy(name, setting.policy_name, setting.policy)
        arns.append(role["Arn"])
    if not setting.options.role_name:
        with suppress(AwsError):  # The caller need have no rights on roles that the pod does not use.
            _withdraw(setting, plan, keep=names)
    return arns


def remove(setting: Setting, plan: Plan) -> None:
    if name := setting.options.role_name:
        plan.inline_policy(name, setting.policy_name, {})
    else:
        _withdraw(setting, plan, keep=[])


def _withdraw(setting: Setting, plan: Plan, keep: list[str]) -> None:
    for name in _roles(setting, _hosts(setting, _nodes(setting))):
        if name not in keep:
            plan.inline_policy(name, setting.policy_name, {})


def _roles_of_hosts(setting: Setting, plan: Plan) -> list[str]:
    nodes, is_auto = _nodes(setting), setting.options.identity == "auto"
    if is_auto and any(label.startswith("eks.amazonaws.com/") for node in nodes for label in node.labels):
        raise setting.no_such_cluster("Yet the nodes are EKS's. Correct cluster_name, or set identity.")
    selected = [node for node in nodes if setting.options.node_selector.items() <= node.labels.items()]
    nodes = selected or nodes
    on_control_plane = setting.options.control_plane
    if on_control_plane is None:
        on_control_plane = setting.options.purpose == "cluster_autoscaler"
    hosts = _hosts(setting, [node for node in nodes if node.is_control_plane == on_control_plane] or nodes)
    names = _roles(setting, hosts)
    if not names:
        problem = "No node has an IAM role, so the autoscaler gets no AWS credentials from this task."
        remedy = "Give the instances a profile, or set oidc_issuer, or use the identity secret."
        if not is_auto:
            raise NodefitError(f"{problem} {remedy}")
        plan.warnings.append(f"{problem} {remedy}")
    elif not all(host.shares_credentials for host in hosts):
        plan.warnings.append(
            "Pods cannot reach the role of some nodes, whose instance metadata is off or has a hop limit of 1. "
            "Use the identity irsa or pod_identity, or raise the hop limit to 2, or run the pod on the host's network."
        )
    return names


def _nodes(setting: Setting) -> list[Node]:
    try:
        return [node for node in setting.nodes if node.instance_id]
    except NodefitError as error:
        raise NodefitError(f"{error} To do without the cluster, set role_name to the nodes' role.") from error


def _hosts(setting: Setting, nodes: list[Node]) -> list[reader.Host]:
    return reader.read_hosts(setting.aws, [node.instance_id for node in nodes])


def _roles(setting: Setting, hosts: list[reader.Host]) -> list[str]:
    profiles = {host.profile for host in hosts if host.profile}
    return sorted({name for profile in profiles for name in reader.roles_of_profile(setting.aws, profile)})
