"""Imports from the documents of manifests, or of the Helm chart's values files."""

from __future__ import annotations

from functools import reduce
from typing import Any

from ....module_utils._documents import plain
from ....module_utils._errors import NodefitError
from ....module_utils._kube.install_objects import in_namespace
from .chart_values import Values, chart_objects
from .imported import Imported, reporting_malformed_input
from .install import import_install

_CHART = "cluster-autoscaler"
_GROUP_VALUES = ("autoDiscovery", "autoscalingGroups")


def import_documents(documents: list[Any], release: str | None, namespace: str) -> Imported:
    """Imports manifests or chart values. `release` and `namespace` are what Helm or kubectl would be given."""
    if not documents or not all(isinstance(each, dict) for each in documents):
        raise NodefitError("That is neither a manifest nor the Helm chart's values. Check that it is the right file.")
    with reporting_malformed_input():
        if not any("kind" in each for each in documents):
            return _import_values(plain(reduce(_override, documents)), release, namespace)
        objects = [item for each in documents for item in (each["items"] if each["kind"].endswith("List") else [each])]
        return import_install([in_namespace(each, namespace) for each in objects])


def _import_values(given: dict[str, Any], release: str | None, namespace: str) -> Imported:
    if isinstance(given.get(_CHART), dict):  # a chart that depends on it
        given = given[_CHART] | {"global": given.get("global")}
    if not any(given.get(name) for name in _GROUP_VALUES):
        raise NodefitError(
            "These values install no autoscaler, since they have neither autoDiscovery nor autoscalingGroups. "
            "Give each file that Helm gets, and add what it gets by --set."
        )
    values = Values(given, release or _CHART, namespace)
    imported = import_install(chart_objects(values))
    imported.unsupported += [f"The value {name} has no counterpart." for name in values.unused()]
    if not release:
        imported.notes.append(f"The names assume the release {_CHART} in {namespace}. Give --release and --namespace.")
    return imported


def _override(base: Any, later: Any) -> Any:
    """Merges values files as Helm does. Unlike in a patch, null stays and lists never merge."""
    if not (isinstance(base, dict) and isinstance(later, dict)):
        return later
    return base | {key: _override(base.get(key), value) for key, value in later.items()}
