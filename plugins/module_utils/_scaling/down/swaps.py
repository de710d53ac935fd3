"""Finds nodes that cheaper ones could replace, with room that the scheduler will find for every evicted pod."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from ..scheduler.arrays import np
from ..scheduler.cluster import PODS
from ..scheduler.placement import like_the_scheduler
from ..up.headroom import Buffers
from ..up.mix.market import Offer
from ..up.mix.outlook import CAUTIOUS, Outlook
from ..up.packing import buy_for
from .scale_down import ScaleDown
from .vacating import Moves, group_objection
from .verdicts import Verdict

# These bound the work of a pass, and the disruption of one swap.
_MOST_PODS, _SIZES, _SINGLES, _SEARCHES = 400, (2, 3, 4, 6, 9, 14, 22, 34, 50), 6, 4


@dataclass(frozen=True)
class Swap:
    # In the order of their drains.
    old: list[int]
    new: list[Offer]
    saving: float


class Swaps:
    def __init__(self, down: ScaleDown) -> None:
        self._down, self._fleet, self._vacater = down, down.fleet, down.vacater

    def best(self, eligible: list[int]) -> Swap | None:
        """Greedy packing, which is quick and hopeful, ranks the sets of nodes. Only the best few are searched."""
        hopes = [swap for old in dict.fromkeys(self._sets(eligible)) if (swap := self._quote(list(old), effort=0))]
        best = None
        for hope in sorted(hopes, key=lambda swap: (-round(swap.saving, 6), len(swap.old)))[:_SEARCHES]:
            if best and best.saving >= hope.saving - 1e-9:
                break
            swap = self.of(hope.old)
            if swap and not (best and best.saving >= swap.saving):
                best = swap
        return best

    def of(self, old: list[int]) -> Swap | None:
        """The swap for just these nodes, if there is one."""
        swap = self._quote(old, effort=0.6)
        if swap is None:
            return None
        with self._fleet.cluster.trial():
            for offer in swap.new:
                self._fleet.buy(*offer)
            return swap if list(self.vacate(old)) == old else None

    def vacate(self, old: list[int]) -> dict[int, Moves]:
        """As the drains will go: all nodes closed, and then emptied a step at a time. It leaves out any that fail."""
        cluster, step = self._fleet.cluster, self._down.step
        choose, gone = like_the_scheduler(cluster), {}
        for index in old:
            cluster.set_open(index, False)
        for turn in (old[start : start + step] for start in range(0, len(old), step)):
            for index in turn if self._down.fit_in_any_order(turn, choose) else ():
                if not isinstance(moves := self._vacater.vacate(index, choose), Verdict):
                    gone[index] = moves
        return gone

    def price(self, nodes: list[int]) -> float:
        return sum(self._fleet.members[index].price for index in nodes)

    def _quote(self, old: list[int], effort: float) -> Swap | None:
        """The old nodes still count towards every limit, since they run until the new ones do."""
        fleet, members = self._fleet, self._fleet.members
        turns = {pod: at // self._down.step for at, index in enumerate(old) for pod in self._vacater.movers(index)}
        with fleet.cluster.trial():
            pods = self._vacater.move(old, lambda shape, fits: None, give_up=False)[1]
            if buy_for(fleet, pods, Outlook(CAUTIOUS, turns, effort)):
                return None
            Buffers(fleet).top_up()
            new, saving = [members[index] for index in fleet.bought], self.price(old) - self.price(fleet.bought)
        if not 0 < saving >= self.price(old) * fleet.policy.consolidation_min_saving - 1e-9:
            return None
        # A group is preferred whatever it costs, even when it is full.
        if any(member.group.priority < members[old[0]].group.priority for member in new):
            return None
        return Swap(old, [(member.group, member.zone) for member in new], saving)

    def _sets(self, eligible: list[int]) -> Iterator[tuple[int, ...]]:
        """Within each priority: the most wasteful nodes, singly and together."""
        members, nodes = self._fleet.members, self._fleet.cluster.nodes
        waste = dict(zip(eligible, self._waste(eligible), strict=True))
        ranked = sorted(eligible, key=lambda index: (-waste[index], nodes[index].name))
        for priority in sorted({members[index].group.priority for index in eligible}):
            tier = [index for index in ranked if members[index].group.priority == priority]
            sets = [*([index] for index in tier[:_SINGLES]), *(tier[:size] for size in _SIZES)]
            # Waste that cannot be helped must not hide the nodes further down for ever.
            start = int(self._down.now // 60) % len(tier)
            sets += [tier[start : start + size] for size in (1, 4, 14) if len(tier) > _SINGLES]
            yield from filter(None, map(self._in_drain_order, sets))

    def _waste(self, indices: list[int]) -> list[float]:
        """The share of each node's price that the best-fitting kind of node would save, if it came in any size."""
        cluster = self._fleet.cluster
        kinds = {(group.price, *cluster.free[:PODS, group.blanks[zone]]) for group, zone in self._fleet.offers()}
        used, needed = (cluster.allocatable - cluster.free)[:PODS, indices].T, np.full(len(indices), 1e9)
        for price, *room in kinds:
            needed = np.minimum(needed, price * (used / np.maximum(room, 1)).max(axis=1))
        waste: list[float] = (1 - needed / [self.price([index]) or 1e-9 for index in indices]).round(6).tolist()
        return waste

    def _in_drain_order(self, nodes: list[int]) -> tuple[int, ...]:
        """Those with large pods first, while there is room, as far as their groups' minimums and zones allow."""
        fleet, movers, order = self._fleet, self._vacater.movers, []
        totals = accumulate(len(movers(index)) for index in nodes)
        nodes = [index for index, total in zip(nodes, totals, strict=True) if total <= _MOST_PODS]
        nodes.sort(key=lambda index: -max((fleet.cluster.size(pod.shape) for pod in movers(index)), default=0))
        with fleet.cluster.trial():
            while (index := next(filter(self._may_leave, nodes), None)) is not None:
                fleet.give_back(index)
                nodes.remove(index)
                order.append(index)
        return tuple(order)

    def _may_leave(self, index: int) -> bool:
        member = self._fleet.members[index]
        return bool(member.instance and not group_objection(member.group, member.instance))
