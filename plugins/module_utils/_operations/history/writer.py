"""Writes to a history's folder on a thread of its own, since a lock or a disk may hang for ever."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable
from functools import cache

from ..._errors import NodefitError
from ..._threads import in_background
from ..._units import format_duration

# Each holds on to its pass's snapshot. A watch makes about three passes a second at most.
_MOST_WAITING = 16


class Writer:
    """Makes its writes one at a time, in order. Its thread cannot keep the process alive."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        # Each with the monotonic time at which it came. The first is under way.
        self._waiting: deque[tuple[float, Callable[[], None]]] = deque()
        self._failure = ""

    def add(self, write: Callable[[], None]) -> None:
        with self._changed:
            if len(self._waiting) == _MOST_WAITING:
                self._failure = f"{_MOST_WAITING} earlier passes still wait for its lock or its disk"
                return
            self._waiting.append((time.monotonic(), write))
            if len(self._waiting) == 1:
                in_background(self._work)

    def wait(self, patience: float) -> None:
        """Returns when all is written, or a write is overdue. So a folder that hangs is waited for only once."""
        with self._changed:
            while self._waiting and (left := patience - self._delay()) > 0:
                self._changed.wait(left)

    def problem(self, patience: float) -> str:
        """Why a write has failed since the last call, or else that one is overdue."""
        with self._changed:
            failure, self._failure = self._failure, ""
            is_overdue = bool(self._waiting) and self._delay() >= patience
            return failure or f"its lock or its disk has not answered within {format_duration(patience)}" * is_overdue

    def _delay(self) -> float:
        return time.monotonic() - self._waiting[0][0]

    def _work(self) -> None:
        while True:
            failure = _failure_of(self._waiting[0][1])
            with self._changed:
                self._failure = failure or self._failure
                self._waiting.popleft()
                self._changed.notify_all()
                if not self._waiting:
                    return


@cache
def writer_of(folder: str) -> Writer:
    """It outlives a run, or a process that makes run after run would leave a hung thread behind for each."""
    return Writer()


def _failure_of(write: Callable[[], None]) -> str:
    try:
        write()
    except OSError as error:
        return error.strerror or repr(error)
    except Exception as error:  # even a bug must not strand the later writes
        return str(error).rstrip(".") if isinstance(error, NodefitError) else repr(error)
    return ""
