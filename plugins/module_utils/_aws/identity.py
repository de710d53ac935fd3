"""Finds out from AWS which cluster a kubeconfig leads to."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from .._errors import NodefitError
from .._libraries import msgspec
from .._model.groups import NodeGroup
from .._model.identity import Identity, Membership
from .._model.nodes import Node
from .._model.owners import require_aws
from .._options.connection import region_of_zone
from .client import Aws, AwsError
from .groups import all_groups
from .model.node_groups import as_node_group

_EKS_NAME = re.compile(r"[0-9A-Za-z][\w-]{0,99}", re.ASCII)

# Whether an API server's endpoint and CA are this cluster's. None if that cannot be told.
IsServedAt = Callable[[str, str], "bool | None"]


def identify(
    aws: Aws, nodes: Sequence[Node], groups: Sequence[NodeGroup], is_served_at: IsServedAt, names: Iterable[str] = ()
) -> Identity:
    """Finds out enough to judge these groups and these cluster names. It makes calls only while one is in doubt."""
    joined = {node.instance_id for node in nodes} - {""}
    identity, asked = Identity().including(groups, joined), set(names)

    def names_in_doubt() -> set[str]:
        unproved = (group for group in groups if identity.membership(group, joined) is Membership.UNPROVED)
        return asked.difference(identity.names, identity.aliases).union(*(group.claimed_by for group in unproved))

    if joined and names_in_doubt():
        identity = identity.including(map(as_node_group, all_groups(aws)), joined)
    answers = {name: is_served_at(*_eks_api_server(aws, name)) for name in sorted(names_in_doubt())}
    return msgspec.structs.replace(
        identity,
        names=(*identity.names, *(name for name, answer in answers.items() if answer)),
        other_clusters=tuple(name for name, answer in answers.items() if answer is False),
    )


def region_of(nodes: Sequence[Node]) -> str:
    """The nodes' region, from their provider IDs. Those look like aws:///ZONE/INSTANCE."""
    parts = {part for node in nodes if node.provider_id.startswith("aws:") for part in node.provider_id.split("/")[:-1]}
    regions = sorted(set(filter(None, map(region_of_zone, parts))))
    if len(regions) != 1:
        require_aws(nodes)
        found = f"the nodes are in {' and '.join(regions)}" if regions else "no node has an AWS provider ID"
        raise NodefitError(f"Cannot tell the AWS region: {found}. Set the option region, or AWS_REGION.")
    return regions[0]


def _eks_api_server(aws: Aws, name: str) -> tuple[str, str]:
    """An EKS cluster's endpoint and CA. Both are empty if there is no such cluster, or if EKS does not say."""
    cluster: dict[str, Any] = {}
    with suppress(AwsError):
        if _EKS_NAME.fullmatch(name):
            cluster = aws.call("eks:DescribeCluster", once=True, name=name)["cluster"]
    return cluster.get("endpoint", ""), base64.b64decode(
        cluster.get("certificateAuthority", {}).get("data", "")
    ).decode()
