"""The steps of a trial, in their order."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..._errors import NodefitError
from ..._kube import trial
from ..._kube.client import Kube
from ..._model.nodes import Node
from ..._model.well_known import TRIAL_KEY
from ..._options.verify import VerifyOptions
from ..._planner.names import require_known_names
from ..._planner.plan import GroupPlan, Plan
from ..._planner.planner import make_plan
from ..scale.connect import connect
from ..scale.read import read_and_plan, with_refreshes
from .choice import announcement, choose_group
from .steps import Skipped, Steps, line
from .trial_node import TrialNode

_LAGS = {"purchase": "A reading shows the new size", "termination": "A reading shows the termination"}


# On a busy cluster, pending pods may take the trial's nodes. Then it starts again, this often.
_MOST_RESTARTS = 2


def verify(options: VerifyOptions, check_mode: bool, say: Callable[[str], None] = lambda line: None) -> dict[str, Any]:
    """`say` is told what will be done, and then each step."""
    attempt = _Trial(options, say)
    if check_mode:
        return {"changed": True, "msg": announcement(choose_group(attempt.read(), options.trial_group)), "steps": []}
    try:
        attempt.run()
    except (NodefitError, KeyboardInterrupt) as error:
        details = error.result if isinstance(error, NodefitError) else {}
        failure = attempt.failure() or str(error) or "The trial was stopped."
        raise NodefitError(failure, **details | attempt.result()) from error
    result = attempt.result()
    if failure := attempt.failure():
        raise NodefitError(failure, **result)
    skipped = sum(each["outcome"] == "skipped" for each in result["steps"])
    held = f"No step failed, and {skipped} had to be skipped" if skipped else "Every step held"
    return result | {"msg": f"{held}. Reads lagged by up to {max(result['lag'].values()):.1f} s."}


class _Trial:
    def __init__(self, options: VerifyOptions, say: Callable[[str], None]) -> None:
        self._options, self._kube = options, Kube(options, options.timings)
        self._steps, self._warnings = Steps(say), list[str]()

    def result(self) -> dict[str, Any]:
        steps = self._steps.done
        seconds = {kind: [each["seconds"] for each in steps if each["name"] == name] for kind, name in _LAGS.items()}
        return {
            "changed": bool(steps),
            "steps": steps,
            "lines": list(map(line, steps)),
            "lag": {kind: max(each) for kind, each in seconds.items() if each},
            "warnings": self._warnings,
        }

    def failure(self) -> str:
        failed = (each for each in self._steps.done if each["outcome"] == "failed")
        return next((f'The trial failed at "{each["name"]}". {each["detail"]}' for each in failed), "")

    def read(self) -> Plan:
        """Makes every read that a pass may need."""
        options = self._options
        self._ports = ports = connect(options, self._kube)
        if options.shadow:
            raise NodefitError("A shadow changes nothing, and a trial does. Unset the option shadow.")
        snapshot = read_and_plan(ports, options, ports.store.read()).snapshot
        require_known_names(options, snapshot.groups)
        snapshot = with_refreshes(ports, snapshot, [group.name for group in snapshot.groups])
        ports.cluster.read_traffic_policy()
        for failure in snapshot.failed_reads:
            raise NodefitError(f"Passes would remove no node, since a read fails. {failure}")
        return make_plan(snapshot, options)

    def run(self) -> None:
        plan = self.read()
        tainted = (each for each in plan.nodes.values() if any(taint.key == TRIAL_KEY for taint in each.node.taints))
        if leftovers := [each for each in tainted if each.group]:
            for each in leftovers:
                self._clean_up(self._node(each.group, each.node))
            plan = self.read()
        for restarts in range(_MOST_RESTARTS + 1):
            if self._try_group(choose_group(self.read() if restarts else plan, self._options.trial_group)):
                return
        raise NodefitError("Pending pods have taken each node of the trial. Try again at a quieter time.", no_room=True)

    def _try_group(self, group: GroupPlan) -> bool:
        """Returns False if another pod has taken a node."""
        name, launches_in_zone = group.observed.name, group.observed.launches_in_zone
        self._steps.say(announcement(group))
        for by_zone in (False, True)[: 1 + launches_in_zone]:
            node = self._node(name)
            try:
                self._try(node, by_zone=by_zone)
            except Skipped:
                self._delete_pods()
                node.give_up()
                return False
            except (NodefitError, KeyboardInterrupt):
                self._clean_up(node)
                raise
        if not launches_in_zone:
            self._warnings.append(f"No launch by zone was tried, since the settings of {name} allow none.")
        return True

    def _node(self, group: str, leftover: Node | None = None) -> TrialNode:
        return TrialNode(self._options, self._kube, self._ports, group, leftover)

    def _try(self, node: TrialNode, *, by_zone: bool) -> None:
        step = self._steps.step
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
            node.end(self._steps.say)
        with step(_LAGS["termination"]):
            node.await_end()
        self._delete_pods()

    def _clean_up(self, node: TrialNode) -> None:
        self._steps.say("Cleaning up, which can take minutes. If this is stopped, the node is left to the autoscaler.")
        try:
            self._delete_pods()
            with suppress(KeyboardInterrupt), self._steps.step("Clean up", is_needed=False):
                node.end(self._steps.say)
        finally:
            self._warnings += filter(None, [node.give_up()])

    def _delete_pods(self) -> None:
        with suppress(NodefitError):  # whoever may not delete one has made none
            trial.delete_pods(self._kube, self._options.namespace)
