"""A stand-in for the urllib3 pool through which a run reaches the API server."""

import io
import re
from collections import deque
from email.utils import formatdate
from functools import lru_cache
from urllib.parse import parse_qsl

import msgspec
from greenlet import getcurrent
from urllib3.exceptions import ProtocolError, ReadTimeoutError

from .loop import EPOCH, Waiters
from .network import Call, NoAnswer

_PATH = re.compile(r"https://[^/]+(?:/api/v1|/apis/[^/]+/[^/]+)?(?:/namespaces/[^/]+)?/(\w+)(?:/([^/]+))?(/\w+)?")
_JSON, _PROTOBUF = "application/json", "application/vnd.kubernetes.protobuf"


class Refusal(Exception):
    def __init__(self, status, message, **details):
        self.status, self.body = status, {"message": message, "details": details}


class Pool:
    """Retries as urllib3 does, by the `Retry` that it is given."""

    def __init__(self, world):
        self._world = world

    def request(self, method, url, body, retries, timeout, **unused):
        resource, name, query = _parse(url)
        loop, content = self._world.loop, body and msgspec.json.decode(body)
        for attempt in range(retries.total + 1):
            if attempt > 1:
                getcurrent().wait(retries.backoff_factor * 2 ** (attempt - 1))
            call = Call(
                f"{'WATCH' if 'watch' in query else method} {resource}", name, method != "GET" and "dryRun" not in query
            )
            try:
                response = self._world.network.send(
                    call, lambda: self._serve(method, resource, name, query, content), timeout.read_timeout
                )
            except NoAnswer:
                response = None
                continue
            response = response or Response(call.status, {"message": "the simulation says so"})
            if response.status not in retries.status_forcelist:
                break
        if not response:
            raise ReadTimeoutError(None, url, "Read timed out")
        response.headers["Date"] = _date(int(loop.now))
        return response

    def _serve(self, *request):
        try:
            answer = self._world.api_server.answer(*request)
        except Refusal as refusal:
            return Response(refusal.status, refusal.body)
        return answer if isinstance(answer, Stream) else Response(200, answer)


class Response(io.BytesIO):
    def __init__(self, status, body):
        super().__init__(body if isinstance(body, bytes) else msgspec.json.encode(body))
        self.status, self.headers = status, {"Content-Type": _PROTOBUF if isinstance(body, bytes) else _JSON}


class Stream(Waiters):
    """The answer to a watch. Pods come as frames of protobuf, and the rest as lines of JSON."""

    status = 200

    def __init__(self, loop, resource, lag, seconds):
        super().__init__()
        self.resource, self.headers = resource, {"Content-Type": _PROTOBUF if resource == "pods" else _JSON}
        self._loop, self._lag, self._events, self._frame = loop, lag, deque(), io.BytesIO()
        self.is_open, self._is_broken = True, False
        loop.after(seconds, self.end)

    def send(self, event):
        if self.is_open:
            self._loop.after(self._lag, self._deliver, event)

    def end(self, is_broken=False):
        self.is_open, self._is_broken = False, self._is_broken or is_broken
        self.notify()

    def read(self, size):
        if not (part := self._frame.read(size)):
            self._frame = io.BytesIO(self._next())
        return part or self._frame.read(size)

    def __iter__(self):
        return iter(self._next, b"")

    def __enter__(self):
        return self

    def __exit__(self, *unused):
        self.end()

    def _deliver(self, event):
        if self.is_open:
            self._events.append(event)
            self.notify()

    def _next(self):
        while self.is_open and not self._events:
            self.wait()
        if self._is_broken:
            raise ProtocolError("Connection broken")
        return self._events.popleft() if self._events else b""


@lru_cache(1024)
def _parse(url):
    path, _, query = url.partition("?")
    resource, name, subresource = _PATH.fullmatch(path).groups("")
    return resource + subresource, name, dict(parse_qsl(query))


@lru_cache(1)
def _date(second):
    return formatdate(EPOCH + second, usegmt=True)
