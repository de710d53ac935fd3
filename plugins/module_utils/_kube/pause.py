"""The ConfigMap by which an operator pauses all passes."""

from __future__ import annotations

from .._errors import NodefitError
from .._model.snapshot import Pause
from .._options.loading import load
from .._options.timetable import PauseSwitch, parse_moment
from .client import Reader

NAME = "nodefit-pause"


def pause_path(namespace: str) -> str:
    return f"/api/v1/namespaces/{namespace}/configmaps/{NAME}"


def read_pause(kube: Reader, namespace: str) -> Pause | None:
    found = kube.find(pause_path(namespace))
    if found is None:
        return None
    by = f"the ConfigMap {namespace}/{NAME}"
    try:
        switch = load(PauseSwitch, found.get("data") or {})
    except NodefitError as error:  # whoever made it wanted a pause
        return Pause(f"{by}, with no end, since it cannot be read: {str(error).rstrip('.')}")
    created = parse_moment(found["metadata"]["creationTimestamp"])
    ends = (switch.until, None if switch.duration is None else created + switch.duration)
    by = f"{by} ({switch.reason[:200]})" if switch.reason else by
    return Pause(by, max(filter(None, ends), default=None), switch.removals_only)
