"""Finds the schedule that a cluster has before a switch, such as a shadow, and carries its options over."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ...module_utils._errors import NodefitError
from ...module_utils._options.schedule import parse_minutes
from .steps import Switch

# They say how the schedule runs, and are worked out anew.
_NOT_KEPT = ("shadow", "watch", "expected_interval", "history_claim", "namespace")
# They mean nothing in a pod if they were a machine's, or the other way round.
_OF_THE_PLACE = ("history_dir", "metrics_file", "profile")


class Earlier:
    """`here` is the schedule that the new one overwrites. A shadow `elsewhere` is removed once the new one works."""

    def __init__(self, switch: Switch) -> None:
        self._switch, known = switch, switch.step("recall")
        record, in_cluster = known["record"], switch.options.is_in_cluster
        self.place, self.is_resumed = switch.place(record), bool(record)
        found = switch.find(self.place, known["cluster_uid"], in_cluster=in_cluster)
        if found.get("is_another_clusters"):
            raise NodefitError(
                f"The schedule {self.place['schedule_name']} on this machine is another cluster's. "
                "Nothing was changed. Give this one its own cluster_name or schedule_name."
            )
        self.here: dict[str, Any] | None = found["schedule"]
        other = switch.look_for(self.place, known["cluster_uid"], in_cluster=not in_cluster)
        self.elsewhere = other if other and other["is_shadow"] else None
        if record and other and not (self.elsewhere or self.here):
            raise NodefitError(
                f"This cluster has a schedule with the method {other['method']} already. Nothing was changed. "
                "Give that method. The playbook schedule installs another."
            )
        if self.here and self.here["name"]:
            self.place["schedule_name"] = self.here["name"]
        if not in_cluster and (name := self.place["schedule_name"]) != switch.schedule().name:
            self._warn(
                f"This cluster's schedule keeps its name. Set schedule_name to {name} when you install it again."
            )
        if record and not (known["is_here"] or record["is_in_cluster"]):
            self._warn(f"An earlier switch has put a schedule on {record['host']}. Remove it there.")

    def carry_over(self) -> None:
        """What a shadow was tried with holds for the real passes too, and so its history carries on."""
        switch = self._switch
        switch.given["schedule_name"] = self.place["schedule_name"]
        if not (earlier := self.here or self.elsewhere):
            return
        options = earlier["options"]
        lost = [name for name in _OF_THE_PLACE if name in options and not self.here]
        if earlier["has_heartbeat"] and not (self.here and self.here["name"]):  # only a machine can keep the secret
            lost.append("heartbeat_url")
        for name in (each for each in lost if each not in switch.scale):
            self._warn(f"The earlier schedule's {name} cannot be carried over. Give it again if you need it.")
        left = {*_NOT_KEPT, *lost, *["profile"] * ("access_key" in switch.scale)}
        switch.given = (_how_it_runs(options) if self.here else {}) | switch.given
        switch.scale = {name: options[name] for name in options.keys() - left} | switch.scale

    @property
    def shadow(self) -> dict[str, Any] | None:
        """The options of scale_schedule that bring back the shadow which is overwritten."""
        if not (self.here and self.here["is_shadow"]):
            return None
        method, options = self.here["method"], self.here["options"]
        scale = {name: options[name] for name in options.keys() - {"history_claim"}}
        # Another method may serve nothing.
        listen = {} if method == self._switch.options.method else {"listen": None}
        return _how_it_runs(options) | listen | {"method": method, "scale": scale}

    def _warn(self, warning: str) -> None:
        self._switch.note({"warnings": [warning]})


def _how_it_runs(installed: dict[str, Any]) -> dict[str, Any]:
    """The options of scale_schedule that show in those of its passes."""
    found = {"history_claim": installed["history_claim"]} if "history_claim" in installed else {}
    with suppress(NodefitError):  # then it is the user's own, and not the schedule's interval
        parse_minutes(interval := str(installed.get("expected_interval")))
        found["interval"] = interval
    return found
