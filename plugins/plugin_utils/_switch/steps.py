"""Runs the modules for a switch, and sums up what they change."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from ...module_utils._errors import NodefitError
from ...module_utils._options.loading import load
from ...module_utils._options.scale import ScaleOptions
from ...module_utils._options.spec import options_of
from ...module_utils._options.switch import Handover, SwitchOptions
from .._execute import Execute, succeed
from .._schedule import Schedule, read_arguments

# What it takes to find a schedule again, and its IAM role.
_LOCATION = ("schedule_name", "user", "config_dir", "cron_dir", "systemd_dir", "service_account", "identity")
_IAM = ("cluster_name", "region", "namespace", "identity", "role_name", "service_account")


class Switch:
    def __init__(
        self, arguments: Mapping[str, Any], execute: Execute, collections: str | None, say: Callable[[str], None]
    ) -> None:
        self.execute, self._collections, self.say, self._role = execute, collections, say, arguments.get("_role", {})
        self.given, self.options, self.scale = read_arguments(SwitchOptions, arguments)
        self.scale.pop("shadow", None)  # the shadow's variables may still be set
        load(ScaleOptions, self.scale)
        self._sums: dict[str, list[Any]] = {"changes": [], "warnings": [], "diff": []}

    def report(self, direction: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        try:
            result = direction()
        except NodefitError as error:
            result = error.as_result()
        warnings = list(dict.fromkeys(self._sums["warnings"]))
        return result | self._sums | {"changed": bool(self._sums["changes"]), "warnings": warnings}

    def step(self, step: str, **arguments: Any) -> dict[str, Any]:
        own = {name: self.given[name] for name in self.given.keys() & {*options_of(Handover), "interval"}}
        payload = json.dumps({"step": step, "scale": self.scale, "arguments": arguments})
        return self.note(succeed(self.execute("switch", own | {"payload": payload})))

    def note(self, result: dict[str, Any]) -> dict[str, Any]:
        for key, total in self._sums.items():
            found = result.get(key) or []
            total += found if isinstance(found, list) else [found]
        return result

    def schedule(self, **changes: Any) -> Schedule:
        own = {name: self.given[name] for name in self.given.keys() - options_of(Handover).keys()}
        return Schedule(own | {"scale": self.scale, "_role": self._role} | changes, self.execute, self._collections)

    def location(self, schedule: Schedule, record: dict[str, Any]) -> dict[str, Any]:
        """For the record. What an earlier run has stored stays, since that schedule may still be there."""
        where = {name: self.given[name] for name in _LOCATION if name in self.given} | {"schedule_name": schedule.name}
        iam = {name: value for name, value in (self._role.get("iam") or {}).items() if name in _IAM}
        name = {"cluster_name": record["inherited"]["cluster_name"]} if "cluster_name" in record["inherited"] else {}
        return {
            "is_in_cluster": schedule.options.is_in_cluster,
            "schedule": record["schedule"] | where,
            "iam": name | iam if schedule.makes_iam else record["iam"],
        }

    def removal(self, record: dict[str, Any], *, in_cluster: bool) -> Schedule:
        """Removes the schedule in the cluster, or that on this machine, of either method."""
        has_own_role = record["is_in_cluster"] and record["iam"] is None
        iam = {} if has_own_role else (self._role.get("iam") or {}) | (record["iam"] or {})
        arguments = {"state": "absent", "method": "deployment" if in_cluster else "cron", "scale": self.scale}
        arguments["_role"] = {"iam": iam if "cluster_name" in iam else None}
        return Schedule(record["schedule"] | arguments, self.execute, self._collections)

    def is_installed(self, schedule: Schedule, cluster_uid: str) -> bool:
        """Whether it is there, and is this cluster's. Whoever may not read a cluster's has not installed it."""
        with suppress(NodefitError):
            found = schedule.read(identifies=True)
            return bool(found["installed"]) and is_same(found["cluster_uid"], cluster_uid)
        return False


def is_same(one: str, other: str) -> bool:
    """Of two clusters' UIDs. One that could not be read is empty."""
    return not (one and other) or one == other
