"""Answers a plan's small reads from informers. Each starts when its list is first asked for."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator
from typing import Any

from .._libraries import Raw, msgspec
from .client import Kube, Page, page_decoder
from .informer import Handler, Informer
from .wire import Wire

# These are numerous, and few of them are ever asked for.
_NOT_WATCHED = ("pods", "replicasets", "replicationcontrollers", "jobs")
_OBJECT = re.compile(r"(.+)/namespaces/([^/]+)/([^/]+)/([^/]+)")


class _Identity(Wire):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""


class _Object(Wire):
    metadata: _Identity


class WatchedLists:
    """A `Reader`. While a list cannot be watched, as with the role of an earlier release, it is read live."""

    def __init__(self, kube: Kube, on_change: Handler[bytes]) -> None:
        self._kube, self._on_change = kube, on_change
        self._informers: dict[tuple[str, str], Informer[bytes]] = {}
        self._lock = threading.Lock()

    @property
    def minor(self) -> int:
        return self._kube.minor

    def stop(self) -> None:
        for informer in list(self._informers.values()):
            informer.stop()

    def items(self, path: str, kind: Any = Any, **query: Any) -> Iterator[Any]:
        informer = self._informer(path, query)
        found = informer.items() if informer else None
        if found is None:
            return self._kube.items(path, kind, **query)
        # Decoded anew each time, since callers change what they get.
        return map(msgspec.json.Decoder(kind).decode, found)

    def find(self, path: str, kind: Any = Any) -> Any:
        [(api, namespace, resource, name)] = _OBJECT.findall(path)
        if resource == "configmaps":  # a role has the right to this one alone
            informer = self._informer(path.rpartition("/")[0], {"fieldSelector": f"metadata.name={name}"})
        else:
            informer = self._informer(f"{api}/{resource}", {})
        if not informer or informer.failure():
            return self._kube.find(path, kind)
        found = informer.get(f"{namespace}/{name}")
        return found and msgspec.json.decode(found, type=kind)

    def _informer(self, path: str, query: dict[str, Any]) -> Informer[bytes] | None:
        if path.endswith(_NOT_WATCHED):
            return None
        with self._lock:
            if (key := (path, str(query))) not in self._informers:
                lasts = self._kube.timings.long_watch_lasts
                self._informers[key] = Informer(self._kube, _Source(path, query), self._on_change, lasts)
                self._informers[key].start()
            return self._informers[key]


class _Source:
    """Any kind of object, as its JSON."""

    def __init__(self, path: str, query: dict[str, Any]) -> None:
        self.path, self.query = path, query

    def page(self, content: bytes) -> Page:
        page = page_decoder(Raw)(content)
        return page._replace(items=list(map(bytes, page.items)))

    def item(self, content: bytes) -> tuple[bytes, str]:
        return content, msgspec.json.decode(content, type=_Object).metadata.resource_version

    def key(self, item: bytes) -> str:
        metadata = msgspec.json.decode(item, type=_Object).metadata
        return f"{metadata.namespace}/{metadata.name}"

    def keep_only(self, items: list[bytes]) -> None:
        """Nothing is cached."""
