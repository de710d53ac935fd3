"""Watches for ever, with endpoints for probes and for Prometheus."""

from __future__ import annotations

import json
import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NoReturn
from urllib.parse import urlsplit

from ...module_utils._errors import NodefitError
from ...module_utils._operations.scale.heartbeat import is_good, send_heartbeat
from ...module_utils._operations.scale.metrics import Metrics
from ...module_utils._operations.scale.run import scale, watched_passes
from ...module_utils._options.scale import ScaleOptions

# Each run connects anew, and so notices a new kubeconfig, new AWS keys or an upgraded API server.
_RUN_SECONDS = 3600


class Loop:
    def __init__(self, options: ScaleOptions, interval: float, *, is_dry: bool) -> None:
        self._options = replace(options, expected_interval=options.expected_interval or interval)
        self._interval, self._is_dry = interval, is_dry
        self._has_failed, self._last_ended = False, time.monotonic()
        self._metrics: Metrics | None = None
        self._heartbeat: Future[list[str]] | None = None
        self._heartbeat_due = 0.0

    def run(self, report: Callable[[dict[str, Any]], dict[str, Any]]) -> NoReturn:
        """`report` is given each pass's result, and returns it with any failure of its own."""
        while True:
            try:
                for result in self._passes():
                    self._note(report(self._with_heartbeat(result)))
            except BrokenPipeError:
                raise
            except Exception:  # even a bug that one cluster state brings out must not end the scaling
                logging.getLogger("nodefit").exception("The pass failed unexpectedly. Please report this.")
                self._note({"failed": True})
            time.sleep(self._interval * self._has_failed)

    def answer(self, path: str) -> tuple[int, str, bytes]:
        """Returns the status, the content type and the body for a GET of that path."""
        if path in ("/healthz", "/livez"):
            is_stuck = time.monotonic() - self._last_ended > self._interval + self._options.longest_pass
            # A restart mends no failed pass.
            is_bad = is_stuck or (self._has_failed and path == "/healthz")
            status, word = (503, "UNHEALTHY") if is_bad else (200, "OK")
            return status, "application/json", json.dumps({"status": word}).encode()
        if path == "/metrics":
            from prometheus_client import generate_latest

            return (
                200,
                "text/plain; version=0.0.4; charset=utf-8",
                generate_latest(self._metrics) if self._metrics else b"",
            )
        return 404, "text/plain", b"There are /healthz, /livez and /metrics.\n"

    def _passes(self) -> Iterator[dict[str, Any]]:
        options = replace(self._options, heartbeat_url=None)
        if options.watch != 0:
            yield from watched_passes(options, _RUN_SECONDS, self._interval, check_mode=self._is_dry)
            return
        started = time.monotonic()
        try:
            result = scale(options, self._is_dry)
        except NodefitError as error:
            result = error.as_result()
        yield result | {"seconds": round(time.monotonic() - started, 3)}
        if not self._has_failed:
            time.sleep(max(0, started + self._interval - time.monotonic()))

    def _with_heartbeat(self, result: dict[str, Any]) -> dict[str, Any]:
        """Sends a few in an interval at most, and adds the warning of the last."""
        if self._options.heartbeat_url and is_good(result) and not self._is_dry:
            if self._heartbeat and self._heartbeat.done():
                result["warnings"] += self._heartbeat.result()
                self._heartbeat = None
            # Passes come at any time up to an interval apart, so a longer wait could skip the one that is needed.
            if not self._heartbeat and time.monotonic() >= self._heartbeat_due:
                self._heartbeat, self._heartbeat_due = (
                    send_heartbeat(self._options),
                    time.monotonic() + self._interval / 4,
                )
        return result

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
