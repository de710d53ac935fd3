"""Kubernetes quantities and Go durations, as text and as numbers."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from functools import lru_cache

from ._errors import NodefitError

MIB = 2**20
GIB = 2**30
HOURS_A_MONTH = 730

_SUFFIXES = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate(("n", "u", "m", "", *"kMGTPE"), start=-3)},
    **{f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTPE", start=1)},
}
_QUANTITY = re.compile(rf"\+?((?:\d{{1,30}}\.?\d{{0,30}}|\.\d{{1,30}})(?:[eE][+-]?\d\d?)?)({'|'.join(_SUFFIXES)})")


@lru_cache(maxsize=4096)
def parse_quantity(resource: str, text: str) -> int:
    """Parses a quantity into millicores for cpu, and whole units otherwise. It rounds up, as the scheduler does."""
    match = _QUANTITY.fullmatch(text.strip())
    if not match:
        raise NodefitError(f"{text!r} is not a Kubernetes quantity. Write it like 500m, 2 or 4Gi.")
    return math.ceil(Fraction(match[1]) * _SUFFIXES[match[2]] * (1000 if resource == "cpu" else 1))


def format_quantity(resource: str, amount: int) -> str:
    """The shortest exact text that `parse_quantity` reads back."""
    if resource == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    for suffix in ("Gi", "Mi", "Ki"):
        if amount and amount % _SUFFIXES[suffix] == 0:
            return f"{amount // _SUFFIXES[suffix]}{suffix}"
    return str(amount)


def parse_duration(text: str, *, with_days: bool = False) -> float:
    """Parses a Go duration into seconds. Go has no unit for days."""
    import durationpy

    unit = rf"(?:ns|us|µs|ms|s|m|h{'|d' * with_days})"
    if not re.fullmatch(rf"0|(?:(?:\d{{1,6}}(?:\.\d*)?|\.\d+){unit})+", text):
        raise NodefitError(f"{text!r} is not a duration. Write it with a unit, like 90s, 10m or 1h30m.")
    return float(durationpy.from_str(text).total_seconds())


def format_duration(seconds: float) -> str:
    """Formats seconds like 1h30m or 45s, rounded up."""
    minutes, rest = divmod(max(0, math.ceil(seconds)), 60)
    parts = zip((*divmod(minutes, 60), rest), "hms", strict=True)
    return "".join(f"{amount}{unit}" for amount, unit in parts if amount) or "0s"
