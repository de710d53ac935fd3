"""The Lease that lets one pass write at a time."""

from __future__ import annotations

import os
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any

from .._errors import NodefitError
from .._options.timings import Timings
from .client import Kube, KubeError, tolerating

NAME = "nodefit"


def lease_path(namespace: str, name: str = NAME) -> str:
    return f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/{name}"


class Lease:
    def __init__(self, kube: Kube, namespace: str, name: str = NAME) -> None:
        self._kube, self._name, self._timings = kube, name, kube.timings
        self._path = lease_path(namespace, name)
        self._collection = self._path.rpartition("/")[0]
        self._identity = f"{socket.gethostname()}/{os.getpid()}/{secrets.token_hex(3)}"
        self._released, self._has_cleared = threading.Event(), threading.Event()
        self._is_claimed = False
        self._confirmed = 0.0
        # The object as the release left it, and whether nobody has held the lock since the `left` that it was given.
        self.left: dict[str, Any] | None = None
        self.follows_own = False

    def acquire(self, left: dict[str, Any] | None = None) -> str:
        """Takes the lock and keeps it renewed, or returns who holds it. An earlier Lease's `left` saves a read."""
        lease, now = left or self._kube.find(self._path), self._kube.now()
        if (holder := holder_of(lease, now)) and not _is_from_the_future(lease, now):
            return holder
        self._is_claimed = True
        lasts = self._timings.lease_lasts
        spec = {"holderIdentity": self._identity, "leaseDurationSeconds": lasts, "renewTime": self._now()}
        try:
            if lease:
                self._kube.replace(self._path, {**lease, "spec": spec})
            else:
                self._kube.create(self._collection, {"metadata": {"name": self._name}, "spec": spec})
            self._confirmed, self.follows_own = now, bool(left)
        except KubeError as error:
            if error.status != 409 and not (left and error.status == 404):
                raise
            # Another pass was quicker, or this is the retry of a write whose reply was lost.
            if (holder := (self._kube.find(self._path) or {}).get("spec", {}).get("holderIdentity")) != self._identity:
                self._is_claimed = False
                return self.acquire() if left else holder or "another pass"
        threading.Thread(target=self._keep_renewed, daemon=True).start()
        return ""

    def confirm(self) -> None:
        """Renews the lock, or fails if it is lost."""
        started = self._kube.now()
        with tolerating(404, 422):
            self._set("renewTime", self._now())
            self._confirmed = started
            return
        self._is_claimed = False
        raise NodefitError("This pass lost its lock, so it stopped. The next pass finishes its work.")

    def check(self) -> None:
        """Fails if the lock is lost. Unlike `confirm`, it makes no call just after a renewal."""
        if self._kube.now() - self._confirmed > self._timings.lease_confirmation_lasts:
            self.confirm()

    def release(self, last_write: Callable[[], None] | None) -> None:
        """Frees the lock. It waits only briefly, since the pass may be ending because the server is silent."""
        self._released.set()
        if self._is_claimed:
            threading.Thread(target=self._clear_holder, args=(last_write,), daemon=True).start()
            try:
                self._has_cleared.wait(self._timings.lease_release)
            except BaseException:  # a signal would end the process before the lock is free
                self._has_cleared.wait(self._timings.lease_release)
                raise

    def _clear_holder(self, last_write: Callable[[], None] | None) -> None:
        with suppress(NodefitError):
            if last_write:
                self.check()
                last_write()
        with suppress(NodefitError):
            self.left = self._set("holderIdentity", "")
        self._has_cleared.set()

    def _keep_renewed(self) -> None:
        while not self._released.wait(self._timings.lease_renewal):
            with suppress(NodefitError):
                self.confirm()

    def _set(self, key: str, value: str) -> Any:
        operations = [
            {"op": "test", "path": "/spec/holderIdentity", "value": self._identity},
            {"op": "replace", "path": f"/spec/{key}", "value": value},
        ]
        return self._kube.patch(self._path, operations, "application/json-patch+json")

    def _now(self) -> str:
        return f"{datetime.fromtimestamp(self._kube.now(), timezone.utc):%Y-%m-%dT%H:%M:%S.%fZ}"


def _is_from_the_future(lease: dict[str, Any], now: float) -> bool:
    """Whether the server's clock has been set back since the renewal. Waiting for such a lease could take hours."""
    return bool(holder_of({"spec": {**lease["spec"], "leaseDurationSeconds": 0}}, now + Timings.lease_lasts / 2))


def holder_of(lease: dict[str, Any] | None, now: float) -> str:
    """The Lease's holder. Empty if the Lease has expired."""
    spec = (lease or {}).get("spec", {})
    if not spec.get("renewTime"):
        return ""
    renewed = datetime.fromisoformat(spec["renewTime"].replace("Z", "+00:00")).timestamp()
    lasts = spec.get("leaseDurationSeconds", Timings.lease_lasts)
    return str(spec.get("holderIdentity", "")) if now < renewed + lasts else ""
