"""Waits for something that can only be asked about again and again."""

from __future__ import annotations

import time
from collections.abc import Callable


def wait_until(holds: Callable[[], object], seconds: float, pause: float = 0.3) -> bool:
    """Returns whether it came to hold in that time. It asks at least once."""
    end = time.monotonic() + seconds
    while not holds():
        if time.monotonic() >= end:
            return False
        time.sleep(pause)
    return True
