"""Adds to pod templates the defaults that the API server would add to their pods."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from .._libraries import field
from .client import Reader
from .pod_schema import Pod, PodSpec, ResourceRequirements
from .wire import Metadata, Wire, amount


class _Limit(Wire):
    type: str = ""
    default_request: dict[str, str] = field(default_factory=dict)


class _Limits(Wire):
    limits: tuple[_Limit, ...] | None = None


class _LimitRange(Wire):
    metadata: Metadata
    spec: _Limits


class _Overhead(Wire):
    pod_fixed: dict[str, str] = field(default_factory=dict)


class _Scheduling(Wire):
    node_selector: dict[str, str] = field(default_factory=dict)


class _RuntimeClass(Wire):
    metadata: Metadata
    overhead: _Overhead = field(default_factory=_Overhead)
    scheduling: _Scheduling = field(default_factory=_Scheduling)


def admit(kube: Reader, templates: Collection[Pod]) -> None:
    """Changes the templates in place. Each must have its namespace."""
    if not templates:
        return
    default_requests = _read_default_requests(kube)
    runtime_classes = {}
    if any(each.spec.runtime_class_name for each in templates):
        path = f"/apis/node.k8s.io/{'v1' if kube.minor >= 20 else 'v1beta1'}/runtimeclasses"
        runtime_classes = {each.metadata.name: each for each in kube.items(path, _RuntimeClass)}
    for each in templates:
        _admit(each.spec, default_requests[each.metadata.namespace], runtime_classes.get(each.spec.runtime_class_name))


def _read_default_requests(kube: Reader) -> dict[str, dict[str, str]]:
    """Returns the default requests by namespace. Where LimitRanges differ any may win, so the largest counts."""
    defaults: dict[str, dict[str, str]] = defaultdict(dict)
    for each in kube.items("/api/v1/limitranges", _LimitRange):
        known = defaults[each.metadata.namespace]
        for limit in each.spec.limits or ():
            for name, text in limit.default_request.items() if limit.type == "Container" else ():
                if amount(name, text) > amount(name, known.get(name, "0")):
                    known[name] = text
    return defaults


def _admit(spec: PodSpec, default_requests: dict[str, str], runtime_class: _RuntimeClass | None) -> None:
    """Adds what admission would, except a RuntimeClass's tolerations: the controller picks nodes without them."""
    named: set[str] = set()
    for container in (*spec.containers, *spec.init_containers):
        asked = container.resources
        named.update(asked.limits, asked.requests)
        container.resources = ResourceRequirements(requests=default_requests | asked.limits | asked.requests)
    if spec.resources:
        # The pod's limit stands in for its request, except for cpu or memory that a container names.
        limits = {name: text for name, text in spec.resources.limits.items() if name not in named & {"cpu", "memory"}}
        spec.resources.requests = limits | spec.resources.requests
    if runtime_class:
        spec.overhead = runtime_class.overhead.pod_fixed
        spec.node_selector |= runtime_class.scheduling.node_selector
