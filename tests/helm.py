"""Real Helm, fetched once from conda-forge."""

from __future__ import annotations

from pathlib import Path

from tests.sandbox.binaries import _cached

VERSION = "3.19"


def helm_binary(version: str = VERSION) -> Path:
    return _cached("kubernetes-helm", version, ("helm",))["helm"]
