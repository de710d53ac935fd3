"""Tidies a cluster whose schedule has stopped, and says what the user still has to do."""

from __future__ import annotations

from contextlib import suppress

from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._kube.objects import path_of, title_of
from ..pause.reopen import reopen_nodes
from ..switch.record import read_record


def tidy_up(kube: Kube, namespace: str) -> tuple[list[str], list[str]]:
    """Returns the changes and the warnings."""
    changes, warnings = reopen_nodes(kube, namespace)
    with suppress(NodefitError):  # a pass's identity may not read these
        if (record := read_record(kube, namespace)) and not kube.get(path_of(record.workload))["spec"]["replicas"]:
            warnings.append(
                f"At {kube.server}, the {title_of(record.workload)} has been stopped since the switch. "
                "Unless another schedule scales this cluster, run the playbook nodefit.autoscaler.switch_back."
            )
    return changes, warnings
