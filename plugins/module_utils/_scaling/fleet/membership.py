"""Keeps a pass off the groups that may belong to another cluster.

A group with no evidence either way gets one try. If no node comes of it, all such groups are left alone.
"""

from __future__ import annotations

from collections.abc import Collection

from ..model.groups import Group, digest
from ..model.identity import Membership, claimed_by, why_not_own
from ..model.snapshot import Snapshot
from ..model.state import State

_TRIED = "none of the instances that were bought in it got a node in this cluster"


def is_remembered(group: Group, state: State, cluster_uid: str) -> bool:
    """Whether an earlier pass has proved the group to be this cluster's. A state may have been restored elsewhere."""
    if state.cluster_uid is None:
        return group.name in state.seen and group.uid in state.group_uids
    return state.cluster_uid == cluster_uid and state.proved.get(group.name) == _proof(group)


def judge_groups(snapshot: Snapshot, state: State, joined: Collection[str], limit: float) -> dict[str, str]:
    """Why each group that may not be touched may not. Afterwards `state.proved` has the groups that are ours."""
    identity, problems, unproved = snapshot.identity.including(snapshot.groups, joined), {}, {}
    if state.cluster_uid != identity.uid:
        state.cluster_uid, state.proved = identity.uid, {}
    for group in snapshot.groups:
        membership = identity.membership(group, joined)
        if membership is Membership.OWN or is_remembered(group, snapshot.state, identity.uid):
            state.proved[group.name] = _proof(group)
            state.tried.pop(group.name, None)
            continue
        state.proved.pop(group.name, None)
        if membership is Membership.FOREIGN:
            problems[group.name] = why_not_own(group, membership)
        else:
            unproved[group.name] = _doubt(group, snapshot, state, limit)
    if doubted := next((name for name, why in unproved.items() if why), None):
        problems |= {name: why or f"the group {doubted} has no node in this cluster" for name, why in unproved.items()}
    return problems


def _doubt(group: Group, snapshot: Snapshot, state: State, limit: float) -> str:
    ages = [snapshot.now - snapshot.launched.get(each.id, snapshot.now) for each in group.instances]
    is_ordered = group.name in state.orders and group.uid in snapshot.state.group_uids
    if is_ordered and ages:
        state.tried[group.name] = group.launch_key
    if group.name not in state.tried:
        return why_not_own(group, Membership.UNPROVED)
    # Another launch template earns another try.
    return _TRIED if state.tried[group.name] == group.launch_key and max(ages, default=limit) >= limit else ""


def _proof(group: Group) -> str:
    """It lapses if the group is made anew or tagged for another cluster."""
    return digest(group.uid, sorted(claimed_by(group)))
