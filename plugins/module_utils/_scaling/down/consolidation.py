"""Carries a swap through the passes: wait out the timer, buy, wait until the new nodes are ready, drain."""

from __future__ import annotations

from collections import Counter

from ..fleet.launches import clock_time
from ..model.groups import digest
from ..model.snapshot import Snapshot
from ..model.state import Attempt, Replacement
from .flapping import is_near, load_of
from .scale_down import ScaleDown
from .swaps import Swap, Swaps
from .vacating import group_seconds
from .verdicts import Verdict

# Of nodes that stay only for want of room, and of nodes that are about to go.
_REPLACEABLE = ("needed", "tight_fit", "headroom", "zone_balance")
_GOING = ("timer", "recent_purchase", "step_limit")
_UNDER_WAY = Verdict("consolidating", "other nodes are being replaced with cheaper ones", "Wait for that to end.")


class Consolidation:
    def __init__(self, down: ScaleDown, snapshot: Snapshot, warnings: list[str]) -> None:
        self._down, self._fleet, self._state, self._policy = down, down.fleet, down.state, down.policy
        self._snapshot, self._warnings, self._swaps = snapshot, warnings, Swaps(down)
        self._index_of = {node.name: index for index, node in enumerate(snapshot.nodes)}
        # One that is still on its timer lasts only if this pass finds it again.
        self._earlier = self._state.replacement
        if self._earlier and self._earlier.stage == "proposed":
            self._state.replacement = None
        if self._state.attempt and not is_near(snapshot, self._state.attempt.load):
            self._state.attempt = None

    def hold(self) -> None:
        """A hold reopens the old nodes, which ends a swap that was draining them. One that is buying waits."""
        if self._state.replacement and self._state.replacement.stage == "draining":
            self._state.replacement = None

    def resume(self) -> bool:
        """Whether a swap is under way. No other node goes meanwhile, so the new ones are safe while they are empty."""
        state, replacement = self._state, self._state.replacement
        if replacement and replacement.stage == "buying":
            if why := self._setback(replacement) or ("" if self._fleet.arriving else self._hand_over(replacement)):
                self._warnings.append(f"The nodes {', '.join(replacement.old)} are not replaced after all: {why}.")
                state.replacement = None
        elif replacement and not any(map(self._down.is_moving_pods, replacement.old)):
            state.replacement = None
        if state.replacement:
            state.unneeded_since.clear()
            self._explain(state.replacement)
            self._down.skip(_UNDER_WAY)
        return state.replacement is not None

    def begin(self) -> None:
        """If the pass has nothing else to do. It may buy nodes."""
        if not (self._policy.consolidate and self._is_idle() and self._may_try()):
            return
        nodes, now, earlier = self._snapshot.nodes, self._down.now, self._earlier
        verdicts = self._down.verdicts
        eligible = [index for index in verdicts if verdicts[index].code in _REPLACEABLE and nodes[index].ready]
        again = [self._index_of.get(name, -1) for name in earlier.old] if earlier else []
        swap = self._swaps.of(again) if again and set(again) <= set(eligible) else None
        due = earlier.due if swap and earlier else None
        if swap := swap or (self._swaps.best(eligible) if eligible else None):
            new = dict(sorted(Counter(group.name for group, zone in swap.new).items()))
            old = [nodes[index].name for index in swap.old]
            self._state.replacement = replacement = Replacement(old, new, swap.saving, due or now + self._timer(swap))
            if replacement.due <= now:
                self._buy(replacement, swap)
            self._explain(replacement)

    def _is_idle(self) -> bool:
        state, last, delay = self._state, self._state.purchase, self._policy.scale_down_delay_after_add
        removals = state.removals.items()
        return not (
            self._fleet.arriving
            or any(self._down.is_moving_pods(name) or each.since == self._down.now for name, each in removals)
            or any(verdict.code in _GOING for verdict in self._down.verdicts.values())
            or (delay and last and last.at + delay > self._down.now)
        )

    def _may_try(self) -> bool:
        """Under one load, each swap must begin from a lower cost than the last. So they come to an end."""
        last = self._state.attempt
        return not self._state.tight and (not last or last.groups != self._groups() or self._cost() < last.cost)

    def _groups(self) -> str:
        return digest(sorted((group.name, group.launch_key) for group in self._snapshot.groups))

    def _cost(self) -> float:
        return round(self._fleet.cost, 6)

    def _timer(self, swap: Swap) -> float:
        groups = {self._fleet.members[index].group for index in swap.old}
        default = self._policy.scale_down_unneeded_time
        return max(group_seconds(group, "scaledownunneededtime", default) for group in groups)

    def _buy(self, replacement: Replacement, swap: Swap) -> None:
        self._state.attempt = Attempt(load_of(self._snapshot), self._cost(), self._groups())
        for offer in swap.new:
            self._fleet.buy(*offer)
        replacement.stage, replacement.sizes = "buying", {group.name: group.desired for group, zone in swap.new}

    def _setback(self, replacement: Replacement) -> str:
        groups = {group.name: group for group in self._fleet.groups}
        if not self._policy.consolidate:
            return "consolidate is off"
        if self._fleet.bought:
            return "the load has grown"
        for name in replacement.sizes:
            if name not in groups or groups[name].problem:
                return f"{name} cannot grow"
        short = [name for name, size in replacement.sizes.items() if groups[name].desired < size]
        if short and len(short) == len(replacement.sizes) and self._state.refused.keys().isdisjoint(short):
            # The pass died before it bought anything, which is no reason not to try again.
            self._state.attempt = None
        return f"{short[0]} was not enlarged" if short else ""

    def _hand_over(self, replacement: Replacement) -> str:
        """Closes the old nodes that can still go, if that saves anything, or says why not."""
        old = [self._index_of[name] for name in replacement.old if name in self._index_of]
        spent = sum(group.price * replacement.new.get(group.name, 0) for group in self._fleet.groups)
        old = [index for index in old if self._down.may_go(index)]
        while self._swaps.price(old) > spent:
            with self._fleet.cluster.trial() as keep:
                gone = self._swaps.vacate(old)
                if len(gone) == len(old):
                    keep()
                    for index, moves in gone.items():
                        self._down.remove(index, moves)
                    replacement.old = [self._snapshot.nodes[index].name for index in old]
                    replacement.stage, replacement.saving = "draining", self._swaps.price(old) - spent
                    return ""
            old.remove(next(index for index in old if index not in gone))
        return "too few of them can still be drained"

    def _explain(self, replacement: Replacement) -> None:
        by = ", ".join(f"{count} of {name}" for name, count in replacement.new.items()) or "room on other nodes"
        what = f"replaced by {by}, which saves ${replacement.saving:.3f} an hour"
        verdict = Verdict("replacing", f"it is among the nodes being {what}", "Wait for the new nodes.")
        if replacement.stage == "proposed":
            reason = f"it is among the nodes to be {what}, at {clock_time(replacement.due)} if that lasts"
            verdict = Verdict("timer", reason, "Wait, or lower scale_down_unneeded_time.")
        if replacement.stage != "draining":
            old = (self._index_of[name] for name in replacement.old if name in self._index_of)
            self._down.verdicts.update(dict.fromkeys(old, verdict))
