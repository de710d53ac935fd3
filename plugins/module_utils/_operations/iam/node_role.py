"""Gives the autoscaler its permissions by one inline policy on the nodes' role. The rest of the role is untouched."""

from __future__ import annotations

from contextlib import suppress

from ..._aws import iam as reader
from ..._aws.client import AwsError
from ..._errors import NodefitError
from ..._model.nodes import Node
from .changes import IamChanges
from .context import IamContext


def ensure(context: IamContext, changes: IamChanges) -> list[str]:
    """Plans the policy on each role that the pod may use, and returns those roles' ARNs."""
    names = [context.options.role_name] if context.options.role_name else _roles_of_hosts(context, changes)
    arns = []
    for name in names:
        if not (role := reader.find_role(context.aws, name)):
            raise NodefitError(f"There is no role {name}. With the identity node_role, role_name is the nodes' role.")
        changes.inline_policy(name, context.policy_name, context.policy)
        arns.append(role["Arn"])
    if not context.options.role_name:
        with suppress(AwsError):  # The caller need have no rights on roles that the pod does not use.
            _remove_policies(context, changes, keep=names)
    return arns


def remove(context: IamContext, changes: IamChanges) -> None:
    if name := context.options.role_name:
        changes.inline_policy(name, context.policy_name, {})
    else:
        _remove_policies(context, changes, keep=[])


def _remove_policies(context: IamContext, changes: IamChanges, keep: list[str]) -> None:
    for name in _roles(context, _hosts(context, _nodes(context))):
        if name not in keep:
            changes.inline_policy(name, context.policy_name, {})


def _roles_of_hosts(context: IamContext, changes: IamChanges) -> list[str]:
    nodes, is_auto = _nodes(context), context.options.identity == "auto"
    if is_auto and any(label.startswith("eks.amazonaws.com/") for node in nodes for label in node.labels):
        raise context.no_such_cluster("But the nodes have EKS's labels. Correct cluster_name, or set identity.")
    selected = [node for node in nodes if context.options.node_selector.items() <= node.labels.items()]
    nodes = selected or nodes
    on_control_plane = context.options.control_plane
    if on_control_plane is None:
        on_control_plane = context.options.purpose == "cluster_autoscaler"
    hosts = _hosts(context, [node for node in nodes if node.is_control_plane == on_control_plane] or nodes)
    names = _roles(context, hosts)
    if not names:
        problem = "No node has an IAM role, so the autoscaler gets no AWS credentials from this task."
        remedy = "Give the instances an instance profile, or set oidc_issuer, or use the identity secret."
        if not is_auto:
            raise NodefitError(f"{problem} {remedy}")
        changes.warnings.append(f"{problem} {remedy}")
    elif not all(host.shares_credentials for host in hosts):
        changes.warnings.append(
            "Pods cannot reach the role of some nodes. Their instance metadata is off, or has a hop limit of 1. "
            "Use the identity irsa or pod_identity, or raise the hop limit to 2, or run the pod on the host's network."
        )
    return names


def _nodes(context: IamContext) -> list[Node]:
    try:
        return [node for node in context.nodes if node.instance_id]
    except NodefitError as error:
        raise NodefitError(f"{error} To run without the cluster, set role_name to the nodes' role.") from error


def _hosts(context: IamContext, nodes: list[Node]) -> list[reader.Host]:
    return reader.read_hosts(context.aws, [node.instance_id for node in nodes])


def _roles(context: IamContext, hosts: list[reader.Host]) -> list[str]:
    profiles = {host.profile for host in hosts if host.profile}
    return sorted({name for profile in profiles for name in reader.roles_of_profile(context.aws, profile)})
