"""The scheduler's view of a cluster, to try changes on: nodes by index, their pods, and the room that is left."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from ..._model.nodes import Node
from ..._model.pods import Pod, PodClass, Volume
from ..._model.well_known import HOSTNAME
from .arrays import Array, np
from .label_index import NodeLabelIndex
from .topology_counts import TopologyCounts

CPU, MEMORY, PODS = range(3)
# Petabytes, and small enough for the requests of a node's pods to add up within 64 bits.
_UNLIMITED = 2**52


class SchedulerModel:
    """`pod_classes` and `volumes` cover every pod that will be placed. Arrays have one column for each node."""

    def __init__(
        self,
        nodes: Sequence[Node],
        pod_classes: Iterable[PodClass],
        volumes: Mapping[str, Volume],
        namespace_labels: Mapping[str, dict[str, str]],
    ) -> None:
        pod_classes = set(pod_classes)
        self.nodes = list(nodes)
        self.pods: list[list[Pod]] = [[] for node in nodes]
        self.volumes = volumes
        self.label_index = NodeLabelIndex(nodes)
        self.topology = TopologyCounts(pod_classes, namespace_labels)
        requested = sorted({name for pod_class in pod_classes for name in pod_class.requests})
        self.resources = list(dict.fromkeys(("cpu", "memory", "pods", *requested)))
        self.allocatable = _table([[node.allocatable.get(name, 0) for node in nodes] for name in self.resources])
        self.free: Array = self.allocatable.copy()
        # How many more volumes each CSI driver can attach.
        drivers = sorted({volume.driver for volume in volumes.values() if volume.driver})
        self.driver_rows = {driver: row for row, driver in enumerate(drivers)}
        limits = [[node.attach_limits.get(driver, _UNLIMITED) for node in nodes] for driver in drivers]
        self._attach_limits = _table(limits).reshape(len(drivers), len(nodes))
        self.attachable: Array = self._attach_limits.copy()
        # The node whose labels and taints each one has: itself, or the one that it was copied from.
        self.origin: Array = np.arange(len(nodes))
        # A node that does not exist is only there to be copied.
        self.exists: Array = np.ones(len(nodes), dtype=bool)
        # Whether pods may be sent to it.
        self.schedulable: Array = np.ones(len(nodes), dtype=bool)
        self.request = cache(self._request)
        self.size = cache(self._size)
        self._largest = self.allocatable.max(axis=1, initial=1)
        self._undo: list[Callable[[], Any]] = []
        self._trials = 0

    def __len__(self) -> int:
        return len(self.nodes)

    def load(self, pods: Sequence[Pod], indices: Sequence[int]) -> None:
        """Places many pods at once, for good."""
        numbers: dict[PodClass, int] = {}
        for pod, index in zip(pods, indices, strict=True):
            self.pods[index].append(pod)
            self._count(pod, index, 1)
        rows = [numbers.setdefault(pod.pod_class, len(numbers)) for pod in pods]
        if rows:
            for free, amounts in zip(
                self.free, np.array([self.request(pod_class) for pod_class in numbers]).T, strict=True
            ):
                np.subtract.at(free, np.array(indices), amounts[rows])

    def place(self, pod: Pod, index: int) -> None:
        self._move(pod, index, 1)
        self.on_rollback(self._move, pod, index, -1)

    def remove(self, pod: Pod, index: int) -> None:
        self._move(pod, index, -1)
        self.on_rollback(self._move, pod, index, 1)

    def set_schedulable(self, index: int, is_schedulable: bool) -> None:
        self.on_rollback(self._set_schedulable, index, bool(self.schedulable[index]))
        self._set_schedulable(index, is_schedulable)

    def copy(self, original: int) -> int:
        """Adds a schedulable node like another, with the same pods and a host name of its own."""
        index = len(self)
        self.nodes.append(self.nodes[original])
        self.pods.append([])
        self.allocatable = np.concatenate((self.allocatable, self.allocatable[:, [original]]), axis=1)
        self.free = np.concatenate((self.free, self.allocatable[:, [original]]), axis=1)
        self.attachable = np.concatenate((self.attachable, self._attach_limits[:, self.origin[[original]]]), axis=1)
        self.origin = np.append(self.origin, self.origin[original])
        self.exists, self.schedulable = np.append(self.exists, True), np.append(self.schedulable, True)
        self.on_rollback(self._truncate, index)
        for pod in self.pods[original]:
            self.place(pod, index)
        return index

    def usage(self) -> Array:
        """The shares of each node's CPU, memory and pod slots that are requested."""
        allocatable = self.allocatable[:3]
        shares: Array = (allocatable - self.free[:3]) / np.maximum(allocatable, 1)
        return shares

    def domains(self, key: str) -> Array:
        """Each node's topology domain as a code, which is 0 where it has none."""
        codes, values = self.label_index.column(key)
        if key == HOSTNAME:
            return np.concatenate((codes, len(values) + np.arange(len(self) - len(codes))))
        domains: Array = codes[self.origin]
        return domains

    @contextmanager
    def trial(self) -> Iterator[Callable[[], None]]:
        """Undoes all changes at the end, unless the function that it yields was called. Trials nest."""
        mark, kept = len(self._undo), []
        self._trials += 1
        try:
            yield lambda: kept.append(True)
        finally:
            self._trials -= 1
            while not kept and len(self._undo) > mark:
                self._undo.pop()()
            if not self._trials:
                self._undo.clear()

    def on_rollback(self, function: Callable[..., Any], *arguments: Any) -> None:
        if self._trials:
            self._undo.append(partial(function, *arguments))

    def _request(self, pod_class: PodClass) -> Array:
        amounts = {**pod_class.requests, "pods": 1}
        return _table([[amounts.get(name, 0) for name in self.resources]]).ravel()

    def _size(self, pod_class: PodClass) -> float:
        """How large a pod is: its shares of the largest node's resources, added up."""
        return float((self.request(pod_class) / self._largest).sum())

    def _move(self, pod: Pod, index: int, change: int) -> None:
        if change > 0:
            self.pods[index].append(pod)
            self.free[:, index] -= self.request(pod.pod_class)
        else:
            self.pods[index].remove(pod)
            self.free[:, index] += self.request(pod.pod_class)
        self._count(pod, index, change)

    def _count(self, pod: Pod, index: int, change: int) -> None:
        self.topology.count(pod, index, change)
        for claim in pod.pod_class.claims:
            driver = self.volumes[claim].driver
            # Pods that share a volume attach it once: the first to come and the last to go.
            if driver and self.topology.claim_users[claim].get(index, 0) == max(change, 0):
                self.attachable[self.driver_rows[driver], index] -= change

    def _set_schedulable(self, index: int, is_schedulable: bool) -> None:
        self.schedulable[index] = is_schedulable

    def _truncate(self, size: int) -> None:
        del self.nodes[size:], self.pods[size:]
        self.allocatable, self.free = self.allocatable[:, :size], self.free[:, :size]
        self.attachable = self.attachable[:, :size]
        self.origin, self.exists, self.schedulable = self.origin[:size], self.exists[:size], self.schedulable[:size]


def _table(rows: list[list[int]]) -> Array:
    """Quantities have no upper bound, but the arrays do."""
    return np.array([[min(amount, _UNLIMITED) for amount in row] for row in rows], dtype=np.int64)
