"""The controller's half of the module switch: the order of the steps, and the way back if one fails.

In both directions the new autoscaler is put in place before the old one is stopped. Passes refuse to act beside a live
Cluster Autoscaler. So wherever a switch is killed, one of the two is there, and a second run goes on from that point.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from ..module_utils._errors import NodefitError
from ..module_utils._options.connection import KubeConnection
from ..module_utils._options.loading import canonical, load
from ..module_utils._options.scale import ScaleOptions
from ..module_utils._options.spec import options_of
from ..module_utils._options.switch import Handover, SwitchOptions
from ..module_utils._text import counted
from ._execute import Execute, succeed
from ._schedule import Schedule

# What it takes to find a schedule again, and its IAM role.
_LOCATION = ("method", "schedule_name", "user", "config_dir", "cron_dir", "systemd_dir", "service_account", "identity")
_IAM = ("cluster_name", "region", "namespace", "identity", "role_name", "service_account")


class Switch:
    def __init__(
        self, arguments: Mapping[str, Any], execute: Execute, collections: str | None, say: Callable[[str], None]
    ) -> None:
        self._execute, self._collections, self._say, self._role = execute, collections, say, arguments.get("_role", {})
        self._given = given = canonical(SwitchOptions, {name: arguments[name] for name in arguments.keys() - {"_role"}})
        if "payload" in given:
            raise NodefitError("The option payload is internal. Remove it.")
        self._options = load(SwitchOptions, given)
        self._scale = {name: given[name] for name in given.keys() & options_of(KubeConnection).keys()}
        self._scale |= canonical(ScaleOptions, self._options.scale)
        self._scale.pop("shadow", None)  # the shadow's variables may still be set
        load(ScaleOptions, self._scale)
        self._changes: list[str] = []
        self._warnings: list[str] = []
        self._diff: list[Any] = []

    def run(self, check_mode: bool) -> dict[str, Any]:
        try:
            result = self._forward(check_mode) if self._options.state == "present" else self._back()
        except NodefitError as error:
            result = error.as_result()
        sums = {"changes": self._changes, "warnings": list(dict.fromkeys(self._warnings)), "diff": self._diff}
        return result | sums | {"changed": bool(self._changes)}

    def _forward(self, check_mode: bool) -> dict[str, Any]:
        found, present = self._step("examine"), self._schedule()
        kept = _history(present)
        schedule = self._schedule(kept | {"scale": {**kept["scale"], **self._scale, "inherited": found["inherited"]}})
        result: dict[str, Any] = {
            key: found[key] for key in ("autoscaler", "inherited", "left_out", "evictions") if key in found
        }
        result["summary"] = _summary(found, self._scale)
        record = found["record"] | self._location(schedule)
        record["was_shadow"] = record["was_shadow"] or bool(present.installed.get("shadow"))
        if record["is_done"] and not found["replicas"]:
            self._note(schedule.apply(is_switch=True))
            self._step("remember", record=record)
            return result | {"msg": f"nodefit has taken the place of the {found['autoscaler']}."}
        self._diff.append(_replicas_diff(found))
        if check_mode:
            self._note(schedule.apply(is_switch=True))
            self._step("stop", record=record)
            return result | {"msg": f"nodefit would take the place of the {found['autoscaler']}."}
        schedule.apply(is_switch=True, is_rehearsal=True)  # so that bad input changes nothing
        self._step("remember", record=record | {"is_done": False})
        try:
            result |= self._hand_over(schedule, record, found)
        except NodefitError as error:
            raise NodefitError(f"{error} {self._undo(record, kept)}", **result | _trial_of(error.result)) from error
        return result | {"msg": f"nodefit has taken the place of the {found['autoscaler']}."}

    def _hand_over(self, schedule: Schedule, record: dict[str, Any], found: dict[str, Any]) -> dict[str, Any]:
        self._note(schedule.apply(is_switch=True))
        self._step("stop", record=record)
        trial: dict[str, Any] = {}
        if self._options.wait:
            self._say(f"The {found['autoscaler']} has stopped. Waiting for the first scheduled pass.")
            self._step("await_pass")
            self._say(found["trial"])
            arguments = schedule.scale | {"trial_group": self._options.trial_group}
            trial = self._execute("verify", {name: value for name, value in arguments.items() if value is not None})
            self._warnings += trial.get("warnings", ())
            succeed(trial)
        self._step("finish", record=record)
        return _trial_of(trial)

    def _undo(self, record: dict[str, Any], kept: dict[str, Any]) -> str:
        """Returns how things stand afterwards."""
        try:
            problem = self._step("start", record=record)["problem"]
            shadow = kept | {"scale": {**kept["scale"], **self._scale, "shadow": True}}
            self._note(self._schedule(shadow if record["was_shadow"] else {"state": "absent"}).apply())
            self._step("forget", is_undo=True)
        except NodefitError as error:
            return f"The switch could not be undone. {error} Run the playbook nodefit.autoscaler.switch_back."
        return f"The switch was undone. {problem or 'Cluster Autoscaler is running again.'}"

    def _back(self) -> dict[str, Any]:
        recalled = self._step("recall")
        if not (record := recalled["record"]):
            return {"msg": "No switch is recorded in this cluster, so there is nothing to undo."}
        if problem := self._step("start", record=record)["problem"]:
            self._step("stop", record=record)
            raise NodefitError(
                f"{problem} It was stopped again, and the schedule goes on. To go back all the same, set wait to false."
            )
        iam = None if record["iam"] is None else (self._role.get("iam") or {}) | record["iam"]
        where = record["schedule"] | {"state": "absent", "scale": self._scale, "_role": {"iam": iam}}
        schedule = Schedule(where, self._execute, self._collections)
        if not (self._note(schedule.apply())["changes"] or schedule.options.is_in_cluster or recalled["is_here"]):
            raise NodefitError(
                f"Cluster Autoscaler is running again, but the schedule is on {record['host']}. Run this there too. "
                "If that machine has gone, delete the ConfigMaps and the Leases whose names begin with nodefit."
            )
        self._step("forget", is_undo=False)
        return {"msg": "Cluster Autoscaler has taken the place of nodefit."}

    def _schedule(self, changes: Mapping[str, Any] | None = None) -> Schedule:
        own = {name: self._given[name] for name in self._given.keys() - options_of(Handover).keys()}
        arguments = own | {"scale": self._scale, "_role": self._role} | dict(changes or {})
        return Schedule(arguments, self._execute, self._collections)

    def _location(self, schedule: Schedule) -> dict[str, Any]:
        where = {name: self._given[name] for name in _LOCATION if name in self._given} | {
            "schedule_name": schedule.name
        }
        iam = {name: value for name, value in (self._role.get("iam") or {}).items() if name in _IAM}
        return {"schedule": where, "iam": iam if schedule.makes_iam else None}

    def _step(self, step: str, **arguments: Any) -> dict[str, Any]:
        own = {name: self._given[name] for name in self._given.keys() & {*options_of(Handover), "interval"}}
        payload = json.dumps({"step": step, "scale": self._scale, "arguments": arguments})
        return self._note(succeed(self._execute("switch", own | {"payload": payload})))

    def _note(self, result: dict[str, Any]) -> dict[str, Any]:
        self._changes += result.get("changes", ())
        self._warnings += result.get("warnings", ())
        diff = result.get("diff") or []
        self._diff += diff if isinstance(diff, list) else [diff]
        return result


def _history(present: Schedule) -> dict[str, Any]:
    """The options with which the installed schedule's history carries on."""
    installed = present.installed
    if present.options.is_in_cluster:
        return {"scale": {}, "history_claim": present.options.history_claim or installed.get("history_claim")}
    return {"scale": {"history_dir": installed["history_dir"]} if "history_dir" in installed else {}}


def _summary(found: dict[str, Any], scale: dict[str, Any]) -> list[str]:
    lines = [
        f"{name} is {json.dumps(value)}, from Cluster Autoscaler."
        if name not in scale or name == "group_options"
        else f"{name} is as you have set it, and not Cluster Autoscaler's {json.dumps(value)}."
        for name, value in found["inherited"].items()
    ]
    lines += found["left_out"]
    for each in found.get("evictions", ()):
        traits = " and ".join(trait for trait in ("stateful", "single") if each[trait])
        pods = f"{counted(each['count'], 'pod')} of {each['workload']}{f' ({traits})' * bool(traits)}"
        lines.append(f"The first hour would evict {pods}: {', '.join(each['pods'])}.")
    return (
        lines
        + ["The first hour would evict no pod."] * (found.get("evictions") == [])
        + [*filter(None, [found.get("trial")])]
    )


def _replicas_diff(found: dict[str, Any]) -> dict[str, str]:
    before, after = (f"replicas: {replicas}\n" for replicas in (found["replicas"], 0))
    return {"before": before, "after": after, "before_header": found["autoscaler"], "after_header": found["autoscaler"]}


def _trial_of(result: dict[str, Any]) -> dict[str, Any]:
    return {"trial": result["lines"]} if "lines" in result else {}
