"""Checks the range of each numeric flag. Cluster Autoscaler starts with nearly any number, and then misbehaves."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from .._units import parse_duration
from .command_line import Flags
from .flags import FlagProblem, accepted_flags, flag_problems
from .versions import Version


class _Range(NamedTuple):
    words: str
    holds: Callable[[float], bool]


_NOT_NEGATIVE = _Range("zero or more", lambda number: number >= 0)
_POSITIVE = _Range("more than zero", lambda number: number > 0)
_NAMES = {
    # A priority, and two limits that a negative number turns off.
    _Range("", lambda number: True): """
        expendable-pods-priority-cutoff kube-client-qps scale-down-non-empty-candidates-count
    """,
    _Range("a fraction from 0 to 1, like 0.5 for 50%", lambda number: 0 <= number <= 1): """
        max-allocatable-difference-ratio max-free-difference-ratio memory-difference-ratio
        scale-down-candidates-pool-ratio scale-down-gpu-utilization-threshold scale-down-utilization-threshold
    """,
    _Range("a percentage from 0 to 100", lambda number: 0 <= number <= 100): "max-total-unready-percentage",
    # At zero the loop spins, the health check always fails, every new node counts as failed, or no work is done.
    _POSITIVE: """
        gce-concurrent-refreshes leader-elect-lease-duration leader-elect-renew-deadline leader-elect-retry-period
        log-flush-frequency max-binpacking-time max-empty-bulk-delete max-failing-time max-inactivity
        max-node-provision-time max-node-startup-time max-scale-down-parallelism max-startup-time
        predicate-parallelism scale-down-simulation-timeout scan-interval
    """,
}
_RANGES = {name: allowed for allowed, names in _NAMES.items() for name in names.split()}


def range_problems(version: Version, flags: Flags) -> list[FlagProblem]:
    """Finds the well-formed numbers and durations that are out of range. The default range is zero or more."""
    types, refused = accepted_flags(version), {problem.flag for problem in flag_problems(version, flags)}
    problems = []
    for name, values in flags.items():
        allowed = _RANGES.get(name, _NOT_NEGATIVE)
        is_number = types.get(name) in ("int", "float", "duration") and name not in refused
        if is_number and values and not allowed.holds(_number(values[-1], types[name])):
            problems.append(FlagProblem(name, f"The flag --{name} must be {allowed.words}, not {values[-1]}."))
    return problems


def _number(text: str, kind: str) -> float:
    if kind != "duration":
        return float(text)
    return parse_duration(text.lstrip("+-")) * (-1 if text.startswith("-") else 1)
