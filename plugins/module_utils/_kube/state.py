"""Keeps the state between passes in a ConfigMap, compressed so that the largest cluster's fits."""

from __future__ import annotations

import base64
import gzip
import zlib
from typing import Any

from .._errors import NodefitError
from .._libraries import msgspec
from .._scaling.model.state import FORMAT, State
from .client import Kube, KubeError

NAME = "nodefit-state"
_KEY = "state.json.gz"


class StateStore:
    def __init__(self, kube: Kube, namespace: str) -> None:
        self._kube, self._namespace = kube, namespace
        self._collection = f"/api/v1/namespaces/{namespace}/configmaps"
        self._path = f"{self._collection}/{NAME}"
        self._stored: dict[str, Any] | None = None

    def read(self) -> State:
        self._stored = stored = self._kube.find(self._path)
        if stored is None:
            return State()
        name = f"The ConfigMap {self._namespace}/{NAME}"
        try:
            if int(stored["data"]["format"]) > FORMAT:
                raise NodefitError(f"{name} was written by a later nodefit. Upgrade this one.")
            return msgspec.json.decode(gzip.decompress(base64.b64decode(stored["binaryData"][_KEY])), type=State)
        except (KeyError, ValueError, OSError, EOFError, zlib.error, msgspec.DecodeError) as error:
            raise NodefitError(
                f"{name} is damaged ({error}). Delete it: timers then start again, and closed nodes are reopened."
            ) from error

    def write(self, state: State) -> None:
        """Fails if anyone else has written since the last read, so a pass that lost its lock cannot go on."""
        content = {_KEY: base64.b64encode(gzip.compress(msgspec.json.encode(state), 6, mtime=0)).decode()}
        metadata = self._stored["metadata"] if self._stored else {"name": NAME}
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
