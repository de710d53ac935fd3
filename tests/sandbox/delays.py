"""How long things take in the sandbox, and the clock that makes them happen."""

import math
import threading
import time
import traceback
from dataclasses import dataclass

TICK = 0.02


@dataclass(frozen=True)
class Delays:
    """In seconds. What takes `math.inf` never happens, and nothing waits for it."""

    read_lag: float = 0.5  # from a change in AWS until reads show it
    pending: float = 0.2  # from a launch until the instance is InService
    register: float = 0.2  # from then until its Node registers
    unreachable: float = 0.25  # from a termination until the Node is marked unreachable
    linger: float = 0.5  # from a termination until the Node is deleted
    rebalance: float = 1  # from an imbalance of zones until AZRebalance launches


NO_DELAYS = Delays(read_lag=0, pending=0, register=0, unreachable=0, linger=0, rebalance=math.inf)


def remaining(since, delay):
    """The seconds left of a delay. What a test does itself has no `since`, and takes no time."""
    return 0 if since is None else max(0, since + delay - time.monotonic())


class Clock:
    """Once woken, calls `advance()` until that says that nothing more is under way."""

    def __init__(self, advance):
        self._advance, self._woken, self._closed = advance, threading.Event(), False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def wake(self):
        self._woken.set()

    def close(self):
        self._closed = True
        self.wake()
        self._thread.join()

    def _run(self):
        while not self._closed and self._woken.wait():
            time.sleep(TICK)
            self._woken.clear()
            try:
                if self._advance():
                    self.wake()
            except Exception:
                traceback.print_exc()
