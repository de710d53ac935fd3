"""Keeps a pass off the groups that may belong to another cluster.

A group with no evidence either way gets one try. If no node comes of it, all such groups are left alone.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ..._digest import digest
from ..._model.groups import NodeGroup
from ..._model.identity import Membership, why_not_own
from ..._model.snapshot import Snapshot
from ..._model.state import State

_TRIED = "none of the instances that were launched in it got a node in this cluster"


@dataclass(frozen=True)
class Proofs:
    cluster_uid: str
    # By group, as in `KnownGroup`.
    proved: Mapping[str, str]
    tried: Mapping[str, str]
    # Why each group that may belong to another cluster is left alone.
    foreign: Mapping[str, str]


def is_remembered(group: NodeGroup, state: State, cluster_uid: str) -> bool:
    """Whether an earlier pass has proved the group to be this cluster's. A state may have been restored elsewhere."""
    known = state.known(group.name)
    if state.cluster_uid is None:
        return bool(known.observed) and group.uid == known.uid
    return state.cluster_uid == cluster_uid and known.proof == _proof(group)


def prove_groups(snapshot: Snapshot, joined: Collection[str], provision_time: float) -> Proofs:
    """`joined` are the instances that have a node."""
    state, identity = snapshot.state, snapshot.identity.including(snapshot.groups, joined)
    tried = {name: known.tried for name, known in state.known_groups.items() if known.tried is not None}
    proved, foreign, unproved, bought = (
        {},
        {},
        {},
        {each.group for each in state.requests if each.at and each.is_on_its_way},
    )
    for group in snapshot.groups:
        membership = identity.membership(group, joined)
        if membership is Membership.OWN or is_remembered(group, state, identity.uid):
            proved[group.name] = _proof(group)
            tried.pop(group.name, None)
            continue
        if membership is Membership.FOREIGN:
            foreign[group.name] = why_not_own(group, membership)
            continue
        if group.instances and group.name in bought and group.uid == state.known(group.name).uid:
            tried[group.name] = group.launch_key
        unproved[group.name] = _doubt(group, tried.get(group.name), snapshot, provision_time)
    if doubted := next((name for name, why in unproved.items() if why), None):
        foreign |= {name: why or f"the group {doubted} has no node in this cluster" for name, why in unproved.items()}
    return Proofs(identity.uid, proved, tried, foreign)


def _doubt(group: NodeGroup, tried_with: str | None, snapshot: Snapshot, provision_time: float) -> str:
    """Why an unproved group gets no further try, if it gets none. Another launch template earns another try."""
    if tried_with is None:
        return why_not_own(group, Membership.UNPROVED)
    ages = [snapshot.now - snapshot.launched_at(each) for each in group.instances]
    return _TRIED if tried_with == group.launch_key and max(ages, default=provision_time) >= provision_time else ""


def _proof(group: NodeGroup) -> str:
    """It lapses if the group is made anew, or tagged for another cluster."""
    return digest(group.uid, sorted(group.claimed_by))
