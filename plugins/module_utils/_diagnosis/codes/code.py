"""What a finding's code stands for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Severity = Literal["critical", "warning", "info"]

# Gravest first.
SEVERITIES: tuple[Severity, ...] = ("critical", "warning", "info")


@dataclass(frozen=True)
class Code:
    """A kind of finding. `cause` and `fix` serve the troubleshooting page, and findings with no more exact words."""

    severity: Severity
    cause: str
    fix: str
    # Codes of the findings that this one explains, which are then folded under it.
    leads_to: tuple[str, ...] = ()


def causes(check: str, *likeliest_first: str) -> str:
    """The fix for a symptom that has several causes. `check` says how to tell them apart."""
    numbered = (f"{number}. {cause}" for number, cause in enumerate(likeliest_first, 1))
    return "\n".join((f"{check} The usual causes, the likeliest first:", *numbered))
