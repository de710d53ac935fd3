"""Takes the passes' lock for other work."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

from ..._options.timings import Timings
from ..._ports import StateStore


@contextmanager
def between_passes(store: StateStore, patience: float) -> Iterator[str]:
    """Yields with the lock held. If that is not to be had in time, it yields the holder's name."""
    end = time.monotonic() + patience
    try:
        while (holder := store.lock()) and time.monotonic() < end:
            time.sleep(Timings.lock_retry)
        yield holder
    finally:
        store.unlock(None)
