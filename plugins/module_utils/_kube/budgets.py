"""Reads disruption budgets."""

from __future__ import annotations

from .._libraries import field
from .._model.pods import PodDisruptionBudget, PodSelector
from .client import Reader
from .wire import LabelSelector, Metadata, Wire, selector

# The minor version from which the Eviction API treats pods that are not Ready apart.
_EVICTS_UNHEALTHY = 20


class _Spec(Wire):
    selector: LabelSelector | None = None
    unhealthy_pod_eviction_policy: str = "IfHealthyBudget"


class _Status(Wire):
    disruptions_allowed: int = 0
    observed_generation: int = 0
    current_healthy: int = 0
    desired_healthy: int = 0


class _Budget(Wire):
    metadata: Metadata
    spec: _Spec
    status: _Status = field(default_factory=_Status)


def read_budgets(kube: Reader) -> list[PodDisruptionBudget]:
    """Returns every budget. One whose status is out of date allows nothing, as in the Eviction API."""
    return [
        PodDisruptionBudget(
            f"{each.metadata.namespace}/{each.metadata.name}",
            PodSelector(selector(each.spec.selector), (each.metadata.namespace,)),
            each.status.disruptions_allowed if each.status.observed_generation >= each.metadata.generation else 0,
            kube.minor >= _EVICTS_UNHEALTHY and _evicts_unhealthy(each),
        )
        for each in kube.items(f"/apis/policy/{'v1' if kube.minor >= 21 else 'v1beta1'}/poddisruptionbudgets", _Budget)
    ]


def _evicts_unhealthy(budget: _Budget) -> bool:
    """Applies the Eviction API's rule. Its reference asks clients to evict nothing under an unknown policy."""
    policy, status = budget.spec.unhealthy_pod_eviction_policy, budget.status
    is_healthy = status.current_healthy >= status.desired_healthy > 0
    return policy == "AlwaysAllow" or (policy == "IfHealthyBudget" and is_healthy)
