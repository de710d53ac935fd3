"""Times the steps of a trial, and keeps what became of each."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from ..._errors import ApiError, NodefitError
from ..._units import format_duration

T = TypeVar("T")
_POLL = 1


class Skipped(NodefitError):
    """The step cannot be tried here, which says nothing against the passes."""


class Steps:
    def __init__(self, say: Callable[[str], None]) -> None:
        self.say, self.done = say, list[dict[str, Any]]()

    @contextmanager
    def step(self, name: str, *, is_needed: bool = True) -> Iterator[None]:
        """A step that does not hold raises only if the steps after it need this one."""
        started, outcome, detail = time.monotonic(), "held", ""
        try:
            yield
        except NodefitError as error:
            outcome, detail = "skipped" if isinstance(error, Skipped) else "failed", str(error)
        self.done.append(
            {"name": name, "outcome": outcome, "seconds": round(time.monotonic() - started, 1), "detail": detail}
        )
        self.say(line(self.done[-1]))
        if outcome != "held" and is_needed:
            raise (Skipped if outcome == "skipped" else NodefitError)(detail)


def line(step: dict[str, Any]) -> str:
    return "{outcome:<7} {seconds:>6.1f} s  {name}. {detail}".format_map(step).rstrip()


def until(look: Callable[[], T | None], seconds: float, failure: str) -> T:
    """Returns the first thing that `look` finds. `failure` has a place for the time."""
    start = time.monotonic()
    while True:
        waited = time.monotonic() - start
        try:
            if found := look():
                return found
        except ApiError as error:  # passes outlast throttling too
            if error.is_final or waited >= seconds:
                raise
        if waited >= seconds:
            raise NodefitError(failure.format(format_duration(seconds)))
        time.sleep(min(_POLL, 0.1 + waited / 5))
