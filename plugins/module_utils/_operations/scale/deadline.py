"""Ends a pass that takes too long. Timeouts on sockets cannot, since a server may send a byte now and then."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..._errors import NodefitError
from ..._units import format_duration


class Overdue(BaseException):
    """Not an `Exception`, so that no library takes it for a failed call and tries again."""


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Fails the block after this long. It needs the main thread, which is where the command and the module run."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def expire(*unused: object) -> None:
        raise Overdue(
            f"The pass did not end within {format_duration(seconds)}, so it stopped. The next pass goes on from there. "
            "Find out why the API server or AWS answers so slowly, or raise max_pass_time."
        )

    earlier = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    except Overdue as error:
        raise NodefitError(str(error)) from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
