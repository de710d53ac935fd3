"""Checks that the groups belong to the cluster, for a caller who may not be able to read either."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from ..._aws.client import Aws, AwsError
from ..._aws.discovery import find_groups
from ..._aws.groups import read_groups
from ..._aws.tags import cluster_groups
from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._model.nodes import Node
from ..membership import require_membership, unchecked_warning
from .context import IamContext


def check_groups(kube: Kube, aws: Aws, cluster_name: str | None, nodes: list[Node], named: Sequence[str]) -> list[str]:
    """Fails if a tagged or named group is another cluster's. Returns a warning if AWS denies the check."""
    try:
        require_membership(kube, aws, cluster_name, nodes)
        if named:
            require_membership(kube, aws, None, nodes, find_groups(aws, named, cluster_name, nodes))
    except AwsError as error:
        if not error.denied:
            raise
        require_membership(kube, aws, cluster_name, nodes=[], groups=[])  # EKS may still tell
        return [unchecked_warning(error)]
    return []


def check_identity(context: IamContext) -> list[str]:
    """Runs `check_groups` before IAM is changed. It skips an unreachable cluster, or a deleted one on removal."""
    options = context.options
    try:
        nodes = context.nodes
    except NodefitError:
        return []
    if options.state == "absent":
        with suppress(AwsError):
            groups = cluster_groups(context.aws, options.cluster_name) + read_groups(context.aws, context.groups)
            if not (groups or context.eks_cluster):
                return []
    return check_groups(context.kube, context.aws, options.cluster_name, nodes, options.groups)
