"""A ConfigMap that tells people how the last pass went. No pass reads it."""

from __future__ import annotations

from collections import Counter
from datetime import datetime, timezone
from typing import Any

from ..._diagnosis.redaction import redact
from ..._kube.client import Kube, KubeError
from ..._kube.objects import apply

NAME = "nodefit-status"
FORMAT = 1

# These keep the largest cluster's status well within a ConfigMap's megabyte.
_MOST_ROWS, _MOST_GROUPS, _LONGEST_LINE = 30, 500, 1000


def write_status(kube: Kube, namespace: str, result: dict[str, Any]) -> None:
    """It is a courtesy, so a failure only adds a warning to the result."""
    import yaml

    text = yaml.dump(_status(result, kube.now()), Dumper=yaml.CSafeDumper, sort_keys=False, width=_LONGEST_LINE)
    manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": NAME, "namespace": namespace}}
    try:
        apply(kube, {**manifest, "data": {"format": str(FORMAT), "status": text}})
    except KubeError as error:
        result.get("warnings", []).append(f"The status was not written. {error}")


def _status(result: dict[str, Any], now: float) -> dict[str, Any]:
    waiting = [f"{each['workload']} ({each['count']}): {each['reason']}" for each in result.get("pending", ())]
    status = {
        "time": f"{datetime.fromtimestamp(now, timezone.utc):%Y-%m-%d %H:%M:%S} UTC",
        "outcome": "failed" if result.get("failed") else "paused" if result["paused"] else "succeeded",
        "message": redact(result["msg"])[:_LONGEST_LINE],
        "open_windows": result.get("windows"),
        "changes": _some(result.get("changes", [])),
        "warnings": _some([redact(warning) for warning in result.get("warnings", ())]),
        "dollars_an_hour": result.get("cost", {}).get("after"),
        "groups": {group["name"]: _group(group) for group in result.get("groups", [])[:_MOST_GROUPS]},
        "why_pods_wait": _some(waiting),
        "why_nodes_stay": dict(Counter(node["code"] for node in result.get("nodes", ()) if node["action"] == "keep")),
    }
    return {key: value for key, value in status.items() if value}


def _group(group: dict[str, Any]) -> str:
    return f"size {group['after']} ({group['min']} to {group['max']})" + ", cannot grow" * bool(group["problem"])


def _some(lines: list[str]) -> list[str]:
    rest = len(lines) - _MOST_ROWS
    return [line[:_LONGEST_LINE] for line in lines[:_MOST_ROWS]] + [f"and {rest} more"] * (rest > 0)
