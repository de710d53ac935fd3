"""Advances every stored record, before anything is planned."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from ..._libraries import msgspec
from ..._model.state import KnownGroup, NodeRequest, Prices, Replacement, State
from ..schedules import groups_of_others
from ..sizes import with_recent_changes
from .readiness import unready_nodes
from .removals import advance_removals, pinned_pods
from .replacements import advance_replacements
from .requests import GroupRequests
from .retries import Retries
from .survey import Survey


def advance(survey: Survey) -> State:
    """The stored state, with what was just read and without what is over."""
    snapshot, stored, now, timings = survey.snapshot, survey.snapshot.state, survey.now, survey.policy.timings
    ours = [group.name for group in snapshot.groups]
    retries, theirs = Retries(stored, now, survey.policy), groups_of_others(stored, now, timings).difference(ours)
    removals = advance_removals(snapshot, retries, theirs, timings)
    # Another schedule's entries stay. Those of a group that nobody manages go.
    managed = {name for each in stored.others for name in each.groups}.union(ours)
    with_removals = msgspec.structs.replace(stored, removals=removals)
    requests, unstarted = _advance_requests(survey, retries, with_removals, managed.difference(ours))
    replacements = list(advance_replacements(survey, requests, removals, retries))
    if (unbound := retries.find("unbound")) and survey.wanted.keys().isdisjoint(unbound.demands):
        retries.clear(unbound)
    nodes = [node for group in snapshot.groups for node in survey.nodes_of(group)]
    prices, gap = snapshot.prices or stored.prices, now - stored.last_pass if stored.last_pass else 0
    remembered = survey.provision_time + timings.joined_remembered
    return msgspec.structs.replace(
        stored,
        groups=ours,
        last_pass=now,
        # A run that watches makes passes in quick succession. It is the time between runs that tells of the schedule.
        interval=max(gap, stored.interval) if 0 < snapshot.watching_since <= stored.last_pass else gap,
        requests=_still_of_interest(requests, replacements, survey),
        retries=[each for each in retries if each.group in managed or not each.group],
        replacements=replacements,
        removals=removals,
        unready=unready_nodes(snapshot, survey.policy, {node.name for node in nodes}, unstarted),
        pinned=pinned_pods(snapshot),
        joined={name: at for name, at in stored.joined.items() if now - at < remembered}
        | {node.instance_id: now for node in nodes},
        # A group may be missing from one reading, so its recent changes and our protection stay.
        sizes={
            name: size
            for name, size in stored.sizes.items()
            if name in managed or with_recent_changes(size, now, timings).changes
        },
        known_groups={name: each for name, each in stored.known_groups.items() if name in managed or each.protection}
        | _known_groups(survey),
        discovered=stored.discovered if snapshot.discovered is None else snapshot.discovered,
        cluster_uid=survey.proofs.cluster_uid,
        prices=Prices({**stored.prices.by_key, **prices.by_key}, prices.read_at, prices.launch_keys),
    )


def _advance_requests(
    survey: Survey, retries: Retries, state: State, theirs: Collection[str]
) -> tuple[list[NodeRequest], set[str]]:
    """Also returns the names of the nodes that have never worked."""
    requests, by_group, unstarted = [], defaultdict(list), set()
    for request in state.requests:
        if request.stage != "ended" and request.group not in theirs:
            by_group[request.group].append(request)
        elif request.stage != "ended" or survey.now - request.since < survey.policy.timings.lingers_for:
            requests.append(request)
    ended = msgspec.structs.replace(state, requests=requests).ended_instances
    for group in survey.snapshot.groups:
        own = GroupRequests(group, survey, retries, ended)
        requests += own.advance(by_group[group.name])
        unstarted |= own.unstarted
    return requests, unstarted


def _still_of_interest(
    requests: list[NodeRequest], replacements: list[Replacement], survey: Survey
) -> list[NodeRequest]:
    """A served node is forgotten once no late pod is expected on it, and its whole purchase has come."""
    settled = survey.now - max(survey.provision_time, survey.policy.timings.node_settles)
    purchases = {each.at for each in requests if each.is_on_its_way and each.at}
    purchases.update(each.at for each in replacements if each.stage in ("buying", "ready"))
    return [each for each in requests if each.stage != "served" or each.since > settled or each.at in purchases]


def _known_groups(survey: Survey) -> dict[str, KnownGroup]:
    proofs = survey.proofs
    return {
        group.name: msgspec.structs.replace(
            survey.snapshot.state.known(group.name),
            uid=group.uid,
            proof=proofs.proved.get(group.name, ""),
            tried=proofs.tried.get(group.name),
            observed=survey.observed[group.name],
        )
        for group in survey.snapshot.groups
    }
