"""Installs or removes a schedule as a CronJob or a Deployment, with its supporting objects."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._documents import walk
from ..._kube.client import Kube
from ..._kube.cluster_facts import cluster_uid
from ..._kube.objects import SCHEDULE_KINDS, Manifest, find_labelled, label_selector, path_of
from ..._options.loading import load
from ..._options.scale import ScaleOptions
from ..._options.schedule import ScheduleOptions
from ..._waiting import wait_until
from ..deploy.changes import Change, diff_of
from ..deploy.plan import deletion, plan_deletions, plan_objects, require_references
from .aftermath import tidy_up
from .identity import schedules_of
from .installed import Installed, as_stored, parse_options
from .paths import SchedulePaths
from .rbac import LABELS, NAME
from .rivals import refuse_rivals
from .verify import verify_membership

_WORKLOADS = ("CronJob", "Deployment")
# A pod gets 30 seconds to stop. One on a dead node never goes, and then the lock keeps it from acting for long.
_PATIENCE = 40


def read_installed(kube: Kube, namespace: str) -> Installed:
    return _installed(_owned(kube, namespace))


def schedule_in_cluster(
    options: ScheduleOptions,
    check_mode: bool,
    *,
    scale: dict[str, Any],
    manifests: list[Manifest],
    collections: str | None,
    is_switch: bool,
) -> dict[str, Any]:
    """Applies the manifests and deletes the schedule's other objects. `manifests` is empty for a removal."""
    each_pass = load(ScaleOptions, scale)
    kube, namespace = Kube(options), each_pass.namespace
    warnings = verify_membership(each_pass, checks_names=bool(manifests) and options.verify)
    owned, changes = _owned(kube, namespace), list[Change]()
    old = _installed(owned)
    # Passes that act are stopped before their rights go, or one could not free the lock.
    stops = bool(old.options) and not old.is_shadow and (each_pass.shadow or not manifests)
    stopped = [deletion(each) for each in owned if stops and each["kind"] in _WORKLOADS]
    if manifests:
        refuse_rivals(old, each_pass, _others(kube, options, each_pass, collections))
        warnings += old.losses(_installed(manifests), is_switch=is_switch)
        require_references(kube, namespace, options)
        changes += filter(None, plan_objects(kube, namespace, manifests, options.adopt, LABELS))
    changes += plan_deletions(owned, keep=[*manifests, *(each.manifest for each in stopped)])
    lines = list(map(str, stopped + changes))
    if stops and not check_mode:
        _make(kube, stopped)
        reopened, left_to_do = _stop(kube, old.options.get("namespace", "kube-system"))
        _make(kube, changes + [Change("Create", each, after=each) for each in manifests if each["kind"] in _WORKLOADS])
        lines, warnings = lines + reopened, warnings + left_to_do
    elif not check_mode:
        _make(kube, changes)
    return {"changes": lines, "diff": diff_of(stopped + changes), "warnings": warnings}


def _others(
    kube: Kube, options: ScheduleOptions, each_pass: ScaleOptions, collections: str | None
) -> Iterator[Installed]:
    """Read only if they are asked for, which a shadow and an upgrade do not."""
    yield from schedules_of(SchedulePaths(options), cluster_uid(kube), each_pass.cluster_name, collections)


def _make(kube: Kube, changes: list[Change]) -> None:
    for change in changes:
        if change.verb == "Delete":  # by default, an old API would leave a CronJob's Jobs behind
            kube.delete(path_of(change.manifest), propagationPolicy="Background")
        else:
            change.make(kube)


def _stop(kube: Kube, namespace: str) -> tuple[list[str], list[str]]:
    """Waits for the pods of a deleted workload to end, and reopens the nodes."""
    pods, selector = f"/api/v1/namespaces/{namespace}/pods", label_selector(LABELS)
    wait_until(lambda: not any(kube.items(pods, labelSelector=selector)), _PATIENCE)
    return tidy_up(kube, namespace)


def _owned(kube: Kube, namespace: str) -> list[Manifest]:
    return find_labelled(kube, LABELS, {namespace, *_earlier_namespaces(kube)}, SCHEDULE_KINDS)


def _installed(objects: list[Manifest]) -> Installed:
    data = {each["kind"]: each.get("data", {}) for each in objects}
    texts = data.get("ConfigMap", {})
    shown = {"method": "cronjob" if "CronJob" in data else "deployment"}
    is_stored = "schedule.yml" in texts
    return Installed(
        parse_options(ScaleOptions, texts.get("options.yml", "")),
        shown | (parse_options(ScheduleOptions, texts["schedule.yml"]) if is_stored else _settings_in(objects)),
        is_stored,
        frozenset(data.get("Secret", ())),
    )


def _settings_in(objects: list[Manifest]) -> dict[str, Any]:
    """What the pod of an earlier release cannot run without."""
    parts = {key: value for part in walk(objects) for key, value in part.items()}
    found = {
        "image": parts.get("image"),
        "image_pull_secrets": [each["name"] for each in parts.get("imagePullSecrets") or ()],
        "memory": (parts.get("limits") or {}).get("memory"),
        "history_claim": parts.get("claimName"),
    }
    return as_stored({name: value for name, value in found.items() if value})


def _earlier_namespaces(kube: Kube) -> list[str]:
    """The namespaces of an earlier schedule. A CronJob left there would run with a separate lock."""
    binding = kube.find(f"/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/{NAME}") or {}
    return [subject["namespace"] for subject in binding.get("subjects", ()) if "namespace" in subject]
