"""Loads many nodes at once, each with the pods that are worth most for the room that they take."""

from __future__ import annotations

from ...scheduler.arrays import Array, np
from .problem import PackingProblem


def fill(problem: PackingProblem, kinds: Array, rows: Array, wanted: Array, worth: Array, first: Array) -> Array:
    """How many pods of each of the `rows` go on a node of each of the `kinds`.

    `wanted` is by row, and `worth` may be by node too. A node starts with a pod of its `first`, a place in `rows`.
    """
    requests, exclusion, free = problem.requests[rows], problem.exclusion[rows], problem.room[kinds]
    wanted = np.minimum(wanted, problem.alone[rows][:, kinds].T).astype(np.int64)
    per_request, not_requested = 1 / requests.clip(1), np.where(requests > 0, 1e-9, np.inf)
    nodes, loads, has_exclusions = np.arange(len(kinds)), np.zeros_like(wanted), exclusion.any()
    by_resource = np.ascontiguousarray(requests.T)
    picks, taken = first, wanted[nodes, first].clip(max=1)
    while True:
        loads[nodes, picks] += taken
        free -= requests[picks] * taken[:, None]
        if has_exclusions:
            wanted[(exclusion == exclusion[picks, None]) & (taken * exclusion[picks] > 0)[:, None]] = 0
        fits = (wanted > loads) & (by_resource[:, None] <= free.T[:, :, None]).all(axis=0)
        if not fits.any():
            return loads
        # A resource counts for more as it runs out, so the pods that are picked even out what is left.
        picks = (fits * worth / ((1 / np.maximum(free, 1)) @ by_resource)).argmax(axis=1)
        room = (free * per_request[picks] + not_requested[picks]).min(axis=1).astype(np.int64)
        taken = np.minimum((room + 1) // 2, wanted[nodes, picks] - loads[nodes, picks]) * fits[nodes, picks]
