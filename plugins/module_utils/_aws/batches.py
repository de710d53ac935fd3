"""Keeps calls within AWS's batch limits, and runs many at once."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from .._threads import concurrently
from .client import AwsError

K = TypeVar("K")
V = TypeVar("V")


def batches(items: Iterable[K], size: int) -> list[tuple[K, ...]]:
    listed = tuple(items)
    return [listed[start : start + size] for start in range(0, len(listed), size)]


def each_answer(call: Callable[[K], V], keys: Iterable[K]) -> dict[K, V | AwsError]:
    """Calls AWS for each key, and returns each answer or error. Once AWS is unreachable, it tries no more keys."""
    unreachable: list[AwsError] = []

    def attempt(key: K) -> V | AwsError:
        try:
            return unreachable[0] if unreachable else call(key)
        except AwsError as error:
            if not error.code:
                unreachable.append(error)
            return error

    unique = list(dict.fromkeys(keys))
    return dict(zip(unique, concurrently(attempt, unique), strict=True))


def answer(found: V | AwsError) -> V:
    if isinstance(found, AwsError):
        raise found
    return found
