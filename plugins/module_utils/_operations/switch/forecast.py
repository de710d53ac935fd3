"""Says which pods the first hour after a switch would evict, if the load stays as it is."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from ..._cluster_autoscaler.install import Install
from ..._kube.client import Kube
from ..._kube.installs import read_pods
from ..._libraries import msgspec
from ..._model.snapshot import Snapshot
from ..._options.scale import ScaleOptions
from ..._planner.plan import Eviction
from ..scale.simulator import Simulator

_HOUR, _PODS_SHOWN = 3600, 10


def first_hour(kube: Kube, install: Install, snapshot: Snapshot, options: ScaleOptions) -> list[dict[str, Any]]:
    """By workload. Those that mind an eviction most come first."""
    its_own = {pod["metadata"]["uid"] for pod in read_pods(kube, install)}
    snapshot = msgspec.structs.replace(snapshot, pods=[pod for pod in snapshot.pods if pod.uid not in its_own])
    by_workload: dict[str, list[Eviction]] = defaultdict(list)
    for made in Simulator(snapshot, options).run(_HOUR):
        for each in (each for evictions in made.outcome.evictions.values() for each in evictions):
            by_workload[each.pod.workload].append(each)
    real = {pod.uid for pod in snapshot.pods}
    rows = [_row(workload, evictions, real) for workload, evictions in sorted(by_workload.items())]
    return sorted(rows, key=lambda row: (not row["stateful"], not row["single"], -row["count"]))


def _row(workload: str, evictions: list[Eviction], real: set[str]) -> dict[str, Any]:
    pod_class = evictions[0].pod.pod_class
    return {
        "workload": workload,
        "count": len(evictions),
        # One that is moved twice has no name yet.
        "pods": [str(each.pod) for each in evictions if each.pod.uid in real][:_PODS_SHOWN],
        "stateful": pod_class.owner_kind == "StatefulSet" or bool(pod_class.claims),
        "single": any(each.is_only_replica for each in evictions),
    }
