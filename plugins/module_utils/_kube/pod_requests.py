"""How much of a node a pod takes."""

from __future__ import annotations

from collections import Counter

from .._model.nodes import Resources
from .pod_schema import Container, PodSpec, PodStatus
from .wire import MOST, amount

_BASIC_RESOURCES = ("cpu", "memory", "ephemeral-storage")
# The minor versions from which the scheduler does these things.
_SKIPS_ZERO_EXTENDED_REQUESTS = 26
_SKIPS_ZERO_REQUESTS = 28


def requests(spec: PodSpec, status: PodStatus) -> Resources:
    """Returns what the scheduler reserves for the pod.

    During a resize in place, a container holds the most of what it asks for, was granted and has.
    """
    resize_is_infeasible = any(each.reason == "Infeasible" for each in status.conditions)
    granted = {
        each.name: _thousandths(each.allocated_resources) | _thousandths(each.resources.requests)
        for each in (*status.container_statuses, *status.init_container_statuses)
        if each.resources
    }

    def asked(container: Container) -> Counter[str]:
        # Limits stand in for missing requests; the API server does the same, but not in templates.
        return _thousandths(container.resources.limits | container.resources.requests)

    def held(container: Container) -> Counter[str]:
        if container.name not in granted:
            return asked(container)
        return granted[container.name] if resize_is_infeasible else granted[container.name] | asked(container)

    sidecars: Counter[str] = Counter()
    startup: Counter[str] = Counter()
    for container in spec.init_containers:
        if container.restart_policy == "Always":
            sidecars += held(container)
        else:
            startup |= sidecars + asked(container)
    total = dict(sum(map(held, spec.containers), sidecars) | startup)
    total |= _thousandths(spec.resources.requests) if spec.resources else {}
    with_overhead = Counter(total) + _thousandths(spec.overhead)
    return {name: min(each if name == "cpu" else -(-each // 1000), MOST) for name, each in with_overhead.items()}


def _thousandths(quantities: dict[str, str]) -> Counter[str]:
    """Keeps the fractions: 1.1Gi is not a whole number of bytes, and the scheduler rounds only the sum."""
    return Counter({name: amount("cpu", text) for name, text in quantities.items()})


def not_overcommitted(spec: PodSpec, amounts: Resources, minor: int) -> tuple[str, ...]:
    """Returns the resources that an old scheduler checks although the pod requests none of them."""
    if minor >= _SKIPS_ZERO_REQUESTS:
        return ()
    asked = (each.resources for each in (*spec.containers, *spec.init_containers))
    extended = sorted({name for each in asked for name in each.limits | each.requests}.difference(_BASIC_RESOURCES))
    checked = (*_BASIC_RESOURCES, *(extended if minor < _SKIPS_ZERO_EXTENDED_REQUESTS else ()))
    return tuple(name for name in checked if name not in amounts) if amounts or extended else ()
