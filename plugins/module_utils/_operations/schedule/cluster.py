"""Installs or removes a schedule as a CronJob and its supporting objects."""

from __future__ import annotations

from typing import Any

from ..._kube.client import Kube
from ..._kube.objects import CRON_JOB_KINDS, Manifest, find_labelled, path_of
from ..._options.loading import load
from ..._options.scale import ScaleOptions
from ..._options.schedule import ScheduleOptions
from ..deploy.changes import Change, diff_of
from ..deploy.plan import plan_deletions, plan_objects, require_references
from .rbac import LABELS, NAME
from .verify import verify_membership


def schedule_in_cluster(
    options: ScheduleOptions, check_mode: bool, *, scale: dict[str, Any], manifests: list[Manifest]
) -> dict[str, Any]:
    """Applies the manifests and deletes the schedule's other objects. `manifests` is empty for a removal."""
    each_pass = load(ScaleOptions, scale)
    kube, namespace = Kube(options), each_pass.namespace
    warnings = verify_membership(each_pass)
    changes: list[Change] = []
    if manifests:
        require_references(kube, namespace, options)
        changes += filter(None, plan_objects(kube, namespace, manifests, options.adopt, LABELS))
    owned = find_labelled(kube, LABELS, {namespace, *_earlier_namespaces(kube)}, CRON_JOB_KINDS)
    changes += plan_deletions(owned, keep=manifests)
    for change in [] if check_mode else changes:
        if change.verb == "Delete":  # by default, an old API would leave a CronJob's Jobs behind
            kube.delete(path_of(change.manifest), propagationPolicy="Background")
        else:
            change.make(kube)
    return {"changes": list(map(str, changes)), "diff": diff_of(changes), "warnings": warnings}


def _earlier_namespaces(kube: Kube) -> list[str]:
    """The namespaces of an earlier schedule. A CronJob left there would run with a separate lock."""
    binding = kube.find(f"/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/{NAME}") or {}
    return [subject["namespace"] for subject in binding.get("subjects", ()) if "namespace" in subject]
