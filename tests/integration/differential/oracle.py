"""Asks the real kube-scheduler on exactly which nodes each pod fits.

A scheduler hands its extender the nodes that passed all of its own filters. This extender notes them and refuses them
all, so no pod is bound and every pod is judged against the same cluster.
"""

import contextlib
import json

from tests.sandbox.kube import pod_path
from tests.sandbox.web import Reply, Server

SCHEDULER = "oracle"


def verdicts(box):
    """Node names by pod name, for the pods that name SCHEDULER. It starts afresh, so its caches cannot lag."""
    passed = {}

    def extend(request):
        asked = {key.lower(): value for key, value in json.loads(request.body).items()}
        passed.setdefault(asked["pod"]["metadata"]["name"], set(asked["nodenames"]))
        return Reply(200, b'{"NodeNames": []}', {"Content-Type": "application/json"})

    def asking():
        return box.kube.items("/api/v1/pods", fieldSelector=f"spec.schedulerName={SCHEDULER}")

    def all_judged():
        box.plane.check_alive()
        return all(pod["status"].get("conditions") for pod in asking())

    for pod in asking():
        if any(each["reason"] == "Unschedulable" for each in pod["status"].get("conditions", ())):
            box.kube.patch(f"{pod_path(pod)}/status", {"status": {"conditions": None}})  # an earlier verdict
    with contextlib.closing(Server(extend)) as extender:
        extenders = [{"urlPrefix": extender.url, "filterVerb": "filter", "nodeCacheCapable": True}]
        with box.plane.second_scheduler(profiles=[{"schedulerName": SCHEDULER}], extenders=extenders):
            box.wait(all_judged)
    return {pod["metadata"]["name"]: set() for pod in asking()} | passed
