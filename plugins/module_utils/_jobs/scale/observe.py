"""Reads the cluster and its groups into a snapshot, side by side."""

from __future__ import annotations

import socket
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from ..._aws import capacity
from ..._aws.batches import each_answer
from ..._aws.client import Aws, AwsError
from ..._aws.discovery import discover
from ..._aws.launch_specs import with_launch_specs
from ..._aws.prices import read_prices
from ..._kube.budgets import read_budgets
from ..._kube.client import Kube
from ..._kube.daemon_sets import read_daemon_sets
from ..._kube.nodes import read_nodes, region_of
from ..._kube.pods import PodReader
from ..._kube.volumes import read_attach_limits, read_volumes
from ..._kube.wire import Metadata, Wire
from ..._libraries import msgspec
from ..._options.scale import ScaleOptions
from ..._scaling.labels import HOSTNAME
from ..._scaling.launches import launched_units
from ..._scaling.snapshot import Snapshot
from ..._scaling.state import State

_PRICES_LAST = 6 * 3600
# AWS's clock and the API server's may differ by this much.
_CLOCK_SLACK = 60


class _Namespace(Wire):
    metadata: Metadata


def observe(kube: Kube, options: ScaleOptions, state: State, pods: PodReader) -> tuple[Snapshot, Aws]:
    """A failed read of the cluster or the groups ends the pass, since missing pods would make nodes look empty."""
    snapshot = Snapshot(kube.now(), state=state)
    with ThreadPoolExecutor(2) as background:
        cloud = background.submit(_read_machines, kube, options, snapshot)
        rules = background.submit(_read_rules, kube, snapshot)
        snapshot.pods = pods.read()
        rules.result()
        _read_references(kube, snapshot)
        aws = cloud.result()
    if snapshot.volumes:
        limits = read_attach_limits(kube)
        snapshot.nodes = [
            msgspec.structs.replace(node, attach_limits=limits.get(node.name, {})) for node in snapshot.nodes
        ]
    snapshot.own_node = options.node_name or _own_node(snapshot)
    return snapshot, aws


def read_refreshes(aws: Aws, snapshot: Snapshot, groups: Iterable[str]) -> None:
    """One call for each group, so a pass asks only about those that it is about to shrink."""
    for name, answer in each_answer(lambda name: capacity.is_refreshing(aws, name), groups).items():
        if isinstance(answer, AwsError):
            snapshot.failed_reads.append(str(answer))
        elif answer:
            snapshot.refreshing.append(name)


def _read_rules(kube: Kube, snapshot: Snapshot) -> None:
    snapshot.daemon_sets, snapshot.budgets = read_daemon_sets(kube), read_budgets(kube)


def _read_references(kube: Kube, snapshot: Snapshot) -> None:
    """What only some pods need."""
    shapes = {pod.shape for pod in snapshot.pods}
    snapshot.volumes = read_volumes(kube, {claim for shape in shapes for claim in shape.claims})
    if any(term.audience.namespace_selector for shape in shapes for term in (*shape.affinity, *shape.anti_affinity)):
        namespaces = kube.items("/api/v1/namespaces", _Namespace)
        snapshot.namespace_labels = {each.metadata.name: each.metadata.labels for each in namespaces}


def _read_machines(kube: Kube, options: ScaleOptions, snapshot: Snapshot) -> Aws:
    snapshot.nodes = nodes = read_nodes(kube)
    aws = Aws(options, options.region or region_of(nodes))
    groups, snapshot.warnings = discover(
        aws, options.cluster_name, options.groups, nodes, snapshot.state.groups, options.include_master_nodes
    )
    snapshot.groups = with_launch_specs(aws, groups)
    with suppress(AwsError):
        _read_launches(aws, snapshot)
    snapshot.failed_reads = [str(failure) for failure in aws.failures if not failure.is_answer]
    _read_prices(aws, options, snapshot)
    return aws


def _read_launches(aws: Aws, snapshot: Snapshot) -> None:
    unfilled = snapshot.state.unfilled
    short = [group.name for group in snapshot.groups if launched_units(group) < group.desired]
    failures = each_answer(
        lambda name: capacity.launch_failure(aws, name, unfilled[name].since - _CLOCK_SLACK if name in unfilled else 0),
        short,
    )
    snapshot.launch_failures = {name: answer for name, answer in failures.items() if answer and isinstance(answer, str)}
    joined = {node.instance_id for node in snapshot.nodes}
    instances = (each for group in snapshot.groups for each in group.instances if each.state != "leaving")
    snapshot.launched = capacity.launch_times(aws, (each.id for each in instances if each.id not in joined))


def _read_prices(aws: Aws, options: ScaleOptions, snapshot: Snapshot) -> None:
    state = snapshot.state
    unpriced = [
        group
        for group in snapshot.groups
        if group.launch
        and group.name not in options.prices
        and any(machine.type not in options.prices for machine in group.launch.machines)
    ]
    keys = sorted({group.launch_key for group in unpriced})
    if keys and (snapshot.now - state.prices_read > _PRICES_LAST or not set(keys) <= set(state.priced)):
        state.prices |= read_prices(aws, unpriced)
        state.prices_read, state.priced = snapshot.now, keys


def _own_node(snapshot: Snapshot) -> str:
    """A pod's host name is its own name; a machine's is the first part of its node's."""
    host = socket.gethostname().lower()
    short = host.partition(".")[0]
    named = (
        node.name
        for node in snapshot.nodes
        if short in (node.name.partition(".")[0], node.labels.get(HOSTNAME, "").partition(".")[0])
    )
    return next(named, "") or next((pod.node for pod in snapshot.pods if pod.name == host), "")
