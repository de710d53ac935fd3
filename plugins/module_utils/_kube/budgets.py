"""Reads disruption budgets."""

from __future__ import annotations

from .._libraries import field
from .._model.pods import PodDisruptionBudget, PodSelector
from .client import Kube
from .wire import LabelSelector, Metadata, Wire, selector


class _Spec(Wire):
    selector: LabelSelector | None = None


class _Status(Wire):
    disruptions_allowed: int = 0
    observed_generation: int = 0


class _Budget(Wire):
    metadata: Metadata
    spec: _Spec
    status: _Status = field(default_factory=_Status)


def read_budgets(kube: Kube) -> list[PodDisruptionBudget]:
    """A budget whose status is out of date allows nothing, as in the Eviction API."""
    return [
        PodDisruptionBudget(
            f"{each.metadata.namespace}/{each.metadata.name}",
            PodSelector(selector(each.spec.selector), (each.metadata.namespace,)),
            each.status.disruptions_allowed if each.status.observed_generation >= each.metadata.generation else 0,
        )
        for each in kube.items(f"/apis/policy/{'v1' if kube.minor >= 21 else 'v1beta1'}/poddisruptionbudgets", _Budget)
    ]
