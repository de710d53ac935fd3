"""Random load, faults and passes on the real control plane. It runs for NODEFIT_SOAK_ROUNDS rounds, if that is set."""

import os
from collections import Counter
from random import Random

import pytest

from tests.integration.faulting import PROTECTED, attempt, no_waiting, outwait_lock  # noqa: F401
from tests.integration.scaling import AT_ONCE, make_pass, our_taints
from tests.sandbox import faults

ROUNDS = int(os.environ.get("NODEFIT_SOAK_ROUNDS", "0"))
OPTIONS = AT_ONCE | {"scale_down_step_percentage": 0.5, "drain_wait": "3s", "consolidate": True}
WORKLOADS = {"web": ("250m", "300Mi"), "api": ("700m", "1Gi"), "cache": ("300m", "3Gi"), "batch": ("1500m", "2Gi")}


@pytest.mark.skipif(not ROUNDS, reason="takes minutes")
def test_random_load_and_faults_cost_no_pod_and_end_at_a_steady_size(box):
    random, totals = Random(0), Counter()
    box.add_group("spread", "m5.large", zones="abc", max=15)
    box.add_group("large", "c5.2xlarge", max=6)
    box.add_group("weighted", overrides={"r5.xlarge": 2}, max=8)
    box.add_daemonset("agent")
    for name, (cpu, memory) in WORKLOADS.items():
        box.add_deployment(name, 0, cpu, memory)
    box.add_pdb("api", maxUnavailable=1)
    box.add_deployment("vital", 0, annotations=PROTECTED)
    box.slow_pods("cache", seconds=1)
    box.audit_kube()

    for _ in range(ROUNDS):
        if random.random() < 0.5:
            box.scale_deployment(random.choice(list(WORKLOADS)), random.choice([0, 2, 6, 14]))
            box.scale_deployment("vital", random.choice([0, 0, 2]))
        box.settle()
        if random.random() < 0.3:
            effect = random.choice([faults.throttle(), faults.fail(), faults.lose_reply(), faults.drop()])
            box.fault(effect, nth=random.randint(1, 40), times=random.choice([1, None]))
        result = attempt(box, **OPTIONS)
        totals.update(result.get("summary", {}), failed=result.get("failed", 0))
        box.clear_faults()
        outwait_lock(box)
        box.rebalance()
        assert not box.casualties

    def changes():
        box.settle()
        return make_pass(box, **OPTIONS)["changed"]

    assert not all(changes() for _ in range(30))
    assert not any(changes() for _ in range(5))
    print("Totals:", dict(totals))
    assert not (box.casualties or box.pending() or "NoSchedule" in our_taints(box).values())
    assert not [call for call in box.calls if "pods/vital" in call.path]
