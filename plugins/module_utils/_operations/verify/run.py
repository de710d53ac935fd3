"""The steps of a trial, in their order."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..._errors import NodefitError
from ..._kube import trial
from ..._kube.client import Kube
from ..._model.well_known import TRIAL_KEY
from ..._options.verify import VerifyOptions
from ..._planner.names import require_known_names
from ..._planner.plan import Plan
from ..._planner.planner import make_plan
from ..._ports import Ports
from ..scale.connect import connect
from ..scale.read import read_and_plan, with_refreshes
from .choice import announcement, choose_group
from .steps import Steps, line
from .trial_node import TrialNode

_LAGS = {"purchase": "A reading shows the new size", "termination": "A reading shows the termination"}


def verify(options: VerifyOptions, check_mode: bool, say: Callable[[str], None] = lambda line: None) -> dict[str, Any]:
    """`say` is told what will be done, and then each step."""
    trial_run = _Trial(options, say)
    if check_mode:
        return {"changed": True, "msg": announcement(choose_group(trial_run.read(), options.trial_group)), "steps": []}
    failure = trial_run.run()
    steps = trial_run.steps.done
    lags = {
        kind: max((each["seconds"] for each in steps if each["name"] == name), default=None)
        for kind, name in _LAGS.items()
    }
    result = {
        "changed": trial_run.has_begun,
        "steps": steps,
        "lines": list(map(line, steps)),
        "lag": lags,
        "warnings": trial_run.warnings,
    }
    failed = (
        f'The trial failed at "{each["name"]}". {each["detail"]}' for each in steps if each["outcome"] == "failed"
    )
    if failure := next(failed, failure):
        raise NodefitError(failure, **result)
    skipped = sum(each["outcome"] == "skipped" for each in steps)
    held = (
        f"{len(steps) - skipped} of {len(steps)} steps held, and the rest were skipped"
        if skipped
        else "Every step held"
    )
    return result | {"msg": f"{held}. Reads lagged by up to {max(filter(None, lags.values()), default=0):.1f} s."}


class _Trial:
    def __init__(self, options: VerifyOptions, say: Callable[[str], None]) -> None:
        self._options, self._kube = options, Kube(options, options.timings)
        self._ports: Ports = connect(options, self._kube)
        self.steps, self.warnings, self.has_begun = Steps(say), list[str](), False

    def read(self) -> Plan:
        """Makes every read that a pass may need."""
        options, ports = self._options, self._ports
        if options.shadow:
            raise NodefitError("A shadow changes nothing, and a trial does. Unset the option shadow.")
        snapshot = read_and_plan(ports, options, ports.store.read()).snapshot
        require_known_names(options, snapshot.groups)
        snapshot = with_refreshes(ports, snapshot, [group.name for group in snapshot.groups])
        ports.cluster.read_traffic_policy()
        for failure in snapshot.failed_reads:
            raise NodefitError(f"Passes would remove no node, since a read fails. {failure}")
        return make_plan(snapshot, options)

    def run(self) -> str:
        """Returns why it stopped, if no step says so."""
        plan = self.read()
        tainted = (each for each in plan.nodes.values() if any(taint.key == TRIAL_KEY for taint in each.node.taints))
        if leftovers := [each for each in tainted if each.group]:
            for each in leftovers:
                self._clean_up(self._node(each.group, each.node.instance_id), each.node.name)
            self._ports = connect(self._options, self._kube)
            plan = self.read()
        group = choose_group(plan, self._options.trial_group)
        self.steps.say(announcement(group))
        for by_zone in (False, True)[: 1 + group.observed.launches_in_zone]:
            node = self._node(group.observed.name)
            try:
                self._try(node, by_zone=by_zone)
            except (NodefitError, KeyboardInterrupt) as error:
                self._clean_up(node, node.node)
                return str(error) or "The trial was stopped."
        if not group.observed.launches_in_zone:
            self.warnings.append(
                f"No launch by zone was tried, since the settings of {group.observed.name} allow none."
            )
        return ""

    def _node(self, group: str, instance: str = "") -> TrialNode:
        self.has_begun = True
        return TrialNode(self._options, self._kube, self._ports, group, instance)

    def _try(self, node: TrialNode, *, by_zone: bool) -> None:
        step = self.steps.step
        with step("Launch an instance in a zone" if by_zone else "Raise the group's size"):
            node.order(by_zone=by_zone)
        with step(_LAGS["purchase"]):
            node.await_size()
        with step("A reading shows the instance"):
            node.await_instance()
        with step("It becomes a ready node"):
            node.await_node()
            node.await_service()
        with step("Lead a pod to it", is_needed=False):
            node.lead_pod()
        if not by_zone:
            with step("Record an Event", is_needed=False):
                node.record_event()
            with step("Set its protection from scale-in", is_needed=False):
                node.lift_protection()
        with step("Drain and terminate it"):
            node.end(self.steps.say)
        with step(_LAGS["termination"]):
            node.await_end()
        self._delete_pods()

    def _clean_up(self, node: TrialNode, name: str) -> None:
        node.node = name
        self.steps.say("Cleaning up. If this is stopped, the node is left to the autoscaler.")
        try:
            self._delete_pods()
            with suppress(KeyboardInterrupt), self.steps.step("Clean up", is_needed=False):
                node.end(self.steps.say)
        finally:
            self.warnings += filter(None, [node.give_up()])

    def _delete_pods(self) -> None:
        with suppress(NodefitError):  # whoever may not delete one has made none
            trial.delete_pods(self._kube, self._options.namespace)
