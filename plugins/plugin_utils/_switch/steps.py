"""Runs the modules for a switch, and sums up what they change."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from ...module_utils._errors import NodefitError
from ...module_utils._operations.schedule.installed import STORED
from ...module_utils._options.loading import load
from ...module_utils._options.scale import MAY_BE_SECRET, ScaleOptions
from ...module_utils._options.spec import options_of
from ...module_utils._options.switch import Handover, SwitchOptions
from .._execute import Execute, succeed
from .._schedule import Schedule, name_of, read_arguments

# What it takes to find a schedule again, and its IAM role.
_PLACE = ("user", "config_dir", "cron_dir", "systemd_dir", "service_account", "identity")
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

    def as_before(self, shadow: dict[str, Any]) -> Schedule:
        """No record holds what may be secret, so that is as the switch was given it."""
        secrets = {name: self.scale[name] for name in self.scale.keys() & MAY_BE_SECRET}
        return self.schedule(**dict.fromkeys(STORED) | shadow | {"scale": secrets | shadow["scale"]})

    def place(self, record: dict[str, Any] | None) -> dict[str, Any]:
        """The options that say where the schedule is."""
        name = name_of(self.options, self.scale)
        given = {key: self.given[key] for key in _PLACE if key in self.given}
        return {"schedule_name": name} | (record["schedule"] if record else {}) | given

    def iam(self, record: dict[str, Any]) -> dict[str, Any]:
        """What it takes to find the schedule's IAM role again."""
        name = {"cluster_name": record["cluster_name"]} if record["cluster_name"] else {}
        return name | {key: value for key, value in (self._role.get("iam") or {}).items() if key in _IAM}

    def find(self, place: dict[str, Any], cluster_uid: str, *, in_cluster: bool) -> list[dict[str, Any]]:
        return self._absent(place, None, in_cluster).find(cluster_uid)

    def look_for(self, place: dict[str, Any], cluster_uid: str, *, in_cluster: bool) -> list[dict[str, Any]]:
        """Whoever may not read a schedule has not installed it."""
        with suppress(NodefitError):
            return self.find(place, cluster_uid, in_cluster=in_cluster)
        return []

    def remove(self, record: dict[str, Any], name: str | None) -> None:
        """Removes the schedule of that name on this machine, of either method. With None, that in the cluster."""
        has_own_role = record["is_in_cluster"] and record["iam"] is None
        iam = {} if has_own_role else (self._role.get("iam") or {}) | (record["iam"] or {})
        place = record["schedule"] | ({"schedule_name": name} if name else {})
        self.note(self._absent(place, iam if "cluster_name" in iam else None, name is None).apply())

    def _absent(self, place: dict[str, Any], iam: dict[str, Any] | None, in_cluster: bool) -> Schedule:
        arguments = {"state": "absent", "method": "deployment" if in_cluster else "cron", "scale": self.scale}
        return Schedule(place | arguments | {"_role": {"iam": iam}}, self.execute, self._collections)
