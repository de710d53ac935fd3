"""Keeps a copy of a list up to date: it lists once, and then follows a watch."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

from .client import Kube, KubeError, Page

T = TypeVar("T")

# Is given an object before and after a change. None stands for one that does not exist.
Handler = Callable[[T | None, T | None], None]


class Source(Protocol[T]):
    """One kind of object: where its list is, and how to decode it."""

    path: str
    # Arguments of `Kube.paged` and `Kube.watch`.
    query: dict[str, Any]

    def page(self, content: bytes) -> Page: ...

    def item(self, content: bytes) -> tuple[T, str]:
        """The object of a watch event, and its resource version."""

    def key(self, item: T) -> str: ...

    def keep_only(self, items: list[T]) -> None:
        """Drops what was cached for decoding any other objects."""


class Informer(Generic[T]):
    def __init__(self, kube: Kube, source: Source[T], on_change: Handler[T], watch_lasts: int = 0) -> None:
        self._kube, self._source, self._on_change = kube, source, on_change
        self._watch_lasts = watch_lasts or kube.timings.watch_lasts
        self._items: dict[str, T] = {}
        # Empty while the list has to be read again.
        self._version = ""
        self._failure: Exception | None = None
        self._tried, self._stopped = threading.Event(), threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def failure(self) -> Exception | None:
        """Why the copy may be out of date, if it may be. It waits for the first list."""
        self._tried.wait()
        return self._failure

    def items(self) -> list[T] | None:
        """None while the copy may be out of date."""
        return None if self.failure() else list(self._items.values())

    def get(self, key: str) -> T | None:
        return self._items.get(key)

    def _run(self) -> None:
        timings = self._kube.timings
        pause = timings.first_watch_pause
        while not self._stopped.is_set():
            started = time.monotonic()
            try:
                self._follow()
                pause = timings.first_watch_pause
            except Exception as error:  # whatever it is, passes then read for themselves and report their own failures
                self._failure, pause = error, min(2 * pause, timings.longest_watch_pause)
                self._tried.set()
                if isinstance(error, KubeError) and error.status == 403:
                    return
                if not isinstance(error, KubeError) or error.status == 410:
                    self._version = ""
            self._stopped.wait(started + pause - time.monotonic())

    def _follow(self) -> None:
        """Follows one watch to its end."""
        source = self._source
        if not self._version:
            self._list()
        events = self._kube.watch(source.path, self._version, self._watch_lasts, **source.query)
        self._failure = None
        self._tried.set()
        for kind, content in events:
            if self._stopped.is_set():
                return
            item, version = source.item(content)
            if kind != "BOOKMARK":
                self._set(source.key(item), None if kind == "DELETED" else item)
            self._version = version
        source.keep_only(list(self._items.values()))

    def _list(self) -> None:
        source, pages = self._source, []

        def decode(content: bytes) -> Page:
            pages.append(page := source.page(content))
            return page

        listed = {
            source.key(item): item for item in self._kube.paged(source.path, decode, from_cache=True, **source.query)
        }
        if self._tried.is_set():
            for key in self._items | listed:
                self._set(key, listed.get(key))
        self._items, self._version = listed, pages[-1].version

    def _set(self, key: str, item: T | None) -> None:
        earlier = self._items.get(key)
        if item is None:
            self._items.pop(key, None)
        else:
            self._items[key] = item
        self._on_change(earlier, item)
