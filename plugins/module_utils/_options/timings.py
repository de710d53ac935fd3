"""Every time that scaling goes by and that is no option, in seconds, each with its reason. Tests pass their own."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Timings:
    # Nominations

    # A scheduler clears about 50 nominations a second. After a pause this long, it has tried all the waiting pods.
    scheduler_rest: float = 0.3
    # The nodes of one purchase register and open seconds apart. After this long without a change, none is expected.
    nodes_settle: float = 10

    # History

    # A record takes a second or two in the largest cluster. After this long, the folder is taken to hang.
    recording: float = 10

    # Drains

    # The step limit holds in any span of this length.
    step: float = 60
