"""Reads how many volumes each node can attach."""

from __future__ import annotations

from .client import Reader
from .wire import Metadata, Wire


class _Count(Wire):
    count: int | None = None


class _NodeDriver(Wire):
    name: str
    allocatable: _Count | None = None


class _NodeDrivers(Wire):
    drivers: list[_NodeDriver] | None = None


class _CsiNode(Wire):
    metadata: Metadata
    spec: _NodeDrivers


def read_attach_limits(kube: Reader) -> dict[str, dict[str, int]]:
    """Returns the limits by node and driver."""
    return {
        node.metadata.name: {
            driver.name: driver.allocatable.count
            for driver in node.spec.drivers or ()
            if driver.allocatable and driver.allocatable.count is not None
        }
        for node in kube.items("/apis/storage.k8s.io/v1/csinodes", _CsiNode)
    }
