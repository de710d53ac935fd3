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


def removed(evictions: dict[Pod, str]) -> Verdict:
    return Verdict("unneeded", "its pods fit elsewhere" if evictions else "it is empty", action="remove")


@dataclass(eq=False)
class Drain:
    node: str
    member: Member
    instance: Instance
    # The pods to evict, in order, each with the node that it is expected on; empty if it needs none.
    evictions: dict[Pod, str] = field(default_factory=dict)
