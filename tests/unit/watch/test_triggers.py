"""Which changes call for a pass, and when."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.labels import Taint
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.nodes import Node
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.pods import Pod
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.scale.watch import triggers
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.scale.watch.triggers import (
    LOAD,
    NODE,
    PENDING,
    Triggers,
    node_urgency,
    pod_urgency,
)
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.timings import Timings


@pytest.mark.parametrize(
    ("before", "after", "urgency"),
    [
        (None, "untried", None),
        ("untried", "unschedulable", PENDING),
        (None, "unschedulable", PENDING),
        ("unschedulable", "unschedulable", None),
        ("unschedulable", "nominated", None),
        ("nominated", "bound", PENDING),
        ("unschedulable", None, LOAD),
        ("untried", "bound", LOAD),
        ("bound", "bound", None),
        ("bound", None, LOAD),
        ("untried", None, None),
    ],
)
def test_pods(before, after, urgency):
    assert pod_urgency(*(state and Pod("web", node="one", state=state) for state in (before, after))) == urgency


def test_a_pod_that_lands_where_it_was_led_is_not_urgent():
    waiting, bound = Pod("web", state="unschedulable"), Pod("web", node="one", state="bound")
    assert [pod_urgency(waiting, bound, led_to) for led_to in ("one", "two")] == [LOAD, PENDING]


def test_a_node_that_is_being_removed_is_urgent_only_while_it_works():
    node = Node("one", {}, {"cpu": 1000}, taints=(Taint("nodefit.io/removing", "NoSchedule"),))
    assert node_urgency(node, replace(node, ready=False)) == node_urgency(node, None) == LOAD
    assert node_urgency(node, replace(node, cordoned=True)) == NODE


@pytest.mark.parametrize(
    ("change", "urgency"),
    [
        ({"ready": False}, NODE),
        ({"taints": (Taint("aws-node-termination-handler/spot-itn", "NoSchedule"),)}, NODE),
        ({"taints": (Taint("nodefit.io/removing", "NoSchedule"),)}, None),
        ({"attached_volumes": 1, "ready_changed": 5}, None),
    ],
)
def test_nodes(change, urgency):
    node = Node("one", {}, {"cpu": 1000})
    assert node_urgency(node, replace(node, **change)) == urgency
    assert node_urgency(None, node) == node_urgency(node, None) == NODE


def due_after(changes, **how):
    """When a pass is due, on a clock that jumps from one change to the next."""
    clock, waiting, subject = SimpleNamespace(now=0.0), sorted(changes, key=lambda each: each[0]), Triggers(Timings())

    def wait(seconds):
        if waiting and waiting[0][0] < clock.now + seconds:
            clock.now, urgency = waiting.pop(0)
            subject.note(urgency)
        else:
            clock.now += seconds + 1e-9

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(triggers, "time", SimpleNamespace(monotonic=lambda: clock.now))
        patch.setattr(subject._changed, "wait", wait)
        return subject.wait(60, **how) and clock.now


@given(st.lists(st.floats(0, 0.5), min_size=1, max_size=30))
def test_a_burst_is_gathered_whole_but_no_pod_waits_over_five_seconds(gaps):
    times = [sum(gaps[: number + 1]) for number in range(len(gaps))]
    due = due_after([(time, PENDING) for time in times])
    assert min(times[-1], times[0] + 4.99) < due < min(times[-1] + 1, times[0] + 5.01)


def test_a_new_node_does_not_wait_for_a_burst_and_a_drain_yields_only_to_what_is_urgent():
    assert due_after([(tenth / 10, PENDING) for tenth in range(40)] + [(1.05, NODE)]) == pytest.approx(1.25)
    assert due_after([(1, LOAD)]) == pytest.approx(11)
    assert not due_after([(1, LOAD)], only_urgent=True)
