"""Every time that scaling goes by and that is no option, in seconds, each with its reason. Tests pass their own."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Timings:
    # History

    # A record takes a second or two in the largest cluster. After this long, the folder is taken to hang.
    recording: float = 10

    # Drains

    # The step limit holds in any span of this length.
    step: float = 60
