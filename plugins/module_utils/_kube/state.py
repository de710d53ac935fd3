"""The port `StateStore`: a Lease for the lock, one ConfigMap for the state and one for the status."""

from __future__ import annotations

import base64
import gzip
import zlib
from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any

from .._errors import NodefitError
from .._libraries import msgspec
from .._model.migration import read_state
from .._model.state import FORMAT, State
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
        """`name` is the Lease's, and begins the names of the ConfigMaps."""
        self._kube, self._namespace = kube, namespace
        self._state_name, self._status_name = f"{name}-state", f"{name}-status"
        self._collection = f"/api/v1/namespaces/{namespace}/configmaps"
        self._path = f"{self._collection}/{self._state_name}"
        self._stored: dict[str, Any] | None = None
        self._lease = Lease(kube, namespace, name)

    def lock(self) -> str:
        return self._lease.acquire()

    def require_lock(self, *, renew: bool = True) -> None:
        (self._lease.confirm if renew else self._lease.check)()

    def unlock(self, status: Mapping[str, Any] | None) -> list[str]:
        warnings: list[str] = []
        self._lease.release((lambda: warnings.extend(self._write_status(status))) if status else None)
        return warnings

    def read(self) -> State:
        self._stored = stored = self._kube.find(self._path)
        if stored is None:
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
        self._lease.confirm()
        content = {_KEY: base64.b64encode(gzip.compress(msgspec.json.encode(state), 6, mtime=0)).decode()}
        metadata = self._stored["metadata"] if self._stored else {"name": self._state_name}
        body = {"metadata": metadata, "data": {"format": str(FORMAT)}, "binaryData": content}
        try:
            save = self._kube.replace if self._stored else self._kube.create
            self._stored = save(self._path if self._stored else self._collection, body)
        except KubeError as error:
            # The retry of a write whose reply was lost conflicts with that write.
            current = self._kube.get(self._path) if error.status == 409 else {}
            if current.get("binaryData") != content:
                raise
            self._stored = current

    def _write_status(self, status: Mapping[str, Any]) -> list[str]:
        import yaml

        time = f"{datetime.fromtimestamp(self._kube.now(), timezone.utc):%Y-%m-%d %H:%M:%S} UTC"
        text = yaml.dump({"time": time, **status}, Dumper=yaml.CSafeDumper, sort_keys=False, width=1000)
        metadata = {"name": self._status_name, "namespace": self._namespace}
        data = {"format": str(_STATUS_FORMAT), "status": text}
        try:
            apply(self._kube, {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
        except KubeError as error:
            return [f"The status was not written. {error}"]
        return []
