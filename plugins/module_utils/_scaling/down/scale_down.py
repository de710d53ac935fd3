"""Chooses the nodes to remove: those whose pods have fitted elsewhere for long enough, a few at a time."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from ..fleet.fleet import Fleet
from ..model.groups import Instance
from ..model.pods import Budget, Pod
from ..model.snapshot import Snapshot
from ..model.state import Removal
from ..scheduler.arrays import Array, np
from ..scheduler.placement import Chooser, largest_first, like_the_scheduler
from .flapping import note_shortage
from .unneeded import Unneeded
from .vacating import Moves, Vacater
from .verdicts import Drain, Verdict, removed

_WOULD_STRAND = Verdict(
    "tight_fit",
    "its pods fit elsewhere only if packed more tightly than the scheduler will",
    "Lower requests, or wait for the load to change.",
)
_STEP_LIMIT = Verdict("step_limit", "it is next, once other nodes have gone", "Raise scale_down_step_percentage.")


class ScaleDown:
    def __init__(self, fleet: Fleet, snapshot: Snapshot, candidates: list[int], usage: Array) -> None:
        """`candidates` are the managed nodes whose instances are in service."""
        self.fleet, self.now, self._candidates, self._snapshot = fleet, snapshot.now, candidates, snapshot
        self.policy, self.state, self._nodes = fleet.policy, fleet.state, snapshot.nodes
        self.vacater = Vacater(fleet, snapshot)
        self.verdicts: dict[int, Verdict] = {}
        self.drains: list[Drain] = []
        self.step = max(
            self.policy.scale_down_step_fixed, int(self.policy.scale_down_step_percentage * len(candidates) + 1e-9)
        )
        # The drains that count towards the step.
        self._turns = 0
        self._spent: Counter[Budget] = Counter()
        self._unneeded = Unneeded(self.vacater, snapshot, usage, self.verdicts)

    def hold(self, why: Verdict, *, is_brief: bool) -> None:
        """Removes nothing, and reopens every node. A brief hold must not cost the time that they have waited."""
        timers = self.state.unneeded_since
        for name in (self._nodes[index].name for index in self._candidates):
            if self.state.removals.pop(name, None):
                timers[name] = 0
        self.skip(why)
        if not is_brief:
            timers.clear()

    def skip(self, why: Verdict) -> None:
        """Begins no new removal."""
        self.verdicts.update({index: why for index in self._candidates if index not in self.verdicts})
        self._unneeded.skip(self._candidates)

    def resume(self) -> None:
        """Goes on with each removal that earlier passes began, or takes it back."""
        cluster, removals = self.fleet.cluster, self.state.removals
        position = {name: number for number, name in enumerate(removals)}
        marked = [index for index in self._candidates if self._nodes[index].name in removals]
        marked = [index for index in marked if index not in self.verdicts]
        were_open = {index: bool(cluster.open[index]) for index in marked}
        for index in marked:
            cluster.set_open(index, False)
        for index in sorted(marked, key=lambda index: position[self._nodes[index].name]):
            outcome = self.vacater.objection(index) or self.vacater.vacate(index, self._scheduler())
            if isinstance(outcome, Verdict):
                cluster.set_open(index, were_open[index])
                del removals[self._nodes[index].name]
                self.verdicts[index] = outcome
                if outcome.code in ("needed", "headroom"):
                    note_shortage(self._snapshot, self.state)
            else:
                self.remove(index, outcome)

    def find_unneeded(self, only_empty: bool) -> list[int]:
        return self._unneeded.find([index for index in self._candidates if index not in self.verdicts], only_empty)

    def may_go(self, index: int) -> bool:
        """Whether only a want of room could keep the node."""
        is_undecided = index in self._candidates and index not in self.verdicts
        return is_undecided and not self._unneeded.objection(index, only_empty=False)

    def begin(self, unneeded: list[int]) -> None:
        """Packing shows that a node is not needed; it goes only if the scheduler too will find room for its pods."""
        cluster = self.fleet.cluster
        chosen: list[int] = []
        choose, spent = self._scheduler(unneeded), self._spent.copy()
        forced = {index for index in unneeded if self.vacater.is_forced_out(index)}
        with cluster.trial():
            for index in unneeded:
                is_full = self._turns + len(chosen) >= self.step
                objection = self._unneeded.wait(index) or (_STEP_LIMIT if is_full else self._try(index, choose, spent))
                self.verdicts[index] = objection or _STEP_LIMIT
                chosen += [] if objection else [index]
        while len(chosen) > 1 and not (forced.issuperset(chosen) or self.fit_in_any_order(chosen, choose)):
            chosen = chosen[: len(chosen) // 2]
        moves = self.vacater.move(chosen, choose, give_up=False)[0]
        for index in chosen:
            self.fleet.give_back(index)
            self.remove(index, moves)

    def remove(self, index: int, moves: Moves) -> None:
        """Closes a node that has been vacated in the model, and drains it if this pass has a turn left."""
        fleet, name, member = self.fleet, self._nodes[index].name, self.fleet.members[index]
        if member.instance is None:
            return
        removal, residents = self._close(index, member.instance), fleet.residents[index]
        # A drain that is only waiting, as for a pod's grace period, must not hold the others up.
        is_waiting = bool(removal.emptied or (removal.pods and any(pod.deleted for pod in residents)))
        if self._turns >= self.step and not is_waiting:
            self.verdicts[index] = replace(_STEP_LIMIT, action="drain")
            return
        self._turns += not is_waiting
        pods = largest_first(fleet.cluster, (pod for pod in residents if _is_evicted(pod, removal)))
        evictions = {pod: fleet.cluster.nodes[moves[pod]].name if pod in moves else "" for pod in pods}
        self._spend(index, self._spent)
        is_forced = member.group.force_max_size and member.group.group.desired > member.group.max_size
        self.drains.append(Drain(name, member, member.instance, evictions, removed(evictions), is_forced))
        self.verdicts[index] = removed(evictions)

    def remove_failed(self, index: int, instance: Instance, *, is_replaced: bool) -> None:
        """A node that never became ready has no pods to move, so it needs no timer and no turn."""
        self._close(index, instance)
        self.fleet.cluster.set_open(index, False)
        self.drains.append(Drain(self._nodes[index].name, self.fleet.members[index], instance, is_replaced=is_replaced))
        self.verdicts[index] = self.drains[-1].outcome

    def keep(self, index: int, why: Verdict) -> None:
        self.state.removals.pop(self._nodes[index].name, None)
        self.verdicts[index] = why

    def is_moving_pods(self, name: str) -> bool:
        """Whether the node is being drained and has pods that are yet to be evicted."""
        removal = self.state.removals.get(name)
        pods = (pod for at in self._candidates if self._nodes[at].name == name for pod in self.fleet.residents[at])
        return bool(removal and not removal.done and any(_is_evicted(pod, removal) for pod in pods))

    def _close(self, index: int, instance: Instance) -> Removal:
        name, group = self._nodes[index].name, self.fleet.members[index].group.name
        self.state.unneeded_since.pop(name, None)
        return self.state.removals.setdefault(name, Removal(instance.id, self.now, group=group))

    def fit_in_any_order(self, indices: list[int], choose: Chooser) -> bool:
        """Replacements reach the scheduler in no fixed order, so both extremes are tried."""
        for smallest_first in (True, False):
            with self.fleet.cluster.trial():
                if self.vacater.move(indices, choose, smallest_first=smallest_first)[1]:
                    return False
        return True

    def _scheduler(self, avoided: list[int] | None = None) -> Chooser:
        cluster = self.fleet.cluster
        soft = np.zeros(len(cluster), dtype=bool)
        soft[avoided or []] = True
        serving, choose = self.fleet.serving(), like_the_scheduler(cluster, soft)
        return lambda shape, fits: choose(shape, fits & serving)

    def _try(self, index: int, choose: Chooser, spent: Counter[Budget]) -> Verdict | None:
        if objection := self.vacater.blockers.over_budget(self.fleet.residents[index], spent):
            return objection
        if not (self.vacater.is_forced_out(index) or self.fit_in_any_order([index], choose)):
            return _WOULD_STRAND
        outcome = self.vacater.vacate(index, choose)
        if isinstance(outcome, Verdict):
            return outcome
        self._spend(index, spent)
        return None

    def _spend(self, index: int, spent: Counter[Budget]) -> None:
        for pod in self.fleet.residents[index]:
            spent.update(self.vacater.blockers.budgets_of(pod.shape) if pod.shape.evicted and not pod.deleted else ())


def _is_evicted(pod: Pod, removal: Removal) -> bool:
    """An evicted daemon's successor lands on the same node, and evicting each in turn would never end."""
    is_successor = pod.shape.daemon and pod.created > removal.since
    return pod.state == "bound" and pod.shape.evicted and not (pod.deleted or is_successor)
