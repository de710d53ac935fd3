"""Examines the traces that scheduled passes leave in a cluster."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from ..._diagnosis import nodes, passes
from ..._diagnosis.findings import Finding, corroborate
from ..._diagnosis.pods import timestamp
from ..._documents import parse_yaml
from ..._errors import NodefitError
from ..._kube import lease
from ..._kube.state import SHADOW_NAME, STATE_NAME, STATUS_NAME, KubeStateStore
from ..._model.state import State
from ..._model.well_known import REMOVAL_TAINT
from ..._options.published import read_published
from ..._options.scale import Policy
from .cluster import Cluster
from .cron_jobs import find_schedules
from .report import Report, once
from .scaling import explain_passes


class Passes:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._namespace = cluster.options.namespace

    def exist(self) -> bool:
        return bool(self._state().last_pass or self._lease() or self._schedules())

    def check(self, report: Report, claims: Mapping[str, set[str]]) -> None:
        """Runs every check of scheduled passes. `claims` gives each running Cluster Autoscaler's groups."""
        report.check("scheduled passes", self._cron_jobs)
        report.check("scheduled passes", lambda: self._traces(claims), corroborating=True)
        report.check("scheduled passes", self._shadow, corroborating=True)
        with suppress(NodefitError):  # listed by the check above
            state = self._state()
            is_working = passes.is_recent(state, self._cluster.now)
            if state.last_pass and (is_working or not claims):
                name = f"ConfigMap {self._namespace}/{STATE_NAME}"
                known = {"name": name, "installer": "nodefit scale", "image": "", "version": "", "replicas": 1}
                report.autoscalers.append(known | {"working": is_working, "groups": []})
                report.check("scaling", lambda: explain_passes(report, self._cluster, state, self._policy(report)))

    def _policy(self, report: Report) -> Policy:
        """The options of the last pass. Older releases publish none, and then the defaults stand in."""
        try:
            if "options" not in self._status():
                raise NodefitError("The last pass did not publish its options, so the defaults are assumed.")
            return read_published(self._status()["options"])
        except NodefitError as error:
            report.skip("schedule's options", error)
            return read_published({})

    def _cron_jobs(self) -> Iterator[Finding]:
        for schedule in self._schedules():
            yield from passes.cron_job(schedule)

    def _traces(self, claims: Mapping[str, set[str]]) -> Iterator[Finding]:
        state, held, now = self._state(), self._lease(), self._cluster.now
        locked_at = _renewed_at(held)
        yield from passes.stopped(state, now, is_replaced=bool(claims))
        outcome = passes.last_outcome(self._status()) if passes.is_recent(state, now, locked_at) else ()
        yield from corroborate(outcome, passes.unfinished(state, locked_at, bool(lease.holder_of(held, now)), now))
        yield from passes.beside_autoscalers(state, now, claims, locked_at)
        if not passes.is_recent(state, now):  # a pass that runs sees to its own taints, however long a drain takes
            yield from nodes.leftover_taints(self._cluster.nodes(), REMOVAL_TAINT.key, now, owner_works=False)

    def _shadow(self) -> Iterator[Finding]:
        if not (status := self._read_status(f"{SHADOW_NAME}-status")):
            return
        state = KubeStateStore(self._cluster.kube, self._namespace, SHADOW_NAME).read()
        locked_at, now = _renewed_at(self._read_lease(SHADOW_NAME)), self._cluster.now
        is_replaced = passes.is_recent(self._state(), now) and not passes.is_recent(state, now, locked_at)
        if not is_replaced:
            yield from passes.shadow(state, status, locked_at, now)

    @once
    def _status(self) -> dict[str, Any]:
        return self._read_status(STATUS_NAME)

    @once
    def _state(self) -> State:
        return KubeStateStore(self._cluster.kube, self._namespace).read()

    @once
    def _lease(self) -> dict[str, Any] | None:
        return self._read_lease(lease.NAME)

    @once
    def _schedules(self) -> list[passes.Schedule]:
        return find_schedules(self._cluster.kube, self._cluster.version)

    def _read_status(self, name: str) -> dict[str, Any]:
        found = self._cluster.kube.find(f"/api/v1/namespaces/{self._namespace}/configmaps/{name}") or {}
        documents = parse_yaml(found.get("data", {}).get("status", ""), f"The ConfigMap {name}")
        return next((each for each in documents if isinstance(each, dict)), {})

    def _read_lease(self, name: str) -> dict[str, Any] | None:
        path = f"/apis/coordination.k8s.io/v1/namespaces/{self._namespace}/leases/{name}"
        found: dict[str, Any] | None = self._cluster.kube.find(path)
        return found


def _renewed_at(held: dict[str, Any] | None) -> float:
    return timestamp((held or {}).get("spec", {}).get("renewTime"))
