"""Small phrases that many messages share."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timezone


def abridged(items: Iterable[str], limit: int) -> list[str]:
    """The first items, and then "and 4 more" in place of the rest."""
    listed = list(items)
    return listed[:limit] + [f"and {len(listed) - limit} more"] * (len(listed) > limit)


def some(names: Iterable[str], limit: int = 3) -> str:
    """Like "a, b, c and 4 more"."""
    shown = abridged(dict.fromkeys(names), limit)
    return " ".join([", ".join(shown[:limit]), *shown[limit:]])


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def clock_time(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment % 86400, timezone.utc):%H:%M} UTC"
