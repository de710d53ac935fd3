"""Runs calls in parallel on daemon threads. Unlike an executor's, they cannot keep a process past its deadline."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")

# botocore keeps ten connections to a host.
_THREADS = 10


def in_background(call: Callable[..., V], *arguments: Any) -> Future[V]:
    future: Future[V] = Future()
    threading.Thread(target=_resolve, args=(future, call, *arguments), daemon=True).start()
    return future


def concurrently(call: Callable[[K], V], keys: Iterable[K], threads: int = _THREADS) -> list[V]:
    """Calls `call` for each key, and returns the results in order.

    A failure or a signal cancels the calls that have not begun. If several fail, the first key's error is raised.
    """
    jobs: list[tuple[Future[V], K]] = [(Future(), key) for key in keys]
    queue = deque(jobs)

    def work() -> None:
        with suppress(IndexError):  # the queue is empty
            while True:
                future, key = queue.popleft()
                _resolve(future, call, key)
                if future.exception():
                    queue.clear()

    try:
        wait([in_background(work) for __ in jobs[:threads]])
    finally:
        queue.clear()
    return [future.result() for future, __ in jobs]


def _resolve(future: Future[V], call: Callable[..., V], *arguments: Any) -> None:
    try:
        future.set_result(call(*arguments))
    except BaseException as error:
        future.set_exception(error)
