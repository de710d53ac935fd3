"""Finds the schedule that a cluster has before a switch, such as a shadow, and carries its options over."""

from __future__ import annotations

from typing import Any

from ...module_utils._errors import NodefitError
from .._schedule import name_of
from .steps import Switch

# They say how the schedule runs, and are worked out anew.
_NOT_KEPT = {"shadow", "watch", "expected_interval"}
# They mean nothing in a pod if they were a machine's, or the other way round.
_OF_THE_PLACE = {"history_dir", "metrics_file", "profile"}
# A shadow's may only read.
_IDENTITY = {"role_arn", "credentials_secret"}


class Earlier:
    """`here` is the schedule that the new one overwrites. A shadow `elsewhere` is removed once the new one works."""

    def __init__(self, switch: Switch) -> None:
        self._switch, known = switch, switch.step("recall")
        record, uid, in_cluster = known["record"], known["cluster_uid"], switch.options.is_in_cluster
        self.is_resumed, place = bool(record), switch.place(record)
        here = next(iter(switch.find(place, uid, in_cluster=in_cluster)), None)
        # A real one that no switch has made has groups of its own.
        others = (
            each for each in switch.look_for(place, uid, in_cluster=not in_cluster) if each["is_shadow"] or record
        )
        other = next(others, None)
        if other and not here and "method" not in switch.given:
            here, other = other, None
        if other and not (here or other["is_shadow"]):
            raise NodefitError(
                f"This cluster has a schedule with the method {other['settings']['method']} already. "
                "Nothing was changed. Leave the method out. To move it, remove it and run the playbook schedule."
            )
        self.here, self.elsewhere = here, other if other and other["is_shadow"] else None
        if record and not (known["is_here"] or record["is_in_cluster"]):
            self._warn(f"An earlier switch has put a schedule on {record['host']}. Remove it there.")
        switch.given = place | {"schedule_name": name_of(switch.options, switch.scale)} | switch.given

    def carry_over(self) -> list[str]:
        """What a shadow was tried with holds for the real passes too. Returns the options that were not given again."""
        switch, here = self._switch, self.here
        if not (earlier := here or self.elsewhere):
            return []
        if here and (missing := [name for name in here["withheld"] if name not in switch.given]):
            raise NodefitError(
                f"This cluster's schedule has {' and '.join(missing)}, which a switch cannot read. "
                "Nothing was changed. Give the same again, or {} to do without."
            )
        if here and not here["has_all_settings"]:
            self._warn("An earlier release has installed the schedule. Give its settings again, such as interval.")
        if here and here["name"] not in (None, switch.given["schedule_name"]):
            switch.given["schedule_name"] = name = here["name"]
            self._warn(f"This cluster's schedule keeps its name. Set schedule_name to {name} to install it again.")
        had = earlier["options"] | (earlier["settings"] if here else {})
        if here:
            lost = had.keys() & _IDENTITY if here["is_shadow"] else set()
        else:
            lost = (had.keys() & _OF_THE_PLACE).union(["heartbeat_url"] * earlier["has_heartbeat"])
        for name in sorted(lost - switch.scale.keys() - switch.given.keys()):
            self._warn(f"The shadow's {name} cannot be carried over. Give it again if you need it.")
        left = {*_NOT_KEPT, *lost, *switch.scale, *switch.given, *["profile"] * ("access_key" in switch.scale)}
        if switch.given.get("method") in ("cron", "cronjob"):  # these serve nothing
            left.add("listen")
        kept = sorted(had.keys() - left)
        for name in kept:
            (switch.scale if name in earlier["options"] else switch.given)[name] = had[name]
        # A new install works these out by itself.
        return [name for name in kept if name not in ("inherited", "region") and had[name] != "cron"]

    @property
    def shadow(self) -> dict[str, Any] | None:
        """The options of scale_schedule that bring back the shadow which is overwritten."""
        here = self.here
        return here["settings"] | {"scale": here["options"]} if here and here["is_shadow"] else None

    def _warn(self, warning: str) -> None:
        self._switch.note({"warnings": [warning]})
