"""Simulates the options as given, and then each change that could save more."""

from __future__ import annotations

from collections import Counter
from functools import reduce

from ..._model.snapshot import Snapshot
from ..._options.scale import ScaleOptions
from ..._text import counted
from ..scale.offline import take_snapshot, with_chosen_groups
from .blockers import Blocker, find_blockers
from .instance_types import with_similar_groups
from .result import Estimate, result
from .scenario import Allowance, Progress, Result, Run, without_waiting

# In units of work, of which a core does about 150,000 a second. The first simulation matters most, so it may take
# more than the total. Consolidation, blockers and instance types then share what is left, and get at least a little.
_MOST_FOR_THE_FIRST, _TOTAL, _LEAST_SHARE = 5_000_000, 2_700_000, 200_000
_MOST_BLOCKERS, _MOST_GROUPS = 50, 3


def no_progress(title: str, share: float) -> None:
    pass


def savings(options: ScaleOptions, check_mode: bool) -> Result:
    return estimate(take_snapshot(options), options)


def estimate(snapshot: Snapshot, options: ScaleOptions, progress: Progress = no_progress) -> Result:
    start, first = (
        without_waiting(with_chosen_groups(snapshot, options), options),
        Allowance(_MOST_FOR_THE_FIRST, progress),
    )
    after = first.simulate(start, "Scaling with these options")
    share = max(_LEAST_SHARE, (_TOTAL - (_MOST_FOR_THE_FIRST - first.left)) / 3)
    found = Estimate(start, after, find_blockers(after))
    if options.timetable:
        found.left_out.append("The timetable is taken to stay as it is at this hour.")
    if not after.is_at_rest:
        found.left_out.append("The passes were stopped before they came to rest, so no further change was simulated.")
        return result(found)
    if not start.options.consolidate:
        consolidating = after.end.with_options(consolidate=True)
        found.consolidated = Allowance(share, progress).simulate(consolidating, "Consolidating")
        if not found.consolidated.is_at_rest:
            found.left_out.append("Consolidation was stopped before it came to rest. It would save more.")
    _lift_blockers(found, Allowance(share, progress))
    _try_instance_types(found, Allowance(share, progress))
    return result(found)


def _lift_blockers(found: Estimate, allowance: Allowance) -> None:
    """Lifts each alone, and then all together."""
    rest, blockers = found.after.end, _most_promising_first(found.blockers, found.after)
    for blocker in blockers[:_MOST_BLOCKERS]:
        if allowance.left > 0:
            found.lifted[blocker] = allowance.simulate(blocker.lift(rest), "Lifting each blocker")
    if skipped := len(blockers) - len(found.lifted):
        found.left_out.append(f"Lifting {counted(skipped, 'blocker')} of {len(blockers)} was not simulated.")
    elif len(blockers) > 1 and allowance.left > 0:
        unblocked = reduce(lambda scenario, blocker: blocker.lift(scenario), blockers, rest)
        found.unblocked = allowance.simulate(unblocked, "Lifting all blockers")


def _most_promising_first(blockers: dict[Blocker, set[str]], run: Run) -> list[Blocker]:
    """By the price of the nodes that each keeps. Blockers on one node share its price, unless an option lifts them."""
    last = run.results[-1]
    prices = {group["name"]: group["price"] for group in last["groups"]}
    price = {node["name"]: prices.get(node["group"], 0) for node in last["nodes"]}
    sharing = Counter(node for blocker, nodes in blockers.items() if blocker.kind != "option" for node in nodes)

    def promise(blocker: Blocker) -> float:
        return sum(
            price[node] / (1 if blocker.kind == "option" else sharing[node]) for node in sorted(blockers[blocker])
        )

    return sorted(blockers, key=lambda blocker: (-promise(blocker), blocker.name, blocker.code))


def _try_instance_types(found: Estimate, allowance: Allowance) -> None:
    """Goes on from where consolidation ended, with more instance types beside one of the dearest groups."""
    base = found.consolidated or found.after
    bills = {each["name"]: each["price"] * base.sizes[each["name"]] for each in base.results[-1]["groups"]}
    in_use = [group for group in base.end.snapshot.groups if bills[group.name]]
    for group in sorted(in_use, key=lambda group: -bills[group.name]):
        scenario = allowance.left > 0 and len(found.other_types) < _MOST_GROUPS and with_similar_groups(base.end, group)
        if scenario:
            found.other_types[group.name] = allowance.simulate(scenario, "Trying other instance types")
    if skipped := len(in_use) - len(found.other_types):
        found.left_out.append(f"No other instance types were tried for {counted(skipped, 'group')} of {len(in_use)}.")
