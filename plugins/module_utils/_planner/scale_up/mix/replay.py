"""The scheduler's scoring, replayed for many mixes in many scenarios at once."""

from __future__ import annotations

from dataclasses import dataclass

from ...scheduler.arrays import Array, np
from ...scheduler.model import CPU, MEMORY, PODS
from ...scheduler.scoring import HOST_SKEW, SPREAD_WEIGHT, ZONE_SKEW, crowding, pod_weight, resource_score
from .problem import PackingProblem

_NEVER = 1e30


@dataclass(frozen=True)
class Scenarios:
    """Each array has one entry for each scenario."""

    # The rows of the pods, in the order in which the scheduler tries them.
    queues: Array
    # By kind and by number within the kind. A pod goes to a node of the lowest that has room, since a node that
    # joins early is filled before the next is there. Fractions are added to the score, and break ties.
    lateness: Array
    # Whether replicas are kept apart.
    spreading: Array


def node_kinds(mixes: Array) -> tuple[Array, Array]:
    """For each mix, each node's kind and its number within that kind. Shorter mixes are padded with the number -1."""
    ends = mixes.cumsum(axis=1)
    places = np.arange(max(1, ends.max()))
    kinds = (places[:, None] >= ends[:, None, :-1]).sum(axis=2)
    numbers = places - np.take_along_axis(ends - mixes, kinds, axis=1)
    return kinds, np.where(places < ends[:, -1:], numbers, -1)


def replay(problem: PackingProblem, mixes: Array, scenarios: Scenarios) -> Array:
    """By place in the queue, scenario and mix: the node that the pod gets, or -1."""
    kinds, numbers = node_kinds(mixes)
    queues, resources = scenarios.queues.T, _scarce(problem)
    dimensions = (queues.shape[1], *kinds.shape)
    free = np.empty((len(resources), *dimensions), dtype=np.float32)
    free[:] = np.where(numbers < 0, -1, problem.room.T[resources][:, kinds])[:, None]
    scale = np.ascontiguousarray(1 / problem.allocatable.T[:, None, kinds], dtype=np.float32)
    lateness = np.ascontiguousarray(scenarios.lateness[:, kinds, numbers % scenarios.lateness.shape[2]])
    # By row: the pod's siblings on each node, or that it may not go there.
    crowd = np.empty((len(problem.counts), *dimensions), dtype=np.float32)
    crowd[:] = np.where(problem.suits[:, kinds], np.float32(0), np.float32(_NEVER))[:, None]
    requests = problem.requests[:, resources][queues].transpose(0, 2, 1)[..., None].astype(np.float32)
    weights = _spread_weights(problem, scenarios, mixes.sum(axis=1))
    per_pod = np.where(problem.exclusion > 0, _NEVER, 1).astype(np.float32)[queues][..., None]

    each, starts = np.arange(dimensions[0]), np.arange(0, lateness.size, dimensions[2]).reshape(dimensions[:2])
    crowd_starts = queues[..., None] * lateness.size
    placed, flat_free, flat_crowd = [], free.reshape(len(resources), -1), crowd.reshape(-1)
    for step, rows in enumerate(queues):
        left = free - requests[step][..., None]
        left[:PODS] *= scale
        score = resource_score(left[CPU], left[MEMORY])
        lacking = score < 0 if len(left) == PODS else (score < 0) | (left[PODS:].min(axis=0) < 0)
        score -= crowd[rows, each] * weights[step] + lateness + lacking * np.float32(_NEVER)
        best = score.argmax(axis=2)
        chosen = starts + best
        found = score.take(chosen) > -1e9
        flat_free[:, chosen] -= requests[step] * found
        flat_crowd[chosen + crowd_starts[step]] += per_pod[step] * found
        placed.append(np.where(found, best, -1))
    return np.array(placed)


def _scarce(problem: PackingProblem) -> list[int]:
    """CPU, memory, and any other resource that can run out before them. Pod slots seldom can."""
    basis = (problem.requests[:, None, :PODS] / problem.room[None, :, :PODS].clip(0.5)).mean(axis=2)
    return [
        resource
        for resource in range(problem.requests.shape[1])
        if resource < PODS
        or ((problem.requests[:, None, resource] > basis * problem.room[:, resource]) & problem.suits).any()
    ]


def _spread_weights(problem: PackingProblem, scenarios: Scenarios, nodes: Array) -> Array:
    """What each sibling takes off a node's score. It is the slope of the spread score, so a replay needs no maximum."""
    queues = scenarios.queues
    order, before = queues.argsort(axis=1, kind="stable"), np.empty_like(queues)
    firsts = np.repeat(problem.counts.cumsum() - problem.counts, problem.counts)
    np.put_along_axis(before, order, np.arange(queues.shape[1]) - firsts, axis=1)
    siblings = before.T[..., None]
    typical = crowding(1 + siblings / nodes.clip(1), nodes, HOST_SKEW) + crowding(siblings, 1, ZONE_SKEW)
    weights = SPREAD_WEIGHT * pod_weight(nodes) / typical
    applies = (problem.has_siblings[queues] & scenarios.spreading[:, None]).T[..., None]
    result: Array = np.where(applies, weights, 1e-12).astype(np.float32)[..., None]
    return result
