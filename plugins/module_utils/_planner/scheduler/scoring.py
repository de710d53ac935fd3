"""The scheduler's default scores. Both `placement` and the search for a mix of nodes use them."""

from __future__ import annotations

from typing import Any

from .arrays import Array, np

# The scheduler spreads replicas that have no spread constraints as if they had these maximum skews.
HOST_SKEW, ZONE_SKEW = 3, 5
# The weights of PodTopologySpread and TaintToleration, where each resource score has 1.
SPREAD_WEIGHT, TAINT_WEIGHT = 2, 3


def resource_score(cpu_left: Array, memory_left: Array) -> Array:
    """The scores for least and balanced allocation, added up. Less a constant, that is the smaller share left."""
    score: Array = np.minimum(cpu_left, memory_left)
    return score


def pod_weight(domains: Any) -> Any:
    """What each matching pod in a domain adds to `crowding`."""
    return np.log(domains + 2)


def crowding(pods: Any, domains: Any, max_skew: int) -> Any:
    """PodTopologySpread's score for one constraint, before it is normalised. A lower one is better."""
    return pods * pod_weight(domains) + (max_skew - 1)
