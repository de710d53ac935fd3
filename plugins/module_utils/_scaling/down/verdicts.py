"""What becomes of a node, and why."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from ..fleet.fleet import Member
from ..model.groups import Instance
from ..model.pods import Pod


@dataclass(frozen=True)
class Verdict:
    code: str
    reason: str
    remedy: str = ""
    action: Literal["keep", "drain", "remove", "reopen"] = "keep"


LEAVING = Verdict("leaving", "its instance is leaving service", "Wait for its end.")
NEVER_READY = Verdict("never_ready", "it never became ready", action="remove")
# The codes that only forbid making a group smaller. A failed instance may still be replaced.
SIZE_RULES = ("minimum_size", "zone_balance")
UNFINISHED = "unfinished_job"


def removed(evictions: dict[Pod, str]) -> Verdict:
    return Verdict("unneeded", "its pods fit elsewhere" if evictions else "it is empty", action="remove")


@dataclass(eq=False)
class Drain:
    node: str
    member: Member
    instance: Instance
    # The pods to evict, in order, each with the node that it is expected on; empty if it needs none.
    evictions: dict[Pod, str] = field(default_factory=dict)
    # What is said of it once it has gone.
    outcome: Verdict = NEVER_READY
    # It goes even if its pods find no room, so their replacements are not waited for.
    is_forced: bool = False
    # The group keeps its size, and AWS launches another instance.
    is_replaced: bool = False
