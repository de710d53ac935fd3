"""Every time that scaling goes by and that is no option, in seconds, each with its reason. Tests pass their own."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Timings:
    # Drains

    # The step limit holds in any span of this length.
    step: float = 60
