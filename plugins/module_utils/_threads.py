"""Runs calls side by side. Unlike an executor's threads, these cannot keep a process alive past its deadline."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")

# botocore keeps ten connections to a host.
_THREADS = 10


def in_background(call: Callable[..., V], *arguments: Any) -> Future[V]:
    future: Future[V] = Future()

    def run() -> None:
        try:
            future.set_result(call(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def concurrently(call: Callable[[K], V], keys: Iterable[K], threads: int = _THREADS) -> list[V]:
    """The results in order. A failure or a signal cancels the calls that have not begun, and is raised."""
    queue, results = deque(enumerate(keys)), {}

    def work() -> None:
        try:
            while job := _take(queue):
                results[job[0]] = call(job[1])
        finally:
            queue.clear()

    workers = [in_background(work) for __ in range(min(threads, len(queue)))]
    try:
        failures = [worker.exception() for worker in workers]
    finally:
        queue.clear()
    for failure in filter(None, failures):
        raise failure
    return [results[number] for number in range(len(results))]


def _take(queue: deque[tuple[int, K]]) -> tuple[int, K] | None:
    try:
        return queue.popleft()
    except IndexError:
        return None
