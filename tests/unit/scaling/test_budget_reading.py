"""What a PodDisruptionBudget allows."""

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.budgets import read_budgets
from tests.unit.scaling.api import Api


@pytest.mark.parametrize(
    ("minor", "policy", "current", "desired", "evicts"),
    [
        (31, "AlwaysAllow", 0, 2, True),
        (31, None, 2, 2, True),
        (31, "IfHealthyBudget", 1, 2, False),
        (31, None, 0, 0, False),
        (31, "NotInventedYet", 2, 2, False),
        (17, None, 2, 2, False),
    ],
)
def test_an_unready_pod_may_go_as_the_policy_says(minor, policy, current, desired, evicts):
    spec = {"unhealthyPodEvictionPolicy": policy} if policy else {}
    budget = {"metadata": {}, "spec": spec, "status": {"currentHealthy": current, "desiredHealthy": desired}}
    assert read_budgets(Api(minor, poddisruptionbudgets=[budget]))[0].evicts_unhealthy == evicts
