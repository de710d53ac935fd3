"""Pods that must share a node with other pending pods, which would fill it before their turn came."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle

from ...model.labels import HOSTNAME
from ...model.pods import Pod, Shape
from ...scheduler.arrays import Array, np
from ...scheduler.cluster import Cluster


def with_company(cluster: Cluster, pods: Sequence[Pod]) -> tuple[list[Pod], dict[Shape, Array]]:
    """The pods, each straight after the one that it is to join, and the room that a shape's company needs."""
    by_shape: dict[Shape, list[Pod]] = defaultdict(list)
    for pod in pods:
        by_shape[pod.shape].append(pod)
    company: dict[Pod, list[Pod]] = defaultdict(list)
    for shape, guests in by_shape.items():
        if any(term.topology_key == HOSTNAME for term in shape.affinity):
            hosts = [each for each in by_shape if is_wanted(cluster, shape, each)]
            chosen = by_shape[hosts[0]][:1] if shape in hosts else [pod for each in hosts for pod in by_shape[each]]
            for guest, host in zip(guests, cycle(chosen)):
                company[host] += [guest] * (guest is not host)
    room: dict[Shape, Array] = {}
    for host, guests in company.items():
        room[host.shape] = np.maximum(room.get(host.shape, 0), sum(cluster.request(pod.shape) for pod in guests))
    invited = {guest for guests in company.values() for guest in guests}
    in_order = (each for pod in pods if pod not in invited for each in (pod, *company.get(pod, ())))
    return list(dict.fromkeys((*in_order, *pods))), room


def is_wanted(cluster: Cluster, by: Shape, shape: Shape) -> bool:
    return all(cluster.census.includes(term.audience, shape) for term in by.affinity)
