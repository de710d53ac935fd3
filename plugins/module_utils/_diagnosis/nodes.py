"""What the nodes show by themselves."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._model.labels import Taint
from .._model.nodes import Node
from .._model.well_known import BETA_ZONE, ZONE
from .._text import some
from .._units import format_duration
from .commands import command
from .findings import Finding, finding

DELETION_TAINT = "ToBeDeletedByClusterAutoscaler"
# As the AWS VPC and host-local network plugins say it.
NO_ADDRESS = r"failed to assign an IP address to container|no IP addresses available in range"

_UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"
_INITIALIZATION = 300
# Evictions are retried for 2 minutes and pods get 10 more to end, so a removal at work is younger than this.
_LONGEST_REMOVAL = 20 * 60


def identities(nodes: list[Node], now: float) -> Iterator[Finding]:
    machines = [node for node in nodes if _is_settled_machine(node, now)]
    if nameless := [node.name for node in machines if not node.provider_id]:
        evidence = (f"Node {name} has no spec.providerID." for name in nameless)
        summary = f"Nodes without a provider ID look unregistered, and can be terminated undrained: {some(nameless)}."
        yield finding("provider-id-missing", evidence, summary)
    if nowhere := [node.name for node in machines if not {ZONE, BETA_ZONE} & node.labels.keys()]:
        yield finding("topology-labels-missing", (f"Node {name} has no label {ZONE}." for name in nowhere))


def leftover_taints(nodes: list[Node], key: str, now: float, owner_works: bool) -> Iterator[Finding]:
    """Finds removal taints that nobody will lift. A taint's value is the time at which it was set."""
    marked = {node.name: _age(taint, now) for node in nodes for taint in node.taints if taint.key == key}
    if stuck := {name: age for name, age in marked.items() if not owner_works or age is None or age > _LONGEST_REMOVAL}:
        evidence = (
            f"Node {name} has the taint {key}{f', set {format_duration(age)} ago' if age else ''}."
            for name, age in stuck.items()
        )
        lift = command("kubectl", "taint", "node", *stuck, f"{key}-")
        yield finding("taint-leftover", evidence, fix=f"Run {lift}, and uncordon those that are cordoned.")


def addresses(network_failures: dict[str, str]) -> Iterator[Finding]:
    """Finds pods that get no IP address, given the kubelet's latest message for each pod."""
    if starved := [pod for pod, message in network_failures.items() if re.search(NO_ADDRESS, message)]:
        yield finding("addresses-exhausted", (f"Pod {pod}: {network_failures[pod]}" for pod in starved))


def _age(taint: Taint, now: float) -> float | None:
    return now - int(taint.value) if taint.value.isdecimal() else None


def _is_settled_machine(node: Node, now: float) -> bool:
    is_virtual = node.labels.get("type") == "virtual-kubelet" or node.labels.get("eks.amazonaws.com/compute-type") in (
        "fargate",
        "hybrid",
    )
    is_joining = now - node.created < _INITIALIZATION and any(taint.key == _UNINITIALIZED for taint in node.taints)
    return not (is_virtual or is_joining)
