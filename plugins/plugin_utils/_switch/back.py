"""From a schedule back to Cluster Autoscaler."""

from __future__ import annotations

from typing import Any

from ...module_utils._errors import NodefitError
from .steps import Switch


def switch_back(switch: Switch) -> dict[str, Any]:
    found = switch.step("recall")
    if not (record := found["record"]):
        return {"msg": "No switch is recorded in this cluster, so there is nothing to undo."}
    switch.scale["namespace"] = found["namespace"]
    # The schedule may have been installed again since, with another method or name.
    sides = (switch.look_for(record["schedule"], found["cluster_uid"], in_cluster=each) for each in (False, True))
    installed = [each["name"] for schedules in sides for each in schedules]
    is_elsewhere = not (installed or found["is_here"] or record["is_in_cluster"])

    problem = switch.step("start", record=record)["problem"]
    if problem and (installed or is_elsewhere):
        switch.step("stop", record=record)
        raise NodefitError(
            f"{problem} It was stopped again, and the schedule goes on. To go back all the same, set wait to false."
        )
    if is_elsewhere:
        raise NodefitError(
            f"Cluster Autoscaler is running again, but the schedule is on {record['host']}. Run this there too. "
            "If that machine has gone, delete the ConfigMaps and the Leases whose names begin with nodefit."
        )
    # A removal that was killed may have left rights or the IAM role.
    for name in dict.fromkeys(installed + [None] * record["is_in_cluster"]):
        switch.remove(record, name)
    switch.step("forget", record=record, is_undo=False)
    if problem:
        raise NodefitError(f"{problem} No schedule is installed either, so nothing scales the cluster.")
    return {"msg": "Cluster Autoscaler has taken the place of nodefit."}
