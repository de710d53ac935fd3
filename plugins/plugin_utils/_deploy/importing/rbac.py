"""Finds the RBAC rules that someone added to an install. The autoscaler's own rules come from its version."""

from __future__ import annotations

from itertools import product
from typing import Any

# What upstream's chart and examples grant, or have granted: API groups, resources and verbs.
_READ = "get list watch"
_STOCK = (
    ("core", "namespaces persistentvolumeclaims persistentvolumes pods replicationcontrollers services", _READ),
    ("core", "resourcequotas", _READ),
    ("core", "nodes", f"{_READ} update"),
    ("core", "events", "create patch"),
    ("core", "endpoints", "create patch get update"),
    ("core", "pods/eviction", "create"),
    ("core", "pods/status", "update"),
    ("core", "podtemplates", f"{_READ} create update patch"),
    ("core", "configmaps", _READ),
    ("apps extensions", "daemonsets deployments replicasets statefulsets", _READ),
    ("batch extensions", "cronjobs jobs", f"{_READ} patch"),
    ("policy", "poddisruptionbudgets", _READ),
    ("storage.k8s.io", "csidrivers csinodes csistoragecapacities storageclasses volumeattachments", _READ),
    ("resource.k8s.io", "deviceclasses resourceclaims resourceslices", _READ),
    ("coordination.k8s.io", "leases", "create get update"),
    ("autoscaling.x-k8s.io", "capacitybuffers capacityquotas", _READ),
    ("autoscaling.x-k8s.io", "capacitybuffers/status capacityquotas/status", "update patch"),
    ("autoscaling.x-k8s.io", "provisioningrequests provisioningrequests/status", f"{_READ} update patch"),
)
_STOCK_IN_NAMESPACE = (*_STOCK, ("core", "configmaps", "create update delete"))


def added_rules(rules: list[dict[str, Any]], namespaced: bool) -> list[dict[str, Any]]:
    table = _STOCK_IN_NAMESPACE if namespaced else _STOCK
    stock = {right for row in table for right in product(*map(str.split, row))}
    return [rule for rule in rules if "nonResourceURLs" in rule or not _rights(rule) <= stock]


def _rights(rule: dict[str, Any]) -> set[tuple[str, ...]]:
    groups = [group or "core" for group in rule.get("apiGroups", ())]
    return set(product(groups, rule.get("resources", ()), rule.get("verbs", ())))
