"""The statuses that a kubelet reports for a pod."""

from .kube import timestamp


def pod_status(pod, failure=None, exit_code=255):
    ready, now = failure is None, timestamp()
    conditions = {"Initialized": True, "Ready": ready, "ContainersReady": ready, "PodScheduled": True}
    return {
        "phase": "Pending" if failure == "ImagePullBackOff" else "Running",
        "startTime": now,
        "conditions": [
            {"type": kind, "status": str(value), "lastTransitionTime": now} for kind, value in conditions.items()
        ],
        "containerStatuses": [
            {"name": container["name"], "image": container["image"], "imageID": "", "ready": ready, "started": ready}
            | _state(container, failure, exit_code)
            for container in pod["spec"]["containers"]
        ],
    }


def _state(container, failure, exit_code):
    now = timestamp()
    if failure is None:
        return {"restartCount": 0, "state": {"running": {"startedAt": now}}}
    if failure == "ImagePullBackOff":
        waiting = {"reason": failure, "message": f'Back-off pulling image "{container["image"]}"'}
        return {"restartCount": 0, "state": {"waiting": waiting}}
    ending = (
        {"reason": failure, "exitCode": 137} if failure == "OOMKilled" else {"reason": "Error", "exitCode": exit_code}
    )
    waiting = {"reason": "CrashLoopBackOff", "message": f"back-off 40s restarting failed container={container['name']}"}
    return {
        "restartCount": 3,
        "state": {"waiting": waiting},
        "lastState": {"terminated": ending | {"startedAt": now, "finishedAt": now}},
    }
