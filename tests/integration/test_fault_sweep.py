"""Strikes each call of a pass in turn. A seeded sample runs by default, and all with NODEFIT_ALL_FAULTS=1."""

import os
import random
from collections import Counter
from dataclasses import replace
from itertools import product

import pytest

from tests.integration.faulting import (
    EVICT,
    QUICK,
    SET_DESIRED,
    TERMINATE,
    TightDrain,
    assert_unharmed,
    attempt,
    called,
    end_timers,
    lock_holder,
    no_waiting,  # noqa: F401
    outwait_doubt,
    outwait_lock,
)
from tests.integration.scaling import make_pass
from tests.sandbox import faults

EVERYTHING = bool(os.environ.get("NODEFIT_ALL_FAULTS"))
OPTIONS = {"scale_down_step_percentage": 1}
PASSES_TO_RECOVER = 2


class Purchase:
    """The new nodes do not join, so the pods are still pending when the next passes look."""

    decisive = SET_DESIRED

    def __init__(self, box):
        box.add_group("workers", "m5.large", desired=1)
        box.add_deployment("web", replicas=3, cpu="1500m")
        box.settle()
        box.hold_nodes()

    def check(self, box):
        assert {call.params["DesiredCapacity"] for call in called(box, SET_DESIRED)} == {3}
        assert not called(box, TERMINATE) + called(box, EVICT)
        assert_unharmed(box, {"workers": 3})


class Drain:
    """Terminated instances linger, so a second termination would lower the group's size again."""

    decisive = TERMINATE

    def __init__(self, box):
        box.add_group("workers", "m5.large", desired=4, zones="ab")
        box.add_deployment("web", replicas=4, cpu="700m")
        box.add_pdb("web", maxUnavailable=2)
        box.settle()
        self.lingering = box.hold_instances("Terminating")
        end_timers(box)

    def check(self, box):
        assert not called(box, SET_DESIRED)
        assert Counter(each.state for each in box.instances()) == {"InService": 2, "Terminating": 2}
        self.lingering.release()
        box.rebalance()
        assert_unharmed(box, {"workers": 2})
        assert not box.pending()


def die(box, *, once_performed):
    """To the servers, a pass whose every further call is turned away is the same as one that was killed."""
    refuse = faults.fail(400)

    def effect(exchange):
        box.fault(refuse, times=None)
        if once_performed:
            exchange.perform()
        return refuse(exchange)

    return effect


# The effect, how often it strikes (None is until the pass ends), and whether it is for writes only.
STRIKES = {
    "killed_before": (lambda box: die(box, once_performed=False), 1, True),
    "killed_after": (lambda box: die(box, once_performed=True), 1, True),
    "reply_lost": (lambda box: faults.lose_reply(), 1, True),
    "throttled": (lambda box: faults.throttle(), 1, False),
    "failing": (lambda box: faults.fail(500), None, False),
    "timed_out": (lambda box: faults.hang(), 1, False),
}
_calls_of = {}


def calls_of(box, scene):
    """Each call of an undisturbed pass, as its name, its number among those of that name, and whether it writes."""
    if scene not in _calls_of:
        stage = start(box, scene)
        assert attempt(box, **OPTIONS)["changed"]
        counts = Counter((call.name, call.write) for call in box.calls)
        stage.check(box)
        _calls_of[scene] = sorted((name, nth + 1, write) for (name, write), n in counts.items() for nth in range(n))
    return _calls_of[scene]


def start(box, scene):
    box.reset()
    stage = scene(box)
    box.audit_kube()
    return stage


def survive(box, scene, strike, name, nth):
    """Returns whether the call came: the number of a drain's rounds varies."""
    stage = start(box, scene)
    effect, times = STRIKES[strike][:2]
    fault = box.fault(effect(box), name, nth=nth, times=times)
    impatient = replace(QUICK, aws_read_timeout=1, kube_read_timeout=1)
    attempt(box, timings=impatient if strike == "timed_out" else QUICK, **OPTIONS)
    box.clear_faults()

    # Prices are optional. Any other read that fails ends the removals.
    if strike == "failing" and fault.hits and not (fault.hits[0].write or name.startswith("pricing")):
        first = next(number for number, call in enumerate(box.calls) if call is fault.hits[0])
        assert not {TERMINATE, EVICT} & {call.name for call in box.calls[first:]}
    assert set(Counter(call.params["InstanceId"] for call in called(box, TERMINATE)).values()) <= {1}
    assert not lock_holder(box) or strike.startswith("killed") or "leases" in name
    outwait_lock(box)
    for _ in range(PASSES_TO_RECOVER):
        box.settle()
        if scene is not Purchase:
            outwait_doubt()
        if not make_pass(box, **OPTIONS)["changed"]:
            break
    stage.check(box)
    return bool(fault.hits)


@pytest.mark.parametrize(
    ("scene", "strike"),
    [*product([Purchase, Drain], STRIKES), *product([TightDrain], STRIKES if EVERYTHING else ["killed_after"])],
)
def test_no_fault_does_harm_or_outlasts_the_next_passes(box, subtests, scene, strike):
    targets = [(name, nth) for name, nth, write in calls_of(box, scene) if write or not STRIKES[strike][2]]
    if not EVERYTHING:
        targets = sorted({(scene.decisive, 1), random.Random(strike).choice(targets)})
    struck = 0
    for name, nth in targets:
        with subtests.test(call=name, nth=nth):
            struck += survive(box, scene, strike, name, nth)
    print(f"{scene.__name__}, {strike}: struck {struck} of {len(targets)} calls")
    assert struck >= len(targets) / 2
