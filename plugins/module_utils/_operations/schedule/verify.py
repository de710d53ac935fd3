"""Checks, before a schedule is installed, that its cluster and its groups belong together."""

from __future__ import annotations

import sys

from ..._aws.client import Aws, AwsError
from ..._aws.discovery import discover, find_groups
from ..._aws.identity import region_of
from ..._aws.model.node_groups import as_node_group
from ..._documents import parse_yaml, read_file
from ..._errors import NodefitError
from ..._kube.client import Kube, KubeError
from ..._kube.nodes import read_nodes
from ..._options.loading import load
from ..._options.scale import ScaleOptions
from ..._planner.names import require_known_names
from ..membership import require_membership, unchecked_warning

REFUSED = 3


def verify_membership(options: ScaleOptions, *, checks_names: bool = False) -> list[str]:
    """Fails if the groups are another cluster's. Lack of access is only a warning, since each pass checks again."""
    checks_names = checks_names and bool(options.groups or options.group_options or options.timetable or options.prices)
    if not (options.cluster_name or options.groups or checks_names):
        return []
    try:
        kube = Kube(options)
        nodes = read_nodes(kube)
        aws = Aws(options, options.region or region_of(nodes))
        groups = find_groups(aws, options.groups, options.cluster_name, nodes) if options.groups else None
    except NodefitError as error:
        return [unchecked_warning(error)]
    try:
        require_membership(kube, aws, options.cluster_name, nodes, groups)
        if checks_names:
            found, __ = discover(aws, options.cluster_name, options.groups, nodes, [], options.include_master_nodes)
            require_known_names(options, list(map(as_node_group, found)))
    except (AwsError, KubeError) as error:
        return [unchecked_warning(error)]
    return []


def main() -> int:
    """Runs the check in a pass's environment. The last argument is the path of the options file."""
    options = load(ScaleOptions, parse_yaml(read_file(sys.argv[-1]), sys.argv[-1])[0])
    try:
        verify_membership(options)
    except NodefitError as error:
        sys.stdout.write(str(error))
        return REFUSED
    return 0
