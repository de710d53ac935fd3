"""From Cluster Autoscaler to a schedule, and the way back if a step fails."""

from __future__ import annotations

from typing import Any

from ...module_utils._errors import NodefitError
from .._execute import succeed
from .earlier import Earlier
from .steps import Switch
from .summary import summary

_REPORTED: tuple[str, ...] = ("autoscaler", "inherited", "left_out", "evictions")


class Forward:
    def __init__(self, switch: Switch) -> None:
        self._switch, self._earlier = switch, Earlier(switch)
        self._kept = self._earlier.carry_over()
        self._found = found = switch.step("examine")
        self._schedule = schedule = switch.schedule(scale=switch.scale | {"inherited": found["inherited"]})
        # What an earlier run has stored stays, since that schedule may still be there.
        record = found["record"]
        self._record = record | {
            "is_in_cluster": schedule.options.is_in_cluster,
            "schedule": switch.place(record) | {"schedule_name": schedule.name},
            "iam": switch.iam(record) if schedule.makes_iam else record["iam"],
            "shadow": self._earlier.shadow or record["shadow"],
        }
        self._has_worked = False

    def run(self, check_mode: bool) -> dict[str, Any]:
        switch, found, record = self._switch, self._found, self._record
        result = {key: found[key] for key in _REPORTED if key in found} | {
            "summary": summary(found, switch.scale, self._kept)
        }
        done = f"nodefit {'would take' if check_mode else 'has taken'} the place of the {found['autoscaler']}."
        if check_mode or (record["is_done"] and not found["replicas"]):
            switch.note(self._schedule.apply(is_switch=True))
            self._stop_autoscaler()
            self._finish()
            return result | {"msg": done}
        self._schedule.apply(is_switch=True, is_rehearsal=True)  # so that bad input changes nothing
        switch.step("remember", record=record | {"is_done": False})
        try:
            trial = self._hand_over()
        except NodefitError as error:
            trial = {"trial": error.result["lines"]} if "lines" in error.result else {}
            raise NodefitError(f"{error} {self._undo()}", **result | trial) from error
        return result | trial | {"msg": done}

    def _hand_over(self) -> dict[str, Any]:
        switch = self._switch
        switch.note(self._schedule.apply(is_switch=True))
        if switch.options.wait:
            switch.say("The schedule is installed. Waiting for it to run.")
            switch.step("await_pass", may_be_refused=True)
        self._stop_autoscaler()
        trial = self._try_out() if switch.options.wait else {}
        self._finish()
        return trial

    def _stop_autoscaler(self) -> None:
        if before := self._found["replicas"]:
            headers = dict.fromkeys(("before_header", "after_header"), self._found["autoscaler"])
            self._switch.note({"diff": {"before": f"replicas: {before}\n", "after": "replicas: 0\n", **headers}})
        self._switch.step("stop", record=self._record)

    def _try_out(self) -> dict[str, Any]:
        switch = self._switch
        switch.say(f"The {self._found['autoscaler']} has stopped. Waiting for the first good pass.")
        switch.step("await_pass", may_be_refused=False)
        self._has_worked = True
        switch.say(self._found.get("trial", "The trial adds a node, and removes it again."))
        group = {"trial_group": switch.options.trial_group} if switch.options.trial_group else {}
        trial = switch.note(switch.execute("verify", self._schedule.scale | group))
        # The passes have just used the room that there was, which is no fault of theirs.
        if trial.get("no_room") and not any(each["outcome"] == "failed" for each in trial["steps"]):
            switch.note({"warnings": [f"The trial is left for later. {trial['msg']}"]})
            return {"trial": trial["lines"]}
        return {"trial": succeed(trial)["lines"]}

    def _finish(self) -> None:
        self._switch.step("finish", record=self._record)
        if other := self._earlier.elsewhere:
            self._switch.remove(self._record, other["name"])

    def _undo(self) -> str:
        """Returns how things stand afterwards."""
        switch, record, found = self._switch, self._record, self._found
        if self._earlier.here and not (record["shadow"] or found["replicas"] or self._earlier.is_resumed):
            return "The schedule stays, since it was scaling before. The playbook switch_back removes it."
        try:
            problem = switch.step("start", record=record)["problem"]
            if problem and self._has_worked:
                switch.step("stop", record=record)
                return f"The switch was not undone, and the schedule goes on. {problem}"
            is_overtaken = not switch.step("recall")["record"]
            if record["shadow"] and not is_overtaken:
                switch.note(switch.as_before(record["shadow"]).apply(is_switch=True))
            else:
                switch.note(switch.schedule(state="absent").apply())
            switch.step("forget", record=record, is_undo=True)
        except NodefitError as error:
            return f"The switch could not be undone. {error} Run the playbook nodefit.autoscaler.switch_back."
        undone = "Someone has switched back meanwhile." if is_overtaken else "The switch was undone."
        return f"{undone} {problem or 'Cluster Autoscaler is running again.'}"
