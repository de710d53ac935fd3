"""Makes passes one after another, with endpoints for probes and for Prometheus."""

from __future__ import annotations

import gc
import json
import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NoReturn
from urllib.parse import urlsplit

from ...module_utils._errors import NodefitError
from ...module_utils._operations.scale.metrics import Metrics
from ...module_utils._options.scale import ScaleOptions


class Loop:
    def __init__(self, options: ScaleOptions, interval: float, *, is_dry: bool) -> None:
        self._options, self._interval, self._is_dry = options, interval, is_dry
        self._has_failed, self._started = False, time.monotonic()
        self._metrics: Metrics | None = None

    def run(self, make_pass: Callable[[], dict[str, Any]]) -> NoReturn:
        while True:
            self._step(make_pass)
            gc.collect()  # the clients are full of cycles, which would pile up between Python's own full collections
            time.sleep(self._interval)

    def answer(self, path: str) -> tuple[int, str, bytes]:
        """Returns the status, the content type and the body for a GET of that path."""
        if path == "/healthz":
            is_stuck = time.monotonic() - self._started > self._interval + self._options.longest_pass
            status, word = (503, "UNHEALTHY") if self._has_failed or is_stuck else (200, "OK")
            return status, "application/json", json.dumps({"status": word}).encode()
        if path == "/metrics":
            from prometheus_client import generate_latest

            return (
                200,
                "text/plain; version=0.0.4; charset=utf-8",
                generate_latest(self._metrics) if self._metrics else b"",
            )
        return 404, "text/plain", b"There are /healthz and /metrics.\n"

    def _step(self, make_pass: Callable[[], dict[str, Any]]) -> None:
        self._started = time.monotonic()
        try:
            result = make_pass()
        except BrokenPipeError:
            raise
        except Exception:  # even a bug that one cluster state brings out must not end the scaling
            logging.getLogger("nodefit").exception("The pass failed unexpectedly. Please report this.")
            result = {"failed": True}
        self._has_failed = bool(result.get("failed"))
        if "locked_by" not in result:
            earlier = self._metrics.collect() if self._metrics else ()
            self._metrics = Metrics(self._options, result | {"dry_run": self._is_dry}, self._started, earlier)


@contextmanager
def serving(address: str, loop: Loop) -> Iterator[None]:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, content_type, body = loop.answer(self.path.partition("?")[0])
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *unused: Any) -> None:
            """Probes would drown the passes' lines."""

    with _server(address, Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _server(address: str, handler: type[BaseHTTPRequestHandler]) -> ThreadingHTTPServer:
    try:
        parts = urlsplit(f"//{address}")
        if parts.port is None:
            raise ValueError("it has no port")

        class Server(ThreadingHTTPServer):
            address_family = socket.AF_INET6 if ":" in (parts.hostname or "") else socket.AF_INET

        return Server((parts.hostname or "", parts.port), handler)
    except (ValueError, OSError) as error:
        raise NodefitError(f"Cannot listen on {address}: {error}. Give --listen a free ADDRESS:PORT.") from error
