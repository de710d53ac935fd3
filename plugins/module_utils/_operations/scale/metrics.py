"""The last pass as Prometheus metrics. All are gauges, since no process lives to count."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..._errors import NodefitError
from ..._options.scale import ScaleOptions

_COUNTS = {
    "nodes": "Nodes in the cluster.",
    "nodes_bought": "Nodes that the last pass added.",
    "nodes_removed": "Nodes that the last pass removed.",
    "nodes_draining": "Nodes that are being drained.",
    "pods_evicted": "Pods that the last pass evicted.",
    "pods_pending": "Pods that have no node.",
    "pods_unplaceable": "Pods that have no node, and get none.",
}
_GROUP_FIGURES = {
    "group_size": ("after", "Desired capacity of the group."),
    "group_min_size": ("min", "Its minimum size, with the timetable applied."),
    "group_max_size": ("max", "Its maximum size, with the timetable applied."),
}


class Metrics:
    """A collector for prometheus_client, to be made as the pass ends. It holds figures, not the result."""

    def __init__(self, options: ScaleOptions, result: dict[str, Any], started: float) -> None:
        self._cluster = options.cluster_name or options.context or ",".join(options.groups)
        self._families = list(self._gauges(result, started))

    def collect(self) -> list[Any]:
        return self._families

    def _gauges(self, result: dict[str, Any], started: float) -> Iterator[Any]:
        yield self._gauge("last_pass_timestamp_seconds", "When the last pass ended.", time.time())
        yield self._gauge("last_pass_duration_seconds", "How long it took.", time.monotonic() - started)
        yield self._gauge("last_pass_success", "1 if it succeeded.", not result.get("failed"))
        if not result.get("summary"):
            return
        yield self._gauge("paused", "1 while scaling is paused.", bool(result["paused"]))
        yield self._gauge("hourly_cost_dollars", "What the managed groups cost.", result["cost"]["after"])
        for name, text in _COUNTS.items():
            yield self._gauge(name, text, result["summary"][name])
        for name, (key, text) in _GROUP_FIGURES.items():
            yield self._gauge(name, text, {group["name"]: group[key] for group in result["groups"]}, "group")
        problems = {group["name"]: bool(group["problem"]) for group in result["groups"]}
        yield self._gauge("group_problem", "1 if something keeps the group from growing.", problems, "group")
        kept = Counter(node["code"] for node in result["nodes"] if node["action"] == "keep")
        yield self._gauge("nodes_kept", "Nodes that stay, by reason.", kept, "reason")

    def _gauge(self, name: str, text: str, values: Any, label: str = "") -> Any:
        from prometheus_client.core import GaugeMetricFamily

        family = GaugeMetricFamily(f"nodefit_{name}", text, labels=["cluster", label] if label else ["cluster"])
        for key, value in values.items() if label else [("", values)]:
            family.add_metric([self._cluster, key], value)
        return family


def with_metrics_file(options: ScaleOptions, make_pass: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Makes the pass and writes its metrics. One that finds the lock held writes none, so a stuck lock shows."""
    started = time.monotonic()
    try:
        result = make_pass()
    except NodefitError as error:
        _write(options, error.as_result(), started)
        raise
    if "locked_by" not in result:
        _write(options, result, started)
    return result


def _write(options: ScaleOptions, result: dict[str, Any], started: float) -> None:
    if not options.metrics_file:
        return
    from prometheus_client import write_to_textfile

    try:
        write_to_textfile(os.fspath(Path(options.metrics_file).expanduser()), Metrics(options, result, started))
    except OSError as error:
        problem = f"Cannot write {options.metrics_file}: {error.strerror}. Correct the option metrics_file."
        if not result.get("failed"):  # the pass's own failure matters more
            raise NodefitError(f"{result['msg']} {problem}", **result) from error
