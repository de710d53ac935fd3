"""A simulated cluster whose load follows a history."""

from __future__ import annotations

from random import Random
from typing import Any

from ..._digest import digest
from ..._libraries import msgspec
from ..._model.pods import PodClass, PodDisruptionBudget, Volume
from ..._model.snapshot import Snapshot
from ..._model.state import Prices
from ..._options.scale import Policy
from ..._simulation.world import World
from .format import Record


class RecordedWorld(World):
    """It has only the nodes of the managed groups, since the recorded load is theirs."""

    def __init__(self, snapshot: Snapshot, policy: Policy, record: Record) -> None:
        unmanaged = {name for name, node in record.nodes.items() if not node.group}
        nodes = [node for node in snapshot.nodes if node.name not in unmanaged]
        pods = [pod for pod in snapshot.pods if pod.node not in unmanaged and pod.state != "gated"]
        self._classes: dict[str, PodClass] = {}
        pods = [msgspec.structs.replace(pod, pod_class=self._shared(pod.pod_class)) for pod in pods]
        super().__init__(
            msgspec.structs.replace(snapshot, nodes=nodes, pods=pods, volumes=dict(snapshot.volumes)), policy
        )
        self._last, self._random = Record(0, 0), Random(0)

    def follow(self, record: Record) -> bool:
        """Moves on to the record's time, with its load. Returns whether that differs from the last."""
        last, self._last = self._last, record
        if record.volumes != last.volumes:
            self._model = None
            self.start.volumes.update(msgspec.convert(record.volumes, dict[str, Volume]))
        if record.budgets.keys() != last.budgets.keys():
            self.start.budgets[:] = msgspec.convert(list(record.budgets.values()), list[PodDisruptionBudget])
        if record.load != last.load:
            self._set_load(record.load, record.classes)
        self.advance(max(0, record.at - self.now))
        return (record.load, record.budgets, record.volumes) != (last.load, last.budgets, last.volumes)

    def reconfigure(self, snapshot: Snapshot, policy: Policy) -> None:
        """Takes the groups' settings, the DaemonSets and the prices from a later snapshot. The nodes stay its own."""
        for name in self.groups.keys() - {group.name for group in snapshot.groups}:
            for instance in self.groups[name].instances:
                self.terminate(name, instance, decrement=True)
            del self.groups[name]
        for group in snapshot.groups:
            own = self.groups.get(group.name)
            desired = max(group.min_size, own.desired if own else 0)
            # Its instances may be of a type that the recorded group no longer has.
            estimates = {**(own.estimated_prices if own else {}), **group.estimated_prices}
            self.groups[group.name] = msgspec.structs.replace(
                group, instances=own.instances if own else (), desired=desired, estimated_prices=estimates
            )
        self._templates.update(World(snapshot, policy)._templates)
        self.start.prices = snapshot.prices or Prices(dict(snapshot.state.prices.by_key), snapshot.now, [])
        self.start.daemon_sets[:] = snapshot.daemon_sets
        self.start.namespace_labels.update(snapshot.namespace_labels)
        self._model = None

    def _shared(self, pod_class: PodClass) -> PodClass:
        """Classes compare by identity, so each digest must stand for one object."""
        return self._classes.setdefault(digest(pod_class), pod_class)

    def _set_load(self, load: dict[str, int], classes: dict[str, Any]) -> None:
        for key in load.keys() - self._classes.keys():
            self._classes[key] = self._shared(msgspec.convert(classes[key], PodClass))
        wanted = {self._classes[key]: count for key, count in load.items()}
        for pod_class in {**self._replicas, **wanted}:
            pods, count = self._replicas[pod_class], wanted.get(pod_class, 0)
            for __ in range(count - len(pods)):
                self.add_pod(pod_class)
            if len(pods) > count:  # controllers delete pending pods first
                for pod in sorted(pods.values(), key=lambda pod: (not pod.node, self._random.random()))[count:]:
                    self.delete_pod(pod)
            if not count:
                del self._replicas[pod_class]
