"""Which cluster a kubeconfig leads to, and whether a group belongs to it."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from enum import Enum

from .._libraries import Struct
from .groups import NodeGroup


class Membership(Enum):
    OWN = "own"
    UNPROVED = "unproved"
    FOREIGN = "foreign"


class Identity(Struct, frozen=True, omit_defaults=True):
    # Of the kube-system namespace, which lives exactly as long as the cluster.
    uid: str = ""
    # What the cloud, or the ownership tags of the nodes' groups, call the cluster.
    names: tuple[str, ...] = ()
    # The names in those groups' discovery tags, which users choose freely.
    aliases: tuple[str, ...] = ()
    # The cloud's managed clusters that have another endpoint and another CA.
    other_clusters: tuple[str, ...] = ()

    def including(self, groups: Iterable[NodeGroup], joined: Collection[str]) -> Identity:
        """Adds the names on each group that holds one of the `joined` instances."""
        own = [group for group in groups if group.holds_any(joined)]
        names = sorted({*self.names, *(name for group in own for name in group.owners)})
        aliases = sorted({*self.aliases, *(name for group in own for name in group.discovery_names)})
        return Identity(self.uid, tuple(names), tuple(aliases), self.other_clusters)

    def membership(self, group: NodeGroup, joined: Collection[str]) -> Membership:
        """Nodes are the best evidence, then ownership tags. Discovery tags get copied, so they come last."""
        owned_by, discovered_by = group.owners, group.discovery_names
        if group.holds_any(joined) or owned_by.intersection(self.names):
            return Membership.OWN
        if owned_by and (self.names or owned_by.intersection(self.other_clusters)):
            return Membership.FOREIGN
        if not owned_by and discovered_by.intersection((*self.names, *self.aliases)):
            return Membership.OWN
        is_for_another = not owned_by and discovered_by.intersection(self.other_clusters)
        return Membership.FOREIGN if is_for_another else Membership.UNPROVED


def why_not_own(group: NodeGroup, membership: Membership) -> str:
    """Why nothing may be written to a group whose membership is disproved, or cast in doubt by its instances."""
    if membership is Membership.FOREIGN:
        return f"it belongs to the cluster {', '.join(sorted(group.claimed_by))}, and the kubeconfig leads to another"
    if membership is Membership.UNPROVED and any(each.state == "running" for each in group.instances):
        return "none of its instances has a node in this cluster"
    return ""
