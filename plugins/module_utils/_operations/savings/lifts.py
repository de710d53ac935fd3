"""Changes to a scenario that take a blocker away. Each takes the scenario last, and returns another."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import Any

from ..._libraries import msgspec
from ..._model.pods import PodClass
from ..._options.headroom import Headroom
from ..._options.loading import load
from .scenario import Scenario


def set_options(changes: dict[str, Any], scenario: Scenario) -> Scenario:
    return scenario.with_options(**changes)


def edit_workloads(changes: dict[str, dict[str, Any]], scenario: Scenario) -> Scenario:
    """`changes` holds fields of `PodClass`, by workload."""

    @cache
    def edited(pod_class: PodClass, workload: str) -> PodClass:
        return msgspec.structs.replace(pod_class, **changes[workload])

    pods = [
        msgspec.structs.replace(pod, pod_class=edited(pod.pod_class, workload), pinned=False)
        if (workload := pod.workload) in changes
        else pod
        for pod in scenario.snapshot.pods
    ]
    return scenario.with_cluster(pods=pods)


def make_ready(workload: str, scenario: Scenario) -> Scenario:
    pods = scenario.snapshot.pods
    return scenario.with_cluster(
        pods=[msgspec.structs.replace(pod, ready=True) if pod.workload == workload else pod for pod in pods]
    )


def delete_budgets(names: list[str], scenario: Scenario) -> Scenario:
    return scenario.with_cluster(budgets=[each for each in scenario.snapshot.budgets if each.name not in names])


def unannotate(name: str, scenario: Scenario) -> Scenario:
    nodes = scenario.snapshot.nodes
    return scenario.with_cluster(
        nodes=[msgspec.structs.replace(node, kept_by="") if node.name == name else node for node in nodes]
    )


def edit_group(name: str, scenario: Scenario, **changes: Any) -> Scenario:
    groups = scenario.snapshot.groups
    return scenario.with_cluster(
        groups=[msgspec.structs.replace(group, **changes) if group.name == name else group for group in groups]
    )


def unprotect(name: str, scenario: Scenario) -> Scenario:
    instances = next(group.instances for group in scenario.snapshot.groups if group.name == name)
    return edit_group(name, scenario, instances=tuple(msgspec.structs.replace(i, protected=False) for i in instances))


def drop_minimum(name: str, scenario: Scenario) -> Scenario:
    return edit_group(name, scenario, min_size=0).with_group_options(name, min_size=0)


def drop_threshold(scenario: Scenario) -> Scenario:
    for group in scenario.snapshot.groups:
        overrides = msgspec.structs.replace(group.overrides, gpu_utilization_threshold=None)
        scenario = edit_group(group.name, scenario, overrides=overrides)
    return scenario.with_group_options("*", scale_down_utilization_threshold=1)


def drop_headroom(scenario: Scenario) -> Scenario:
    entries = [replace(each, headroom=None) for each in scenario.options.group_options]
    return scenario.with_options(group_options=entries, **vars(load(Headroom, {})))
