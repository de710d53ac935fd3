"""The doctor: of a cluster, or with no cluster of a log and of manifests."""

from __future__ import annotations

from typing import Any

from ..._errors import NodefitError
from ..._options.doctor import DoctorOptions
from .live import examine_cluster
from .offline import read_log, review_manifests
from .report import Report


def doctor(options: DoctorOptions, check_mode: bool = False) -> dict[str, Any]:
    """Examines what the options name, and returns the report. It only reads, also outside check mode."""
    if options.logs == options.manifests == "-":
        raise NodefitError("Standard input can serve only one of logs and manifests. Give a file for the other.")
    report = Report()
    if options.manifests:
        review_manifests(report, options.manifests, options.kubernetes_version)
    if options.logs:
        read_log(report, options.logs)
    if not (options.manifests or options.logs):
        examine_cluster(report, options)
    return report.result()
