"""A cluster and some options, and where passes bring them to rest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from itertools import islice
from typing import Any

from ..._libraries import msgspec
from ..._model.snapshot import Snapshot
from ..._options.groups import GroupOptions
from ..._options.loading import load
from ..._options.scale import Policy, ScaleOptions
from ..._planner.reasons import ReasonCode
from ..._planner.timetable import open_windows, within
from ..scale.simulator import Simulator

Result = dict[str, Any]
# Is told what is being simulated, and the share of its allowance that is used.
Progress = Callable[[str, float], None]

# A unit of work is one pod in one pass. These weigh the rest of a pass, as profiled on the savings benchmarks.
_PER_GROUP, _PER_PLACEMENT, _PER_UNNEEDED_NODE = 100, 120, 200
# Consolidation's search looks at a few hundred pods, however many there are.
_PER_SEARCHED_POD, _MOST_SEARCHED = 200, 400
_MOST_PASSES = 400
# At this pace, the largest cluster halves in 14 passes.
_LEAST_STEP = 0.05

_NO_TIMERS = {"scale_down_unneeded_time": 0, "scale_down_unready_time": 0, "scale_down_delay_after_add": 0}


@dataclass(frozen=True)
class Scenario:
    snapshot: Snapshot
    options: ScaleOptions

    def with_cluster(self, **changes: Any) -> Scenario:
        return replace(self, snapshot=msgspec.structs.replace(self.snapshot, **changes))

    def with_options(self, **changes: Any) -> Scenario:
        return replace(self, options=replace(self.options, **changes))

    def with_group_options(self, pattern: str, **changes: Any) -> Scenario:
        entry = replace(load(GroupOptions, {"name": pattern}), **changes)
        return self.with_options(group_options=[*self.options.group_options, entry])


@dataclass(frozen=True)
class Run:
    """The passes that were made on a scenario."""

    end: Scenario
    results: list[Result]
    is_at_rest: bool

    @property
    def cost(self) -> float:
        prices = {group["name"]: group["price"] for group in self.results[-1]["groups"]}
        going = sum(prices[name] * count for name, count in _unneeded(self.results[-1]).items())
        return float(round(self.results[-1]["cost"]["after"] - going, 4))

    @property
    def sizes(self) -> dict[str, int]:
        """Nodes by group."""
        going = _unneeded(self.results[-1])
        return {group.name: len(group.in_service) - going[group.name] for group in self.end.snapshot.groups}

    @property
    def pending(self) -> int:
        return int(self.results[-1]["summary"]["pods_unplaceable"])

    @property
    def evictions(self) -> int:
        return sum(result["summary"]["pods_evicted"] for result in self.results)


def without_waiting(snapshot: Snapshot, options: ScaleOptions) -> Scenario:
    """Leaves out what only makes passes wait: timers, tiny steps, and budgets that allow a few evictions at a time.

    The timetable stands still. Only the policy is kept of the options, so that a simulated pass writes no file.
    """
    policy = within(options, open_windows(options, snapshot.now))
    kept = {each.name: getattr(policy, each.name) for each in fields(Policy)}
    kept["scale_down_step_percentage"] = max(policy.scale_down_step_percentage, _LEAST_STEP)
    scenario = Scenario(snapshot, replace(load(ScaleOptions, {}), **kept))
    budgets = [
        msgspec.structs.replace(each, allowed=len(snapshot.pods) * (each.allowed > 0)) for each in snapshot.budgets
    ]
    scenario = scenario.with_options(timetable=[], node_name=options.node_name, **_NO_TIMERS)
    return scenario.with_group_options("*", **_NO_TIMERS).with_cluster(budgets=budgets)


class Allowance:
    """Bounds simulations by counting their work and not their time, so that one snapshot gives one answer."""

    def __init__(self, work: float, progress: Progress) -> None:
        self.left, self._whole, self._progress = work, work, progress

    def simulate(self, scenario: Scenario, title: str, most_passes: int = _MOST_PASSES) -> Run:
        """Makes passes until the cluster rests. Once the allowance is used up, it only ends what is under way."""
        simulator, results = Simulator(scenario.snapshot, scenario.options), []
        self._progress(title, min(1, 1 - self.left / self._whole))
        for result in islice(simulator.settle(), most_passes):
            results.append(result)
            self.left -= _work(scenario, result)
            self._progress(title, min(1, 1 - self.left / self._whole))
            is_under_way = result["summary"]["nodes_draining"] or result["replacement"].get("stage") == "buying"
            if self.left <= 0 and not is_under_way:
                break
        is_at_rest = simulator.is_at_rest(results[-1])
        return Run(Scenario(simulator.snapshot(), scenario.options), results, is_at_rest)

    def sketch(self, scenario: Scenario, title: str) -> Run:
        """Makes one pass that only finds the unneeded nodes. It packs pods more tightly than the scheduler will."""
        waiting = scenario.with_options(consolidate=False).with_group_options("*", scale_down_unneeded_time=3600)
        return self.simulate(waiting, title, most_passes=1)


def _unneeded(result: Result) -> Counter[str]:
    """By group, the nodes that only wait for their timers. They count as gone."""
    return Counter(node["group"] for node in result["nodes"] if node["code"] == ReasonCode.TIMER)


def _work(scenario: Scenario, result: Result) -> int:
    summary: dict[str, int] = result["summary"]
    pods = len(scenario.snapshot.pods)
    placed = summary["pods_evicted"] + summary["pods_pending"] - summary["pods_unplaceable"]
    return (
        pods
        + _PER_GROUP * len(result["groups"])
        + _PER_PLACEMENT * placed
        + _PER_UNNEEDED_NODE * sum(_unneeded(result).values())
        + _PER_SEARCHED_POD * min(pods, _MOST_SEARCHED) * (scenario.options.consolidate and not placed)
    )
