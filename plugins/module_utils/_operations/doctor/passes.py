"""Examines the traces that scheduled passes leave in a cluster."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress

from ..._diagnosis import nodes, passes
from ..._diagnosis.findings import Finding, corroborate
from ..._diagnosis.pods import timestamp
from ..._errors import NodefitError
from ..._kube import lease
from ..._kube.state import SHADOW_NAME, STATE_NAME, KubeStateStore
from ..._model.well_known import REMOVAL_TAINT
from ..._options.published import read_published
from ..._options.scale import Policy
from ..switch.record import read_record
from .cluster import Cluster
from .cron_jobs import find_schedules
from .report import Report, once
from .scaling import explain_passes


class Passes:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._namespace = cluster.options.namespace

    def exist(self) -> bool:
        return bool(self._real().state.last_pass or self._real().tried_at or self._schedules() or self._is_switched())

    def check(self, report: Report, claims: Mapping[str, set[str]]) -> None:
        """Runs every check of scheduled passes. `claims` gives each running Cluster Autoscaler's groups."""
        report.check("scheduled passes", self._cron_jobs)
        report.check("scheduled passes", lambda: self._traces(claims), corroborating=True)
        report.check("scheduled passes", self._shadow, corroborating=True)
        with suppress(NodefitError):  # listed by the check above
            state, is_working = self._real().state, self._real().make_plans
            if state.last_pass and (is_working or not claims):
                name = f"ConfigMap {self._namespace}/{STATE_NAME}"
                known = {"name": name, "installer": "nodefit scale", "image": "", "version": "", "replicas": 1}
                report.autoscalers.append(known | {"working": is_working, "groups": []})
                report.check("scaling", lambda: explain_passes(report, self._cluster, state, self._policy(report)))

    def _policy(self, report: Report) -> Policy:
        """The options of the last pass. Older releases publish none, and then the defaults stand in."""
        try:
            if "options" not in self._real().status:
                raise NodefitError("The last pass did not publish its options, so the defaults are assumed.")
            return read_published(self._real().status["options"])
        except NodefitError as error:
            report.skip("schedule's options", error)
            return read_published({})

    def _cron_jobs(self) -> Iterator[Finding]:
        for schedule in self._schedules():
            yield from passes.cron_job(schedule)

    def _traces(self, claims: Mapping[str, set[str]]) -> Iterator[Finding]:
        traces = self._real()
        yield from passes.stopped(traces, is_replaced=bool(claims))
        yield from passes.never_started(traces) if self._is_switched() and not claims else ()
        yield from corroborate(passes.last_outcome(traces), passes.unfinished(traces))
        yield from passes.beside_autoscalers(traces, claims)
        if not traces.make_plans:  # a pass that runs sees to its own taints, however long a drain takes
            yield from nodes.leftover_taints(self._cluster.nodes(), REMOVAL_TAINT.key, traces.now, owner_works=False)

    def _shadow(self) -> Iterator[Finding]:
        traces = self._read(SHADOW_NAME)
        if traces.status and (traces.are_recent or not self._real().make_plans):
            yield from passes.shadow(traces)

    @once
    def _real(self) -> passes.Traces:
        return self._read(lease.NAME)

    @once
    def _is_switched(self) -> bool:
        with suppress(NodefitError):  # a role from before may not read it
            return bool(read_record(self._cluster.kube, self._namespace))
        return False

    @once
    def _schedules(self) -> list[passes.Schedule]:
        return find_schedules(self._cluster.kube, self._cluster.version)

    def _read(self, name: str) -> passes.Traces:
        kube, now = self._cluster.kube, self._cluster.now
        store, held = KubeStateStore(kube, self._namespace, name), kube.find(lease.lease_path(self._namespace, name))
        spec = (held or {}).get("spec", {})
        locked_at = timestamp(spec.get("renewTime")) if spec.get("holderIdentity") else 0
        return passes.Traces(store.read(), store.read_status(), locked_at, bool(lease.holder_of(held, now)), now)
