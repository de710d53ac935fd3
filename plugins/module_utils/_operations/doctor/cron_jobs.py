"""Finds the CronJobs that run `nodefit scale`, and how their last Jobs ended."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..._cluster_autoscaler.versions import Version
from ..._diagnosis.passes import Schedule
from ..._kube.client import Kube, KubeError

_SCALE = re.compile(r"nodefit\b.*\bscale\b")
_LAST_LINES = 3


def find_schedules(kube: Kube, kubernetes: Version) -> list[Schedule]:
    api = "v1" if kubernetes.within("1.21") else "v1beta1"
    return [
        Schedule(
            each["metadata"]["namespace"],
            each["metadata"]["name"],
            each["spec"].get("suspend", False),
            tuple(_failure(kube, each["metadata"])),
        )
        for each in kube.items(f"/apis/batch/{api}/cronjobs")
        if any(map(_runs_scale, each["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]))
    ]


def _runs_scale(container: dict[str, Any]) -> bool:
    return bool(
        _SCALE.search(" ".join((container["image"], *container.get("command", ()), *container.get("args", ()))))
    )


def _failure(kube: Kube, cron_job: dict[str, Any]) -> Iterator[str]:
    namespace = cron_job["namespace"]
    endings = [
        (job["metadata"]["creationTimestamp"], job["metadata"]["name"], each["type"], each.get("message", ""))
        for job in kube.items(f"/apis/batch/v1/namespaces/{namespace}/jobs")
        if any(owner["uid"] == cron_job["uid"] for owner in job["metadata"].get("ownerReferences", ()))
        for each in job.get("status", {}).get("conditions", ())
        if each["type"] in ("Complete", "Failed") and each["status"] == "True"
    ]
    __, name, outcome, message = max(endings, default=("", "", "", ""))
    if outcome == "Failed":
        yield f"Its last Job, {name}, failed: {message}"
        pods = f"/api/v1/namespaces/{namespace}/pods"
        with suppress(KubeError):  # the pod or its log may be gone, and the failure stands without them
            for pod in kube.get(pods, labelSelector=f"job-name={name}")["items"][-1:]:
                log = kube.request("GET", f"{pods}/{pod['metadata']['name']}/log", query={"tailLines": _LAST_LINES})
                yield from log.decode(errors="replace").splitlines()
