"""What a group's user data tells its kubelets. Snapshots store this, so it holds only labels, taints and arithmetic."""

from __future__ import annotations

from collections.abc import Sequence

from ..._libraries import Struct, field
from ..._model.labels import Taint
from ..._model.nodes import Resources
from ..._model.well_known import EPHEMERAL_STORAGE
from ..._units import MIB
from .max_pods import UNKNOWN

# What hard eviction keeps back of a resource: the larger of some bytes and a share of its capacity.
Threshold = tuple[int, float]
# Those of the EKS images, which are also the kubelet's own.
USUAL_THRESHOLDS: dict[str, Threshold] = {"memory": (100 * MIB, 0.0), EPHEMERAL_STORAGE: (0, 0.1)}


class KubeletSettings(Struct, frozen=True, omit_defaults=True):
    # "amazon-linux", "bottlerocket" or "windows", if the user data shows it.
    family: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    # 0 leaves it to the image.
    max_pods: int = 0
    kube_reserved: Resources = field(default_factory=dict)
    system_reserved: Resources = field(default_factory=dict)
    # "raid0" or "raid10", if the kubelet's directory is on the instance's NVMe disks.
    local_disks: str = ""
    # nodeadm's, in the form that `max_pods.storable` gives.
    max_pods_expression: str = ""
    # By resource, those that the user data changes.
    thresholds: dict[str, Threshold] = field(default_factory=dict)

    def threshold(self, resource: str) -> Threshold:
        return self.thresholds.get(resource) or USUAL_THRESHOLDS[resource]


def least_of(options: Sequence[KubeletSettings]) -> KubeletSettings:
    """What a node is sure to offer if it may start with any of these."""
    if not options:
        return KubeletSettings()
    first = options[0]
    return KubeletSettings(
        first.family if all(each.family == first.family for each in options) else "",
        {key: value for key, value in first.labels.items() if all(each.labels.get(key) == value for each in options)},
        tuple(dict.fromkeys(taint for each in options for taint in each.taints)),
        min(each.max_pods for each in options),
        dict(sorted(pair for each in options for pair in each.kube_reserved.items())),
        dict(sorted(pair for each in options for pair in each.system_reserved.items())),
        first.local_disks if all(each.local_disks == first.local_disks for each in options) else "",
        first.max_pods_expression if len({each.max_pods_expression for each in options}) == 1 else UNKNOWN,
        {name: _highest([each.threshold(name) for each in options]) for one in options for name in one.thresholds},
    )


def _highest(thresholds: list[Threshold]) -> Threshold:
    return max(amount for amount, share in thresholds), max(share for amount, share in thresholds)
