"""Watches for ever, with endpoints for probes and for Prometheus."""

from __future__ import annotations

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
from ...module_utils._operations.scale.run import watched_passes
from ...module_utils._options.scale import ScaleOptions

# Each run connects anew, and so notices a new kubeconfig, new AWS keys or an upgraded API server.
_RUN_SECONDS = 3600


class Loop:
    def __init__(self, options: ScaleOptions, interval: float, *, is_dry: bool) -> None:
        self._options, self._interval, self._is_dry = options, interval, is_dry
        self._has_failed, self._last_ended = False, time.monotonic()
        self._metrics: Metrics | None = None

    def run(self, report: Callable[[dict[str, Any]], dict[str, Any]]) -> NoReturn:
        """`report` is given each pass's result, and returns it with any failure of its own."""
        while True:
            try:
                for result in watched_passes(self._options, _RUN_SECONDS, self._interval, check_mode=self._is_dry):
                    self._note(report(result))
            except BrokenPipeError:
                raise
            except Exception:  # even a bug that one cluster state brings out must not end the scaling
                logging.getLogger("nodefit").exception("The pass failed unexpectedly. Please report this.")
                self._note({"failed": True})
            time.sleep(self._interval * self._has_failed)

    def answer(self, path: str) -> tuple[int, str, bytes]:
        """Returns the status, the content type and the body for a GET of that path."""
        if path == "/healthz":
            is_stuck = time.monotonic() - self._last_ended > self._interval + self._options.longest_pass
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

    def _note(self, result: dict[str, Any]) -> None:
        self._has_failed, self._last_ended = bool(result.get("failed")), time.monotonic()
        if "locked_by" not in result:
            earlier = self._metrics.collect() if self._metrics else ()
            started = self._last_ended - result.get("seconds", 0)
            self._metrics = Metrics(self._options, result | {"dry_run": self._is_dry}, started, earlier)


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
