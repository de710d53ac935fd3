"""A small JSON client for the Kubernetes API."""

from __future__ import annotations

import logging
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import cache, cached_property, partial
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlencode, urlsplit

from .._errors import ApiError, NodefitError
from .._libraries import Raw, Struct, msgspec
from .._options.connection import KubeConnection
from .._options.timings import Timings
from .._threads import in_background
from .credentials import Credentials
from .kubeconfig import Kubeconfig, User, resolve
from .protobuf import MEDIA_TYPE, error_text, list_in_parts, watch_events
from .transport import connection_pool, is_loopback

MERGE_PATCH = "application/merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"
PAGE_SIZE = 2000

_JSON = "application/json, */*"
# A page starts with the token for the next, which begins with '{"v":"meta.k8s.io/' in base64. Asking for that page
# before this one has arrived made lists of 12,000 and 20,000 pods about a tenth faster. A wrong guess wastes a call.
_HEAD, _TOKEN = 2048, re.compile(rb"eyJ2IjoibWV0YS5rOHMuaW8v[\w-]+")

_RETRIES, _BACKOFF = 2, 0.5
_REMEDIES = {
    401: " Check the credentials: they may have expired.",
    403: " Grant that permission, or use other credentials.",
    410: " The list changed too much while it was read; run again.",
}


class Page(NamedTuple):
    items: Iterable[Any]
    # For the next page.
    token: str
    version: str
    # On a page of a long list, the resource version of the item that changed last. A cached list must be as new.
    newest: str = ""


class _WatchEvent(Struct):
    type: str
    object: Raw


PageDecoder = Callable[[bytes], Page]


class KubeError(ApiError):
    """A failed call. `status` is the HTTP status, or 0 if no answer came. `details` is from the server's Status."""

    def __init__(self, message: str, status: int = 0, details: dict[str, Any] | None = None, cause: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.details = details or {}
        self.cause = cause  # in the server's own words
        self.is_answered, self.is_final = bool(status), status in (400, 403, 422)


class Reader(Protocol):
    """Reads objects: a `Kube` does so live, and `WatchedLists` from informers."""

    @property
    def minor(self) -> int: ...

    def find(self, path: str, kind: Any = Any) -> Any: ...

    def items(self, path: str, kind: Any = Any, **query: Any) -> Iterator[Any]: ...


class Kube:
    """A client, safe to share between threads. Keyword arguments of the verbs become the query string."""

    def __init__(self, connection: KubeConnection, timings: Timings | None = None) -> None:
        self._connection, self.timings = connection, timings or Timings()
        self._cluster, user, kubeconfig = resolve(connection)
        # The API server's URL, with no credentials in it.
        self.server = self._cluster.server
        self._use(user, kubeconfig)
        self._pool_for = cache(partial(connection_pool, self._cluster, connection=connection))
        self._authenticated()
        self._compresses = not (self._cluster.disable_compression or is_loopback(urlsplit(self.server).hostname or ""))
        self._clock_offset: float | None = None

    def ca_certificates(self) -> str:
        """The PEM that the connection trusts, or "" if none is configured."""
        return self._cluster.ca_certificates()

    @cached_property
    def version(self) -> str:
        """As the server prints it, like v1.31.2-eks-7f9249a."""
        return str(self.get("/version")["gitVersion"])

    @property
    def minor(self) -> int:
        return int(self.version.split(".")[1])

    def now(self) -> float:
        """The API server's time, to a second, so that a skewed local clock can neither steal a lock nor end a timer."""
        if self._clock_offset is None:
            __ = self.version
        return time.monotonic() + (self._clock_offset or 0)

    def get(self, path: str, kind: Any = Any, **query: Any) -> Any:
        return msgspec.json.decode(self.request("GET", path, query=query), type=kind)

    def find(self, path: str, kind: Any = Any, **query: Any) -> Any:
        """Like `get`, but None if there is no such thing."""
        with tolerating(404):
            return self.get(path, kind, **query)
        return None

    def items(self, path: str, kind: Any = Any, **query: Any) -> Iterator[Any]:
        """Every item of a list, decoded as `kind`."""
        return self.paged(path, page_decoder(kind), **query)

    def paged(
        self, path: str, decode: PageDecoder, accept: str = _JSON, *, from_cache: bool = False, **query: Any
    ) -> Iterator[Any]:
        """Yields a list's items. The server prepares each page while the last one is consumed.

        With `from_cache`, a list whose first page names its `newest` item may come from the server's watch cache.
        """
        get = partial(self._open, "GET", path, accept=accept)
        ask = cache(lambda token: in_background(get, {"limit": PAGE_SIZE, **query, "continue": token}))
        response = get({"limit": PAGE_SIZE, **query})
        while response is not None:
            with self._reaching():
                head = response.read(_HEAD)
            if not from_cache and (early := _TOKEN.search(head)):
                ask(early[0].decode())
            page = decode(self._read(response, f"GET {path}", head))
            if from_cache and page.newest:
                whole = get({**query, "resourceVersion": page.newest}, retry_on=())
                if whole.status == 200 and MEDIA_TYPE in whole.headers.get("Content-Type", ""):
                    with self._reaching(), whole:
                        yield from (item for part in list_in_parts(whole) for item in decode(part).items)
                    return
                whole.close()  # such as a cache that lags behind
            yield from page.items
            response, from_cache = ask(page.token).result() if page.token else None, False

    def watch(
        self, path: str, version: str, seconds: int, accept: str = _JSON, **query: Any
    ) -> Iterator[tuple[str, bytes]]:
        """Opens a watch for so long. Each event is its type, and its object as the server encodes it."""
        query |= {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": seconds}
        response = self._open("GET", path, {**query, "resourceVersion": version}, accept=accept, retry=False)
        if response.status >= 300:
            self._read(response, f"a watch of {path}")
        return self._events(response, path)

    def _events(self, response: Any, path: str) -> Iterator[tuple[str, bytes]]:
        lines = (msgspec.json.decode(line, type=_WatchEvent) for line in response)
        is_json = "json" in response.headers.get("Content-Type", "")
        with self._reaching(), response:
            for kind, content in (
                ((each.type, bytes(each.object)) for each in lines) if is_json else watch_events(response)
            ):
                if kind == "ERROR":
                    raise KubeError(f"The watch of {path} has expired.", 410)
                yield kind, content

    def create(self, path: str, body: Any, **query: Any) -> Any:
        return msgspec.json.decode(self.request("POST", path, body, query=query))

    def replace(self, path: str, body: Any, **query: Any) -> Any:
        return msgspec.json.decode(self.request("PUT", path, body, query=query))

    def patch(self, path: str, body: Any, content_type: str = MERGE_PATCH, **query: Any) -> Any:
        return msgspec.json.decode(self.request("PATCH", path, body, query=query, content_type=content_type))

    def delete(self, path: str, **query: Any) -> None:
        with tolerating(404):
            self.request("DELETE", path, query=query)

    def request(
        self, method: str, path: str, body: Any = None, *, query: dict[str, Any] | None = None, **how: Any
    ) -> bytes:
        """Returns the body. `how` takes `content_type`, `accept`, `retry`, `retry_on` and `last_check`."""
        return self._read(self._open(method, path, query or {}, body, **how), f"{method} {path}")

    def _open(
        self,
        method: str,
        path: str,
        query: dict[str, Any],
        body: Any = None,
        content_type: str = "application/json",
        accept: str = _JSON,
        retry: bool = True,
        retry_on: tuple[int, ...] = (429, 500, 502, 503, 504),
        last_check: Callable[[], None] = lambda: None,
    ) -> Any:
        import urllib3

        pool, identity = self._authenticated()
        headers = urllib3.HTTPHeaderDict(identity)
        headers.update({"Accept": accept, "Content-Type": content_type, "User-Agent": "nodefit"})
        if self._compresses and "watch" not in query:
            headers["Accept-Encoding"] = "gzip"
        retries = urllib3.Retry(
            _RETRIES if retry else 0,
            allowed_methods=None,
            status_forcelist=retry_on,
            respect_retry_after_header=bool(retry_on),
            backoff_factor=_BACKOFF,
            raise_on_status=False,
            retry_after_max=5,
        )
        # The server ends a watch in time, so a timeout always means a dead connection.
        silence = max(self.timings.kube_read_timeout, query.get("timeoutSeconds", 0) + self.timings.connect_timeout)
        last_check()
        with self._reaching():
            response = pool.request(
                method,
                f"{self.server}{path}?{urlencode(query)}".rstrip("?"),
                body=None if body is None else msgspec.json.encode(body),
                headers=headers,
                retries=retries,
                timeout=urllib3.Timeout(connect=self.timings.connect_timeout, read=silence),
                redirect=False,
                preload_content=False,
            )
        logging.getLogger("nodefit").debug("Kubernetes %s %s: %s", method, path, response.status)
        if response.status == 401:
            self._reload_credentials()
        if self._clock_offset is None:
            date = response.headers.get("Date")
            self._clock_offset = (parsedate_to_datetime(date).timestamp() if date else time.time()) - time.monotonic()
        return response

    def _use(self, user: User, kubeconfig: Kubeconfig | None) -> None:
        saved_in = None if self._connection.persist_config is False else kubeconfig
        self._credentials = Credentials(self._cluster, user, saved_in)

    def _reload_credentials(self) -> None:
        """They may have been rotated since. The next request gets them afresh."""
        with suppress(NodefitError):
            cluster, user, kubeconfig = resolve(self._connection)
            if cluster.server == self.server:
                self._use(user, kubeconfig)

    def _authenticated(self) -> tuple[Any, list[tuple[str, str]]]:
        """The connections and the headers for the credentials that hold now."""
        try:
            headers, certificate = self._credentials.current()
            return self._pool_for(certificate), headers
        except NodefitError as error:
            raise KubeError(str(error)) from None

    def _read(self, response: Any, call: str, head: bytes = b"") -> bytes:
        with self._reaching():
            content: bytes = head + response.read()
        if response.status < 300 and "html" not in response.headers.get("Content-Type", ""):
            return content
        try:
            status = msgspec.json.decode(content, type=dict[str, Any])
        except msgspec.DecodeError:
            status = {"message": error_text(content) or f"{self.server} did not answer as an API server does"}
        cause = str(status.get("message")).rstrip(".")
        message = f"Kubernetes refused {call} ({response.status}): {cause}.{_REMEDIES.get(response.status, '')}"
        raise KubeError(message, response.status, status.get("details"), cause)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        import urllib3

        try:
            yield
        except (urllib3.exceptions.HTTPError, OSError) as error:
            cause = getattr(error, "reason", None) or error
            raise KubeError(
                f"Cannot reach the Kubernetes API server at {self.server}: {cause.__cause__ or cause}. "
                "Check the kubeconfig, its certificates and the network."
            ) from error


@cache
def page_decoder(kind: Any) -> PageDecoder:
    page_type = msgspec.defstruct("Page", [("metadata", dict[str, Any]), ("items", list[kind] | None, None)])
    decoder: Any = msgspec.json.Decoder(page_type)

    def decode(content: bytes) -> Page:
        page = decoder.decode(content)
        return Page(page.items or (), page.metadata.get("continue", ""), page.metadata.get("resourceVersion", ""))

    return decode


@contextmanager
def tolerating(*statuses: int) -> Iterator[None]:
    try:
        yield
    except KubeError as error:
        if error.status not in statuses:
            raise
