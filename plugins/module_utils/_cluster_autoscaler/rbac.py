"""The minimal RBAC rules for a release of Cluster Autoscaler and its flags."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .command_line import Flags, is_on, value_of
from .flag_table import DEFAULTS
from .flags import expanders
from .versions import Version

_X = "autoscaling.x-k8s.io"
_DRA = ("resource.k8s.io", "deviceclasses resourceclaims resourceslices", "list watch")
_BUFFERS = (
    ("1.34", _X, "capacitybuffers", "list watch"),
    ("1.34", _X, "capacitybuffers/status", "update"),
    ("1.34", "", "podtemplates", "get list watch"),
    ("1.34", "apps", "deployments", "list watch"),
    ("1.35", "", "resourcequotas", "list watch"),
)

# Cluster-wide rules as (span, API group, resources, verbs), by the switches that must all be on.
_CLUSTER_RULES = {
    "": (
        ("", "", "nodes", "get list watch update"),
        ("", "", "pods", "get list watch"),
        ("", "", "pods/eviction", "create"),
        ("", "", "events", "create patch"),
        ("", "", "persistentvolumeclaims persistentvolumes replicationcontrollers services", "list watch"),
        ("1.22", "", "namespaces", "list watch"),
        ("", "apps", "daemonsets replicasets statefulsets", "list watch"),
        ("", "batch", "jobs", "list watch"),
        ("", "policy", "poddisruptionbudgets", "list watch"),
        ("", "storage.k8s.io", "csinodes storageclasses", "list watch"),
        ("1.21", "storage.k8s.io", "csidrivers csistoragecapacities", "list watch"),
        ("1.32", "storage.k8s.io", "volumeattachments", "list watch"),
        ("1.35", *_DRA),
    ),
    "enable-dynamic-resource-allocation": (("1.32..1.34", *_DRA),),
    "enable-provisioning-requests": (
        ("1.30", _X, "provisioningrequests", "list watch"),
        ("1.32", _X, "provisioningrequests", "delete"),
        ("1.30", _X, "provisioningrequests/status", "update"),
        ("1.33.6,1.34.5,1.35.2,1.36.1", _X, "provisioningrequests/status", "patch"),
        ("1.30", "", "podtemplates", "list watch"),
    ),
    "capacity-buffer-pod-injection-enabled": _BUFFERS,
    "capacity-buffer-controller-enabled": (*_BUFFERS, ("1.34", "", "podtemplates", "create update")),
    "capacity-buffer-controller-enabled capacity-buffer-pod-dry-run-enabled": (("1.36", "", "pods", "create"),),
    "capacity-quotas-enabled": (
        ("1.36", _X, "capacityquotas", "list watch"),
        ("1.36", _X, "capacityquotas/status", "patch"),
    ),
}


class Rule(NamedTuple):
    """One RBAC rule. A `namespaced` rule applies in the namespace that the flag --namespace names."""

    api_group: str
    resources: tuple[str, ...]
    verbs: tuple[str, ...]
    names: tuple[str, ...] = ()
    namespaced: bool = False


def needed_rules(version: Version, flags: Flags) -> list[Rule]:
    cluster_wide = (
        Rule(group, tuple(resources.split()), tuple(verbs.split()))
        for switches, rules in _CLUSTER_RULES.items()
        if all(is_on(flags, switch) for switch in switches.split())
        for span, group, resources, verbs in rules
        if version.within(span)
    )
    return list(dict.fromkeys((*cluster_wide, *_namespaced_rules(version, flags))))


def dispensable_resources(version: Version) -> tuple[str, ...]:
    """Those that only some pods' scheduling depends on. From 1.33, start-up waits until it can list every resource."""
    return () if version.within("1.33") else ("csidrivers", "csistoragecapacities", "namespaces", "volumeattachments")


def lease_name(version: Version, flags: Flags) -> str:
    flag = "leader-elect-resource-name"
    return value_of(flags, flag) if version.within("1.21") else DEFAULTS[flag]


def _namespaced_rules(version: Version, flags: Flags) -> Iterator[Rule]:
    if is_on(flags, "leader-elect"):
        flag = "leader-elect-resource-lock"
        lock = value_of(flags, flag) if flag in flags or version.within("1.17") else "endpoints"
        for group, resource in (("coordination.k8s.io", "leases"), ("", "endpoints"), ("", "configmaps")):
            if resource in lock:
                yield from _own_object(group, resource, lease_name(version, flags), "get", "update")
    if is_on(flags, "write-status-configmap"):
        yield from _own_object("", "configmaps", value_of(flags, "status-config-map-name"), "get", "update", "delete")
    if "priority" in expanders(flags):  # it watches the whole namespace, so a name cannot narrow the rule
        yield Rule("", ("configmaps",), ("list", "watch"), namespaced=True)


def _own_object(group: str, resource: str, name: str, *verbs: str) -> Iterator[Rule]:
    """The rules to create and use one named object. They are two, since RBAC cannot limit `create` to a name."""
    yield Rule(group, (resource,), ("create",), namespaced=True)
    yield Rule(group, (resource,), verbs, (name,), namespaced=True)
