"""The options that limit the whole cluster: max_nodes_total, max_cores_total and max_cost_total."""

from __future__ import annotations

import math
from typing import NamedTuple

from ..._options.scale import Policy
from ..reasons import Cause, Obstacle

# Prices are floats, so a sum that should equal the limit may pass it by a hair.
_ROUNDING = 1e-9


class Totals(NamedTuple):
    """An amount of each thing that is limited."""

    nodes: float = 0
    cores: float = 0
    cost: float = 0

    def plus(self, other: Totals, times: int = 1) -> Totals:
        return Totals(*(mine + times * theirs for mine, theirs in zip(self, other, strict=True)))


def remaining(policy: Policy, used: Totals) -> Totals:
    """How much more the cluster may have."""
    limits = (math.inf if limit is None else limit for limit in _limits(policy))
    return Totals(*(limit - amount + _ROUNDING for limit, amount in zip(limits, used, strict=True)))


def exceeded_limit(policy: Policy, used: Totals, node: Totals) -> Obstacle | None:
    """The first limit that one more such node would pass."""
    for name, limit, needed, left in zip(Totals._fields, _limits(policy), node, remaining(policy, used), strict=True):
        if needed > left:
            verb = "the cluster is at" if name == "nodes" else "its node would pass"
            return Obstacle(Cause.CLUSTER_LIMIT, f"{verb} max_{name}_total ({limit})")
    return None


def is_limited(policy: Policy) -> bool:
    return _limits(policy) != (None, None, None)


def _limits(policy: Policy) -> tuple[float | None, ...]:
    return policy.max_nodes_total, policy.max_cores_total, policy.max_cost_total
