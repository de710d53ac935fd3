"""Works out when a plan needs another pass, even if nothing in the cluster changes."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..._model.state import State
from ..cluster_state.cluster_state import ClusterState


def next_deadline(cluster: ClusterState, state: State, *, is_draining: bool) -> float:
    """`state` is the planned one. It is infinite if no timer is running."""
    deadlines = [*_of_requests(cluster, state), *_of_retries(cluster), *_of_removals(cluster, state)]
    deadlines += [cluster.now + cluster.policy.timings.drain_poll] * is_draining
    return min((at for at in deadlines if at > cluster.now), default=math.inf)


def _of_requests(cluster: ClusterState, state: State) -> Iterator[float]:
    timings, policies = cluster.policy.timings, {group.name: group.policy for group in cluster.groups}
    for request in (each for each in state.requests if each.group in policies):
        if request.stage == "requested":
            yield cluster.now + timings.launch_poll
        elif request.is_on_its_way:
            yield request.since + policies[request.group].max_node_provision_time
            yield cluster.now + timings.launch_poll if request.reason else 0
        elif request.stage == "ready":
            yield from (request.since + timings.led_for, request.since + timings.scheduler_retries_within)
        elif request.failure == "capacity":  # the order can be withdrawn once all readings show it
            yield from (each.at + timings.shows_within for size in state.sizes.values() for each in size.changes)
    yield from (each.protection.at + timings.shows_within for each in state.known_groups.values() if each.protection)


def _of_retries(cluster: ClusterState) -> Iterator[float]:
    for retry in cluster.retries:
        due = cluster.retries.due(retry)
        yield from (cluster.retries.soonest(retry), due, due + cluster.policy.timings.given_back_within)


def _of_removals(cluster: ClusterState, state: State) -> Iterator[float]:
    timings = cluster.policy.timings
    for index, node in enumerate(cluster.snapshot.nodes):
        if member := cluster.members.get(index):
            policy = member.group.policy
            yield state.unneeded_since.get(node.name, -math.inf) + policy.scale_down_unneeded_time
            yield 0 if node.ready else cluster.now - cluster.unready_for(index) + policy.scale_down_unready_time
    yield from (at + timings.step for at in state.steps.values() if state.unneeded_since or state.removals)
    yield from (state.known(each.name).scaled_up + each.policy.scale_down_delay_after_add for each in cluster.groups)
    yield from (each.at for each in state.replacements)
