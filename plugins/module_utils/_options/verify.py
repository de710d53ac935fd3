"""Options of the trial."""

from __future__ import annotations

from dataclasses import dataclass

from .scale import ScaleOptions
from .spec import option


@dataclass(frozen=True)
class TrialOptions:
    trial_group: str | None = option("The group that the trial adds a node to. Unset, it is the cheapest with room.")


@dataclass(frozen=True)
class VerifyOptions(TrialOptions, ScaleOptions):
    pass
