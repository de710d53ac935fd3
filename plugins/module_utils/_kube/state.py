"""The port `StateStore`: a Lease for the lock, one ConfigMap for the state and one for the status."""

from __future__ import annotations

import base64
import gzip
import math
import time
import zlib
from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any

from .._documents import parse_yaml
from .._errors import NodefitError
from .._libraries import msgspec
from .._model.migration import read_state
from .._model.state import FORMAT, State
from .._options.timings import longest_silence
from .._units import parse_duration
from .client import Kube, KubeError
from .lease import NAME, Lease
from .objects import apply

STATE_NAME, STATUS_NAME = f"{NAME}-state", f"{NAME}-status"
SHADOW_NAME = f"{NAME}-shadow"
_STATUS_FORMAT = 1
# Compressed, the largest cluster's state fits in a ConfigMap.
_KEY = "state.json.gz"


class KubeStateStore:
    def __init__(self, kube: Kube, namespace: str, name: str = NAME) -> None:
        """`name` is the Lease's, and begins the names of the ConfigMaps. One store may serve many passes in turn."""
        self._kube, self._namespace, self._name = kube, namespace, name
        self._state_name, self._status_name = f"{name}-state", f"{name}-status"
        self._collection = f"/api/v1/namespaces/{namespace}/configmaps"
        self._path = f"{self._collection}/{self._state_name}"
        self._stored: dict[str, Any] | None = None
        self._lease = Lease(kube, namespace, name)
        # Whether the cluster has what is `_stored`, unless someone has changed it without the lock.
        self._is_current = False
        # When the status was last written, and its gist.
        self._reported: tuple[float, object] = (-math.inf, None)

    def lock(self) -> str:
        # Each pass has an identity of its own, so that a late release frees no later pass's lock.
        left, self._lease = self._lease.left, Lease(self._kube, self._namespace, self._name)
        was_current, self._is_current = self._is_current, False
        holder = self._lease.acquire(left)
        self._is_current = was_current and self._lease.follows_own
        return holder

    def require_lock(self, *, renew: bool = True) -> None:
        (self._lease.confirm if renew else self._lease.check)()

    def unlock(self, status: Mapping[str, Any] | None) -> list[str]:
        warnings: list[str] = []
        is_due = status and self._is_news(status)
        self._lease.release((lambda: warnings.extend(self._write_status(status))) if status and is_due else None)
        return warnings

    def read(self) -> State:
        if not self._is_current:
            self._stored = self._kube.find(self._path)
        if (stored := self._stored) is None:
            return State()
        name = f"The ConfigMap {self._namespace}/{self._state_name}"
        try:
            if (version := int(stored["data"]["format"])) > FORMAT:
                raise NodefitError(f"{name} was written by a later nodefit. Upgrade this one.")
            return read_state(gzip.decompress(base64.b64decode(stored["binaryData"][_KEY])), version)
        except (KeyError, ValueError, OSError, EOFError, zlib.error, msgspec.DecodeError) as error:
            raise NodefitError(
                f"{name} is damaged ({error}). Delete it: timers then start again, and tainted nodes are reopened."
            ) from error

    def write(self, state: State) -> None:
        self._lease.check()
        content = {_KEY: base64.b64encode(gzip.compress(msgspec.json.encode(state), 6, mtime=0)).decode()}
        if self._is_current and self._stored and self._stored.get("binaryData") == content:
            return
        self._is_current = False
        metadata = self._stored["metadata"] if self._stored else {"name": self._state_name}
        body = {"metadata": metadata, "data": {"format": str(FORMAT)}, "binaryData": content}
        try:
            save = self._kube.replace if self._stored else self._kube.create
            self._stored = save(self._path if self._stored else self._collection, body)
        except KubeError as error:
            # The retry of a write whose reply was lost conflicts with that write.
            if error.status not in (404, 409):
                raise
            if not (current := self._kube.find(self._path)) and self._stored:
                name = f"{self._namespace}/{self._state_name}"
                raise NodefitError(f"Someone has deleted the ConfigMap {name}. The next pass starts afresh.") from error
            if not current or current.get("binaryData") != content:
                raise
            self._stored = current
        self._is_current = True

    def _is_news(self, status: Mapping[str, Any]) -> bool:
        at, gist = self._reported
        is_old = time.monotonic() - at >= min(self._kube.timings.status_lasts, _silence(status) / 3)
        return is_old or _gist(status) != gist or bool(status.get("changes"))

    def read_status(self) -> dict[str, Any]:
        found = self._kube.find(f"{self._collection}/{self._status_name}") or {}
        documents = parse_yaml(found.get("data", {}).get("status", ""), f"The ConfigMap {self._status_name}")
        return next((each for each in documents if isinstance(each, dict)), {})

    def _write_status(self, status: Mapping[str, Any]) -> list[str]:
        import yaml

        now = self._kube.now()
        times = {"time": _time(now), "stale_after": _time(now + _silence(status))}
        text = yaml.dump(times | dict(status), Dumper=yaml.CSafeDumper, sort_keys=False, width=1000)
        metadata = {"name": self._status_name, "namespace": self._namespace}
        data = {"format": str(_STATUS_FORMAT), "status": text}
        try:
            apply(self._kube, {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
        except KubeError as error:
            return [f"The status was not written. {error}"]
        self._reported = time.monotonic(), _gist(status)
        return []


def _time(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, timezone.utc):%Y-%m-%d %H:%M:%S} UTC"


def _silence(status: Mapping[str, Any]) -> float:
    return longest_silence(parse_duration(status.get("interval", "1m")))


def _gist(status: Mapping[str, Any]) -> object:
    """What may call for a person."""
    return [status.get(key) for key in ("outcome", "warnings", "why_pods_wait")]
