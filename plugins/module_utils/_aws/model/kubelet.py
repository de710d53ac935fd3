"""What a group's user data tells its kubelets. Snapshots store this, so it holds only labels, taints and numbers."""

from __future__ import annotations

from collections.abc import Sequence

from ..._libraries import Struct, field
from ..._model.labels import Taint
from ..._model.nodes import Resources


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
    )
