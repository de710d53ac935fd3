"""The scheduler's filters. Each yields the nodes that pass, with a function that says why one did not."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from ..._units import GIB, MIB, format_quantity
from ..model.labels import Alternatives
from ..model.pods import Shape
from .arrays import Array, np
from .cluster import PODS, Cluster
from .topology import Checks, pod_affinity, pod_anti_affinity, saying, topology_spread
from .traits import label_of, untolerated

_ANY_ADDRESS = "0.0.0.0"


def suitable(cluster: Cluster, shape: Shape) -> Array:
    """Nodes of the right kind, whatever is on them."""
    return _all(cluster, _kind(cluster, shape))


def feasible(cluster: Cluster, shape: Shape) -> Array:
    """Nodes that the pod fits on now, including those that are closed or do not exist."""
    return _all(cluster, _checks(cluster, shape))


def obstacles(cluster: Cluster, shape: Shape, indices: list[int]) -> list[str]:
    """For each of these nodes, the first thing that keeps the pod off it, or nothing."""
    checks = list(_checks(cluster, shape))
    return [next((explain(index) for passed, explain in checks if not passed[index]), "") for index in indices]


def _all(cluster: Cluster, checks: Checks) -> Array:
    result = np.ones(len(cluster), dtype=bool)
    for check in checks:
        result &= check[0]
    return result


def _checks(cluster: Cluster, shape: Shape) -> Checks:
    yield from _kind(cluster, shape)
    yield from _resources(cluster, shape)
    if shape.host_ports:
        yield from _host_ports(cluster, shape)
    if shape.claims:
        yield from _attachments(cluster, shape)
    if shape.affinity:
        yield from pod_affinity(cluster, shape)
    yield from pod_anti_affinity(cluster, shape)
    if shape.spread:
        yield from topology_spread(cluster, shape)


def _kind(cluster: Cluster, shape: Shape) -> Checks:
    def taint(index: int) -> str:
        taints = untolerated(cluster.nodes[index].taints, shape.tolerations)
        return f"it does not tolerate the taint {taints[0]}" if taints else "the node is cordoned"

    def labels(subject: str, alternatives: Alternatives, index: int) -> str:
        node = cluster.nodes[index]
        unmet = (next(each for each in term if not each.accepts(label_of(node, each.key))) for term in alternatives)
        return f"{subject} needs a node with {' or '.join(map(str, unmet)) or 'an empty or illegal term'}"

    traits, origin = cluster.traits, cluster.origin
    yield traits.matching(shape.node_terms)[origin], partial(labels, "it", shape.node_terms)
    yield traits.admitting(shape.tolerations)[origin], taint
    for claim in shape.claims:
        volume = cluster.volumes[claim]
        if volume.problem:
            yield _only(cluster, ()), saying(f"its claim {claim} {volume.problem}")
        for alternatives in volume.node_terms:
            yield traits.matching(alternatives)[origin], partial(labels, f"its volume {claim}", alternatives)


def _resources(cluster: Cluster, shape: Shape) -> Checks:
    def explain(row: int, index: int) -> str:
        if row == PODS:
            return "the node has no pod slot left"
        name, needed, free = cluster.resources[row], int(request[row]), max(0, int(cluster.free[row, index]))
        shown = free // MIB * MIB if free > GIB else free
        return f"it needs {format_quantity(name, needed)} {name}, and the node has {format_quantity(name, shown)} free"

    request = cluster.request(shape)
    for row, amount in enumerate(request.tolist()):
        if amount:
            yield cluster.free[row] >= amount, partial(explain, row)
    for name in shape.not_overcommitted:
        if name in cluster.resources:
            yield cluster.free[cluster.resources.index(name)] >= 0, saying(f"the node's {name} is overcommitted")


def _host_ports(cluster: Cluster, shape: Shape) -> Checks:
    for wanted in shape.host_ports:
        for ip, users in cluster.census.port_users[wanted.port, wanted.protocol].items():
            if ip == wanted.ip or _ANY_ADDRESS in (ip, wanted.ip):
                yield ~_only(cluster, users), saying(f"host port {wanted.port} is taken")


def _attachments(cluster: Cluster, shape: Shape) -> Checks:
    needed: dict[str, Array] = defaultdict(lambda: np.zeros(len(cluster), dtype=np.int64))
    for claim in shape.claims:
        volume, users = cluster.volumes[claim], cluster.census.claim_users[claim]
        if volume.exclusive and users:
            yield _only(cluster, ()), saying(f"its ReadWriteOncePod claim {claim} is in use")
        if volume.driver:
            needed[volume.driver] += ~_only(cluster, users)
    for driver, count in needed.items():
        attachable = np.maximum(cluster.attachable[cluster.driver_rows[driver]], 0)
        yield count <= attachable, saying(f"the node cannot attach enough volumes of {driver}")


def _only(cluster: Cluster, indices: Iterable[int]) -> Array:
    mask = np.zeros(len(cluster), dtype=bool)
    mask[list(indices)] = True
    return mask
