"""Which cluster a kubeconfig leads to, and whether a group belongs to it."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from enum import Enum

from ..._libraries import Struct
from ..._options.names import TAG_PREFIX
from .groups import Group

_OWNER_PREFIX = "kubernetes.io/cluster/"
_OWNER_TAGS = ("eks:cluster-name", "KubernetesCluster")
# Tags that begin with one of these say which cluster a group is for.
CLUSTER_TAGS = (_OWNER_PREFIX, *_OWNER_TAGS, TAG_PREFIX)


class Membership(Enum):
    OWN = "own"
    UNPROVED = "unproved"
    FOREIGN = "foreign"


class Identity(Struct, frozen=True, omit_defaults=True):
    # Of the kube-system namespace, which lives exactly as long as the cluster.
    uid: str = ""
    # What EKS, or the ownership tags of the nodes' groups, call the cluster.
    names: tuple[str, ...] = ()
    # The names in those groups' discovery tags, which users choose freely.
    aliases: tuple[str, ...] = ()
    # EKS clusters that have another endpoint and another CA.
    other_clusters: tuple[str, ...] = ()

    def including(self, groups: Iterable[Group], joined: Collection[str]) -> Identity:
        """Adds the names on each group that holds one of the `joined` instances."""
        own = [group for group in groups if _holds_any(group, joined)]
        names = sorted({*self.names, *(name for group in own for name in owners(group))})
        aliases = sorted({*self.aliases, *(name for group in own for name in discovery_names(group))})
        return Identity(self.uid, tuple(names), tuple(aliases), self.other_clusters)

    def membership(self, group: Group, joined: Collection[str]) -> Membership:
        """Nodes are the best evidence, then ownership tags. Discovery tags get copied, so they come last."""
        owned_by, discovered_by = owners(group), discovery_names(group)
        if _holds_any(group, joined) or owned_by.intersection(self.names):
            return Membership.OWN
        if owned_by and (self.names or owned_by.intersection(self.other_clusters)):
            return Membership.FOREIGN
        if not owned_by and discovered_by.intersection((*self.names, *self.aliases)):
            return Membership.OWN
        is_for_another = not owned_by and discovered_by.intersection(self.other_clusters)
        return Membership.FOREIGN if is_for_another else Membership.UNPROVED


def owners(group: Group) -> set[str]:
    """The clusters that EKS, kOps or the cloud provider count the group to."""
    names = {key.removeprefix(_OWNER_PREFIX) for key in group.tags if key.startswith(_OWNER_PREFIX)}
    return names | {group.tags[key] for key in _OWNER_TAGS if group.tags.get(key)}


def discovery_names(group: Group) -> set[str]:
    names = (key.removeprefix(TAG_PREFIX) for key in group.tags if key.startswith(TAG_PREFIX))
    return {name for name in names if "/" not in name and name != "enabled"}


def claimed_by(group: Group) -> set[str]:
    """The clusters that the group's best tags name."""
    return owners(group) or discovery_names(group)


def why_not_own(group: Group, membership: Membership) -> str:
    """Why nothing may be written to a group whose membership is disproved, or cast in doubt by its instances."""
    if membership is Membership.FOREIGN:
        return f"it belongs to the cluster {', '.join(sorted(claimed_by(group)))}, and the kubeconfig leads to another"
    if membership is Membership.UNPROVED and any(each.state == "running" for each in group.instances):
        return "none of its instances has a node in this cluster"
    return ""


def _holds_any(group: Group, instance_ids: Collection[str]) -> bool:
    return any(instance.id in instance_ids for instance in group.instances)
