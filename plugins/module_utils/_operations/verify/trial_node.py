"""One node of a trial, from its order to its termination."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ..._errors import ApiError, NodefitError
from ..._kube import trial
from ..._kube.client import Kube, KubeError
from ..._model.groups import Instance, NodeGroup
from ..._model.nodes import Node
from ..._model.state import State
from ..._model.well_known import NOT_READY_TAINT_KEY
from ..._options.scale import ScaleOptions
from ..._ports import Event, Ports
from ..scale.gate.gate import Gate
from ..scale.withdraw import lift_protections
from .actions import acting, add_node, end_instance
from .choice import emptiest_zone
from .steps import Skipped, until

_NOT_SHOWN = "AWS does not show it after {}, and passes count on that."


class TrialNode:
    def __init__(self, options: ScaleOptions, kube: Kube, ports: Ports, group: str, leftover: Node | None) -> None:
        """`ports` have read the groups. A `leftover` is the node of an earlier trial."""
        self._options, self._kube, self._ports, self._timings = options, kube, ports, options.timings
        self._acting = partial(acting, options, kube)
        self.group = group
        self.instance, self.node = (leftover.instance_id, leftover.name) if leftover else ("", "")
        # The group's instances before the order. None if nothing is ordered that could be left behind.
        self._before: set[str] | None = set() if leftover else None
        self._size = 0

    def order(self, *, by_zone: bool) -> None:
        with self._acting() as context:
            group = context.plan.groups[self.group].observed
            self._before, self._size = {each.id for each in group.instances}, group.desired
            try:
                answer = add_node(context, self.group, emptiest_zone(group) * by_zone)
            except NodefitError as error:
                if not isinstance(error, ApiError) or error.is_refusal:
                    self._before = None
                raise
            self.instance = next(iter(answer.instances), "")

    def await_size(self) -> None:
        until(lambda: self._read().desired > self._size, self._timings.shows_within, _NOT_SHOWN)

    def await_instance(self) -> None:
        # The cloud tries another zone by itself, and an older failure may still be its last word.
        patient_until = time.monotonic() + self._timings.launch_retried_within

        def look() -> Instance | None:
            if not (found := self._find(self._read())) and time.monotonic() > patient_until:
                groups = self._ports.cloud.read_groups(self._ports.cluster.read_nodes(), State(), self._kube.now())
                if failure := groups.launch_failures.get(self.group):
                    raise NodefitError(failure)
            return found

        until(look, self._timings.launch_fails_for, "AWS has launched nothing in {}.")

    def await_node(self) -> None:
        def look() -> bool:
            nodes = [each for each in self._ports.cluster.read_nodes() if each.instance_id == self.instance]
            if nodes and not self.node:
                self.node = nodes[0].name
                trial.close_node(self._kube, self.node, self._kube.now() + self._lifetime)
            return any(each.is_open for each in nodes)

        failure = f"{self.instance} is not a ready node after {{}}. Check its user data, its role and its network."
        until(look, self._options.max_node_provision_time, failure)

    def lead_pod(self) -> None:
        kube, namespace, node = self._kube, self._options.namespace, self._ports.cluster.read_node(self.node)
        keys = [each.key for each in (node or Node("", {}, {})).taints if each.key != NOT_READY_TAINT_KEY]
        try:
            trial.create_pod(kube, namespace, self.instance, keys, self._lifetime)
        except KubeError as error:
            raise (
                Skipped(f"Passes create no pods, and this one was refused. {error}") if error.is_final else error
            ) from None
        path = trial.pod_path(namespace, self.instance)
        try:
            kube.patch(f"{path}/status", {"status": {"nominatedNodeName": self.node}})
        finally:
            trial.admit_pod(kube, self.node, self.instance)
        failure = "The scheduler has not bound the pod in {}. The pod's Events say why."
        until(lambda: kube.get(path)["spec"].get("nodeName"), self._timings.node_settles, failure)

    def record_event(self) -> None:
        self._ports.cluster.record_events([Event(self.node, "Trial", "nodefit verify has added this node")])

    def lift_protection(self) -> None:
        with self._acting() as context:
            Gate(context).lift_protection(self.group, [self.instance])
        until(lambda: not any(each.protected for each in self._own()), self._timings.shows_within, _NOT_SHOWN)

    def await_service(self) -> None:
        failure = "The instance is not in service after {}. Check the group's lifecycle hooks."
        until(lambda: all(each.state == "running" for each in self._own()), self._timings.launch_fails_for, failure)

    def end(self, say: Callable[[str], None]) -> None:
        """Takes back whatever has come of the order so far."""
        if self._before is not None:
            until(partial(self._try_to_end, say), self._timings.launch_fails_for, "The group is still larger after {}.")
            self._before = None

    def await_end(self) -> None:
        until(lambda: not self._own(), self._timings.shows_within, _NOT_SHOWN)

    def give_up(self) -> str:
        """Leaves it to the autoscaler, as an ordinary node. Returns a warning if there is anything to leave."""
        if self._before is None:
            return ""
        with suppress(NodefitError):
            if self.node:
                trial.open_node(self._kube, self.node)
        self._before = None
        what = f"The instance {self.instance}" if self.instance else "An order for one node"
        return f"{what} is left in {self.group}. An autoscaler removes it when it is unneeded."

    @property
    def _lifetime(self) -> float:
        """After this, the node and the pod of a trial that was killed are anybody's to remove."""
        return self._options.max_node_provision_time

    def _try_to_end(self, say: Callable[[str], None]) -> bool:
        with self._acting() as context:
            group = context.plan.groups[self.group].observed
            if instance := self._find(group):
                if instance.protected:
                    Gate(context).lift_protection(self.group, [instance.id])
                return end_instance(context, self.group, instance)
            if self.instance and self.node:
                return True
            has_failed = self.group in context.plan.snapshot.launch_failures
            if group.launched_units < group.desired and has_failed:
                if Gate(context).withdraw(self.group, group.desired - group.weight):
                    say("The order is withdrawn. The other instances stay protected from scale-in for two minutes.")
                context.save()
            else:
                lift_protections(context, Gate(context))
                context.save()
                protection = context.state().known(self.group).protection
                if group.launched_units >= group.desired and not (
                    protection and protection.instances and not protection.is_lifted
                ):
                    return True
        time.sleep(self._timings.drain_poll)  # for the passes to have the lock
        return False

    def _find(self, group: NodeGroup) -> Instance | None:
        """If a pass has bought a node too, either will do."""
        new = (each for each in group.in_service if each.id not in (self._before or ()))
        found = next((each for each in new if self.instance in ("", each.id)), None)
        self.instance = found.id if found else self.instance
        return found

    def _own(self) -> list[Instance]:
        return [each for each in self._read().in_service if each.id == self.instance]

    def _read(self) -> NodeGroup:
        for group in self._ports.cloud.reread_groups([self.group]):
            return group
        raise NodefitError(f"The group {self.group} has gone. Run the trial again.")
