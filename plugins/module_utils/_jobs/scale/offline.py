"""Saves what a pass would see, and plans from it later."""

from __future__ import annotations

from typing import Any

from ..._errors import NodefitError, did_you_mean
from ..._kube.client import Kube
from ..._kube.pods import PodReader
from ..._kube.state import StateStore
from ..._options.scale import ScaleOptions
from ..._scaling.model.identity import CLUSTER_TAGS
from ..._scaling.model.snapshot import Snapshot
from ..._scaling.planner import plan
from ..._scaling.result import result
from .deadline import deadline
from .observe import observe, read_refreshes


def take_snapshot(options: ScaleOptions) -> Snapshot:
    with deadline(options.max_pass_time):
        kube = Kube(options)
        snapshot, aws = observe(kube, options, StateStore(kube, options.namespace).read(), PodReader(kube))
        read_refreshes(aws, snapshot, [group.name for group in snapshot.groups if group.instances])
    # Tags are free text, and only those of the cluster, EKS and Cluster Autoscaler bear on a plan.
    for group in snapshot.groups:
        for key in [key for key in group.tags if not key.startswith((*CLUSTER_TAGS, "eks:"))]:
            del group.tags[key]
    return snapshot


def plan_from(snapshot: Snapshot, options: ScaleOptions) -> dict[str, Any]:
    known = [group.name for group in snapshot.groups]
    for name in set(options.groups).difference(known):
        raise NodefitError(f"The snapshot has no group {name}.{did_you_mean(name, known)} Correct the option groups.")
    snapshot.groups = [group for group in snapshot.groups if group.name in (options.groups or known)]
    return result(plan(snapshot, options))
