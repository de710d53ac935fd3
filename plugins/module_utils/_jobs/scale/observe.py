"""Reads the cluster and its groups into a snapshot, side by side."""

from __future__ import annotations

import socket
from collections.abc import Iterable
from contextlib import suppress

from ..._aws import capacity
from ..._aws.batches import each_answer
from ..._aws.client import Aws, AwsError
from ..._aws.discovery import discover
from ..._aws.launch_specs import with_launch_specs
from ..._aws.prices import read_prices
from ..._kube.attach_limits import read_attach_limits
from ..._kube.budgets import read_budgets
from ..._kube.census import cluster_uid
from ..._kube.client import Kube, KubeError
from ..._kube.daemon_sets import read_daemon_sets
from ..._kube.draining import read_traffic_policy
from ..._kube.nodes import read_nodes, region_of
from ..._kube.pause import read_pause
from ..._kube.pods import PodReader
from ..._kube.volumes import read_volumes
from ..._kube.wire import Metadata, Wire
from ..._libraries import msgspec
from ..._options.scale import ScaleOptions
from ..._scaling.fleet.launches import launched_units
from ..._scaling.fleet.membership import is_remembered
from ..._scaling.model.labels import HOSTNAME
from ..._scaling.model.snapshot import Snapshot
from ..._scaling.model.state import State
from ..._threads import in_background
from ..membership import identify

_PRICES_LAST, _PRICES_RETRIED_AFTER = 6 * 3600, 15 * 60
# AWS's clock and the API server's may differ by this much.
_CLOCK_SLACK = 60


class _Namespace(Wire):
    metadata: Metadata


def observe(kube: Kube, options: ScaleOptions, state: State, pods: PodReader) -> tuple[Snapshot, Aws]:
    """A failed read of the cluster or the groups ends the pass, since missing pods would make nodes look empty."""
    snapshot = Snapshot(kube.now(), state=state)
    cloud = in_background(_read_machines, kube, options, snapshot)
    rules = in_background(_read_rules, kube, options, snapshot)
    # Even with no volume in use, since what is remembered of a group's nodes includes them.
    attach_limits, uid = in_background(read_attach_limits, kube), in_background(cluster_uid, kube)
    snapshot.pods = pods.read()
    rules.result()
    _read_references(kube, snapshot)
    aws = cloud.result()
    _identify(kube, aws, snapshot, uid.result())
    limits = attach_limits.result()
    snapshot.nodes = [msgspec.structs.replace(node, attach_limits=limits.get(node.name, {})) for node in snapshot.nodes]
    _drop_stale_nominations(snapshot)
    snapshot.own_node = options.node_name or _own_node(snapshot)
    return snapshot, aws


def read_refreshes(aws: Aws, snapshot: Snapshot, groups: Iterable[str]) -> None:
    """One call for each group, so a pass asks only about those that it is about to shrink."""
    for name, answer in each_answer(lambda name: capacity.is_refreshing(aws, name), groups).items():
        if isinstance(answer, AwsError):
            snapshot.failed_reads.append(str(answer))
        elif answer:
            snapshot.refreshing.append(name)
    _require_answers(aws)


def read_load_balancers(kube: Kube, snapshot: Snapshot) -> None:
    """Only a pass that drains needs to know."""
    try:
        snapshot.traffic_policy = read_traffic_policy(kube)
    except KubeError as error:
        if not error.status:
            raise
        snapshot.failed_reads.append(str(error))


def _identify(kube: Kube, aws: Aws, snapshot: Snapshot, uid: str) -> None:
    """What is proved is kept in the state, so most passes ask nothing more."""
    if not all(is_remembered(group, snapshot.state, uid) for group in snapshot.groups):
        snapshot.identity = identify(kube, aws, snapshot.nodes, snapshot.groups)
    snapshot.identity = msgspec.structs.replace(snapshot.identity, uid=uid)


def _require_answers(aws: Aws) -> None:
    """A private network may have no route to EKS or to the prices, but a pass cannot do without these."""
    for service in {"autoscaling", "ec2"}.intersection(aws.silent):
        raise aws.silent[service]


def _read_rules(kube: Kube, options: ScaleOptions, snapshot: Snapshot) -> None:
    snapshot.pause = read_pause(kube, options.namespace)
    snapshot.daemon_sets, snapshot.budgets = read_daemon_sets(kube), read_budgets(kube)


def _read_references(kube: Kube, snapshot: Snapshot) -> None:
    """What only some pods need."""
    snapshot.volumes = read_volumes(kube, snapshot.pods)
    shapes = {pod.shape for pod in snapshot.pods}.union(snapshot.daemon_sets)
    terms = (term for shape in shapes for term in (*shape.affinity, *shape.anti_affinity))
    if any((term.repelled or term.audience).namespace_selector for term in terms):
        namespaces = kube.items("/api/v1/namespaces", _Namespace)
        snapshot.namespace_labels = {each.metadata.name: each.metadata.labels for each in namespaces}


def _drop_stale_nominations(snapshot: Snapshot) -> None:
    """The scheduler can take minutes to notice that the node which a pod is waiting for has gone."""
    names = {node.name for node in snapshot.nodes}
    for pod in snapshot.pods:
        if pod.state == "nominated" and pod.node not in names:
            pod.node, pod.state = "", "unschedulable"


def _read_machines(kube: Kube, options: ScaleOptions, snapshot: Snapshot) -> Aws:
    snapshot.nodes = nodes = read_nodes(kube)
    aws = Aws(options, options.region or region_of(nodes))
    state = snapshot.state
    remembered = state.groups if state.discovered is None else state.discovered
    groups, snapshot.warnings = discover(
        aws, options.cluster_name, options.groups, nodes, remembered, options.include_master_nodes
    )
    state.discovered = remembered if options.groups else [group.name for group in groups]
    snapshot.groups = with_launch_specs(aws, groups)
    with suppress(AwsError):
        _read_launches(aws, snapshot)
    snapshot.failed_reads = [str(failure) for failure in aws.failures if not failure.is_answer]
    _require_answers(aws)
    _read_prices(aws, options, snapshot)
    _require_answers(aws)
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
    unjoined = (each.id for each in instances if each.id not in joined)
    snapshot.launched, snapshot.addresses = capacity.read_launches(aws, unjoined)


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
    is_stale = snapshot.now - state.prices_read > _PRICES_LAST
    if keys and (is_stale or not set(keys) <= set(state.priced)):
        failures = len(aws.failures)
        state.prices |= read_prices(aws, unpriced)
        state.prices_read, state.priced = snapshot.now, keys if is_stale else sorted({*keys, *state.priced})
        if not all(failure.is_final for failure in aws.failures[failures:]):
            state.prices_read -= _PRICES_LAST - _PRICES_RETRIED_AFTER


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
