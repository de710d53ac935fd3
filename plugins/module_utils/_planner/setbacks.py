"""Tells what has failed, what that costs, and when it is tried again."""

from __future__ import annotations

from collections.abc import Iterator

from .._model.state import Retry
from .._text import clock_time
from .cluster_state.backoffs import why_backed_off
from .cluster_state.cluster_state import ClusterState
from .cluster_state.planned_group import Member
from .plan import RetryPlan

_DID_NOT_HELP = ("zone", "unsuited", "displaced", "unbound")


def retry_plans(cluster: ClusterState) -> list[RetryPlan]:
    """Those that are tied to a load are part of ordinary work, and so is one node that another pod has taken."""
    return [
        RetryPlan(retry, cluster.retries.due(retry), _wasted(cluster, retry))
        for retry in _own(cluster)
        if not (retry.load or (retry.cause, retry.strikes) == ("displaced", 1))
        and (retry.until > retry.failed or cluster.retries.wasted(retry))
    ]


def retry_warnings(cluster: ClusterState) -> Iterator[str]:
    groups, retries = {group.name: group for group in cluster.groups}, cluster.retries
    for each in (each for each in cluster.groups if each.bad_version):
        yield f"The old nodes of {each.name} are not replaced by its new ones, since {each.bad_version}."
    for retry in _own(cluster):
        group, until = groups.get(retry.group), clock_time(retries.due(retry))
        if retry.cause in _DID_NOT_HELP and retries.is_waiting(retry):
            what = f"A scale-up of the group {retry.group}" if retry.group else "A scale-up"
            again = (
                "It is tried again once that has changed" if retries.is_due(retry) else f"One node is tried at {until}"
            )
            yield f"{what} did not help: {retry.reason}. {again}."
        elif retry.cause == "join" and group and retry.zone in group.failed_zones and not cluster.problem(group):
            yield f"In {retry.zone}, the group {retry.group} is {why_backed_off(retry, retries)}."
        elif retry.cause == "withdrawal" and group and group.unfilled and retries.is_waiting(retry):
            yield f"The unfilled order of the group {retry.group} is not withdrawn. {retry.reason}"
        elif retry.cause == "recommendation" and retries.is_waiting(retry):
            yield f"New nodes of {retry.group} keep getting rebalance recommendations. None is replaced before {until}."


def why_delayed(cluster: ClusterState, member: Member) -> str:
    """Why the last try for such a new node failed, if it did. An instance shows that launches work again."""
    name, causes = member.group.name, ("join",) if member.instance else ("join", "capacity", "refused")
    retries = (each for each in cluster.retries if each.group == name and each.zone in ("", member.zone))
    failure = "" if member.instance else cluster.snapshot.launch_failures.get(name)
    return (failure or next((each.reason for each in retries if each.cause in causes), "")).rstrip(".")


def _own(cluster: ClusterState) -> list[Retry]:
    return [retry for retry in cluster.retries if retry.group in ("", *cluster.state.groups)]


def _wasted(cluster: ClusterState, retry: Retry) -> list[str]:
    """The instances that have failed, and those that are on trial."""
    requests = cluster.retries.wasted(retry)
    for member in (cluster.members[index] for index in sorted(cluster.upcoming)):
        is_for_it = member.request and not member.request.demands.keys().isdisjoint(retry.demands)
        is_there = retry.cause == "join" and retry.group == member.group.name and retry.zone in ("", member.zone)
        if member.request and (is_there or (is_for_it and retry.group in ("", member.group.name))):
            requests.append(member.request)
    return [each.instance for each in requests if each.instance]
