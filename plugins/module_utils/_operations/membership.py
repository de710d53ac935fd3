"""Checks that a cluster and its Auto Scaling groups belong together, before an operation's first write."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from .._aws.client import Aws
from .._aws.groups import groups_with_any_key
from .._aws.identity import identify
from .._aws.model.groups import AutoScalingGroup
from .._aws.model.node_groups import as_node_group
from .._aws.model.tags import OWNER_PREFIX, cluster_tag
from .._errors import NodefitError
from .._kube.client import Kube
from .._kube.cluster_facts import is_served_at
from .._model.identity import why_not_own
from .._model.nodes import Node

_REMEDY = "Check the kubeconfig's context, cluster_name, the AWS account, and that the nodes have provider IDs."


def require_membership(
    kube: Kube,
    aws: Aws,
    cluster_name: str | None,
    nodes: Sequence[Node],
    groups: Sequence[AutoScalingGroup] | None = None,
) -> None:
    """Fails if the name or a group may be another cluster's. `groups` defaults to those tagged for the name."""
    if groups is None:
        keys = (cluster_tag(cluster_name), OWNER_PREFIX + cluster_name) if cluster_name else ()
        groups = groups_with_any_key(aws, *keys) if keys else []
    node_groups = list(map(as_node_group, groups))
    identity = identify(aws, nodes, node_groups, partial(is_served_at, kube), filter(None, [cluster_name]))
    if cluster_name in identity.other_clusters and cluster_name not in (*identity.names, *identity.aliases):
        raise NodefitError(
            f"The kubeconfig leads to {kube.server}, which is not the EKS cluster {cluster_name}. "
            f"Nothing was changed. {_REMEDY}"
        )
    joined = {node.instance_id for node in nodes}
    for group in node_groups:
        if why := why_not_own(group, identity.membership(group, joined)):
            raise NodefitError(
                f"The group {group.name} may not be part of the cluster at {kube.server}: {why}. "
                f"Nothing was changed. {_REMEDY}"
            )


def unchecked_warning(error: NodefitError) -> str:
    return f"Could not check that the groups belong to this cluster. {error}"
