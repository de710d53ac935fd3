"""Options of pausing and resuming."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from .connection import KubeConnection
from .spec import option
from .timetable import PauseSwitch


@dataclass(frozen=True)
class ResumeOptions(KubeConnection):
    cluster_name: str | None = option("Name of the cluster. Nothing is changed if the passes there have another.")
    namespace: str = option("Namespace of the passes' lock and state.", default="kube-system")


@dataclass(frozen=True)
class PauseOptions(PauseSwitch, ResumeOptions):
    pass


@dataclass(frozen=True)
class PauseModuleOptions(PauseOptions):
    state: Literal["present", "absent"] = option("`absent` resumes, and clears the back-offs.", default="present")
