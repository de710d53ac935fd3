"""Sums a pass up for the people who read the status ConfigMap. No pass reads it."""

from __future__ import annotations

from collections import Counter
from typing import Any

from ..._diagnosis.redaction import redact
from ..._options.published import publish
from ..._options.scale import ScaleOptions
from ..._text import abridged, counted
from ..._units import format_duration
from ..._version import VERSION

# These keep the largest cluster's status well within a ConfigMap's megabyte.
_MOST_ROWS, _MOST_GROUPS, _LONGEST_LINE = 30, 500, 1000


def status(result: dict[str, Any], options: ScaleOptions) -> dict[str, Any]:
    pods = (*result.get("pending", ()), *result.get("expected", ()))
    waiting = [f"{each['workload']} ({each['count']}): {each['reason']}" for each in pods]
    fields = {
        "outcome": "failed" if result.get("failed") else "paused" if result["paused"] else "succeeded",
        "message": redact(result["msg"])[:_LONGEST_LINE],
        "cluster": options.cluster_name,
        "version": VERSION,
        "interval": options.expected_interval and format_duration(options.expected_interval),
        "open_windows": result.get("windows"),
        "changes": _some(result.get("changes", [])),
        "warnings": _some([redact(warning) for warning in result.get("warnings", ())]),
        "dollars_an_hour": result.get("cost", {}).get("after"),
        "groups": {group["name"]: _group(group) for group in result.get("groups", [])[:_MOST_GROUPS]},
        "retries": _some([redact(_retry(each)) for each in result.get("retries", ())]),
        "why_pods_wait": _some(list(map(redact, waiting))),
        "why_nodes_stay": dict(Counter(node["code"] for node in result.get("nodes", ()) if node["action"] == "keep")),
    }
    return {key: value for key, value in fields.items() if value} | {"options": publish(options)}


def _retry(retry: dict[str, Any]) -> str:
    subject = " ".join(filter(None, (retry["group"], retry["zone"], retry["node"]))) or "all groups"
    wasted = f"; {counted(len(retry['wasted']), 'node')} wasted" * bool(retry["wasted"])
    return f"{subject}: {retry['reason'].rstrip('.')}; next try from {retry['until']}{wasted}"


def _group(group: dict[str, Any]) -> str:
    return f"size {group['after']} ({group['min']} to {group['max']})" + ", cannot grow" * bool(group["problem"])


def _some(lines: list[str]) -> list[str]:
    return [line[:_LONGEST_LINE] for line in abridged(lines, _MOST_ROWS)]
