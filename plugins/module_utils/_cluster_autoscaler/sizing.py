"""How much memory and CPU Cluster Autoscaler needs for a cluster."""

from __future__ import annotations

from .._units import GIB, MIB

MIN_MEMORY = 600 * MIB  # as in upstream's example for AWS

# Estimates, not measurements. It caches every node and pod, finished ones too, and copies them for each simulation.
# The figures allow for large pod specs, and for Go's collector letting the heap double.
_BASE, _PER_NODE, _PER_POD = 300 * MIB, MIB, 100 * 1024


def memory_needed(nodes: int, pods: int) -> int:
    """Estimates the autoscaler's memory use in bytes. `pods` includes finished pods."""
    return _BASE + nodes * _PER_NODE + pods * _PER_POD


def memory_for(nodes: int, pods: int, current: int = 0) -> int:
    """The memory to request: the first of 600Mi, 1Gi, 2Gi, 4Gi and so on that is enough.

    A `current` size that is one step too large is kept, so that small changes do not restart the pod.
    """
    size = MIN_MEMORY
    while size < memory_needed(nodes, pods):
        size = _next_step(size)
    return current if current == _next_step(size) else size


def cpu_for(memory: int) -> int:
    """The millicores to request: 100 at the least, and a whole core for the largest clusters."""
    return min(1000, max(100, 250 * (memory // GIB)))


def _next_step(size: int) -> int:
    return GIB if size < GIB else 2 * size
