"""Drains whose pods fit elsewhere only if the real scheduler is steered."""

from tests.integration.faulting import (
    EVICT,
    TightDrain,
    called,
    no_waiting,  # noqa: F401
)
from tests.integration.scaling import make_pass, our_taints
from tests.sandbox import faults


def test_each_pod_lands_where_the_plan_put_it(box):
    scene = TightDrain(box)
    box.audit_kube()
    [drained] = (node for node in make_pass(box)["nodes"] if node["action"] == "remove")
    assert set(our_taints(box)) <= {drained["name"]}
    scene.check(box)
    planned = [(each["pod"].split("/")[1].split("-")[0], each["destination"]) for each in drained["evictions"]]
    real = [(app, pod["spec"]["nodeName"]) for app in ("large", "small") for pod in box.pods(app)]
    assert sorted(planned) == sorted(real)


def test_no_pod_is_evicted_once_its_room_has_been_taken(box):
    scene = TightDrain(box)
    box.audit_kube()

    def take_the_room(call):
        for node in (scene.roomy, scene.narrow):
            box.add_pod(f"intruder-{node}", "300m", nodeName=node)

    box.fault(faults.after(take_the_room), "patch nodes")
    assert make_pass(box)["summary"]["nodes_draining"] == 1
    assert make_pass(box)["summary"]["nodes_reopened"] == 1
    assert not called(box, EVICT)
    assert not our_taints(box)
