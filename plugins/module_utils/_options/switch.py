"""Options of switching from Cluster Autoscaler to a schedule, and back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from .schedule import ScheduleOptions
from .spec import Seconds, option
from .verify import TrialOptions


@dataclass(frozen=True)
class Handover(TrialOptions):
    wait: bool = option("Wait until the new autoscaler works. A switch to nodefit then runs the trial.", default=True)
    wait_timeout: Seconds = option("How long to wait for it, besides two of the schedule's intervals.", default="5m")
    ignore_gitops: bool = option("Switch although a GitOps controller manages Cluster Autoscaler.", default=False)


@dataclass(frozen=True)
class SwitchOptions(Handover, ScheduleOptions):
    state: Literal["present", "absent"] = option("`absent` switches back to Cluster Autoscaler.", default="present")
