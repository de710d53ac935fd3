"""Checks, before a schedule is installed, that its cluster and its groups belong together."""

from __future__ import annotations

import sys
from contextlib import suppress

from ..._aws.client import Aws, AwsError
from ..._aws.discovery import discover, find_groups
from ..._aws.identity import region_of
from ..._aws.model.node_groups import as_node_group
from ..._documents import parse_yaml, read_file
from ..._errors import NodefitError
from ..._kube.client import Kube, KubeError
from ..._kube.cluster_facts import cluster_uid
from ..._kube.nodes import read_nodes
from ..._model.owners import other_owners, require_aws
from ..._options.loading import load
from ..._options.scale import ScaleOptions
from ..._planner.names import require_known_names
from ..membership import require_membership, unchecked_warning

REFUSED = 3


def verify_membership(options: ScaleOptions, *, checks_names: bool = False) -> list[str]:
    """Fails if the groups are another cluster's. Lack of access is only a warning, since each pass checks again."""
    if not (options.cluster_name or options.groups or checks_names):
        return []
    try:
        nodes = read_nodes(kube := Kube(options))
    except NodefitError as error:
        return [unchecked_warning(error)]
    if checks_names:
        require_aws(nodes)
    try:
        aws = Aws(options, options.region or region_of(nodes))
        groups = find_groups(aws, options.groups, options.cluster_name, nodes) if options.groups else None
    except NodefitError as error:
        return [unchecked_warning(error)]
    try:
        require_membership(kube, aws, options.cluster_name, nodes, groups)
        # A cluster may get its first group after its schedule, unless something else gives it nodes.
        has_names = options.groups or options.group_options or options.timetable or options.prices
        if checks_names and (has_names or other_owners(nodes)):
            found, __ = discover(aws, options.cluster_name, options.groups, nodes, [], options.include_master_nodes)
            require_known_names(options, list(map(as_node_group, found)))
    except (AwsError, KubeError) as error:
        return [unchecked_warning(error)]
    return []


def given_options() -> ScaleOptions:
    """For a program that runs in a pass's place. Its last argument is the path of the options file."""
    return load(ScaleOptions, parse_yaml(read_file(sys.argv[-1]), sys.argv[-1])[0])


def main() -> int:
    """Runs the check in a pass's environment, and prints the cluster's UID."""
    try:
        verify_membership(given_options())
    except NodefitError as error:
        sys.stdout.write(str(error))
        return REFUSED
    return print_cluster_uid()


def print_cluster_uid() -> int:
    with suppress(NodefitError):
        sys.stdout.write(cluster_uid(Kube(given_options())))
    return 0
