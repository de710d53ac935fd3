"""Chooses the nodes to remove: those whose pods have fitted elsewhere for long enough, a few at a time."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from .fleet import Fleet
from .launches import clock_time
from .nodes import GPU
from .pods import Budget
from .scheduler.arrays import Array, np
from .scheduler.cluster import PODS
from .scheduler.placement import Chooser, first_fit, largest_first, like_the_scheduler
from .snapshot import Snapshot
from .state import Removal
from .tags import group_option
from .vacating import Moves, Vacater, group_seconds
from .verdicts import Drain, Verdict

_WOULD_STRAND = Verdict("tight_fit", "its pods fit elsewhere only if packed more tightly than the scheduler will")
_STEP_LIMIT = Verdict("step_limit", "it is next, once other nodes have gone", "Raise scale_down_step_percentage.")


class ScaleDown:
    def __init__(self, fleet: Fleet, snapshot: Snapshot, candidates: list[int], usage: Array) -> None:
        """`candidates` are the managed nodes whose instances are in service."""
        self.fleet, self.now, self._candidates, self._usage = fleet, snapshot.now, candidates, usage
        self.policy, self.state, self._nodes = fleet.policy, fleet.state, snapshot.nodes
        self.vacater = Vacater(fleet, snapshot)
        self.verdicts: dict[int, Verdict] = {}
        self.drains: list[Drain] = []
        self.step = max(
            self.policy.scale_down_step_fixed, int(self.policy.scale_down_step_percentage * len(candidates) + 1e-9)
        )
        self._spent: Counter[Budget] = Counter()

    def resume(self) -> None:
        """Goes on with each removal that earlier passes began, or takes it back."""
        cluster, removals = self.fleet.cluster, self.state.removals
        position = {name: number for number, name in enumerate(removals)}
        marked = [index for index in self._candidates if self._nodes[index].name in removals]
        were_open = {index: bool(cluster.open[index]) for index in marked}
        for index in marked:
            cluster.set_open(index, False)
        for index in sorted(marked, key=lambda index: position[self._nodes[index].name]):
            outcome = self.vacater.objection(index) or self.vacater.vacate(index, self._scheduler())
            if isinstance(outcome, Verdict):
                cluster.set_open(index, were_open[index])
                del removals[self._nodes[index].name]
                self.verdicts[index] = replace(outcome, action="reopen")
            else:
                self.remove(index, outcome)

    def find_unneeded(self, only_empty: bool) -> list[int]:
        """Nodes that could all go together, the best first. Their timers run, and all others stop."""
        timers, order = self.state.unneeded_since, []
        for index in self._candidates:
            if index not in self.verdicts:
                if objection := self._objection(index, only_empty):
                    self.verdicts[index] = objection
                else:
                    order.append(index)
        order.sort(key=self._merit)
        # Pods go to the nodes that are least likely to go themselves.
        rank = np.full(len(self.fleet.cluster), len(order) + 1, dtype=np.int32)
        rank[order] = np.arange(1, len(order) + 1)
        with self.fleet.cluster.trial():
            unneeded = self._vacate_each(order, first_fit(self.fleet.cluster, rank * self.fleet.serving()))
        names = (self._nodes[index].name for index in unneeded)
        self.state.unneeded_since = {name: timers.get(name, self.now) for name in names}
        return unneeded

    def begin(self, unneeded: list[int]) -> None:
        """Packing shows that a node is not needed; it goes only if the scheduler too will find room for its pods."""
        cluster = self.fleet.cluster
        chosen: list[int] = []
        choose, spent = self._scheduler(unneeded), self._spent.copy()
        with cluster.trial():
            for index in unneeded:
                is_full = len(self.drains) + len(chosen) >= self.step
                objection = self._wait(index) or (_STEP_LIMIT if is_full else self._try(index, choose, spent))
                self.verdicts[index] = objection or _STEP_LIMIT
                chosen += [] if objection else [index]
        while len(chosen) > 1 and not self.fit_in_any_order(chosen, choose):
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
        removal = self.state.removals.setdefault(name, Removal(member.instance.id))
        self.state.unneeded_since.pop(name, None)
        if len(self.drains) >= self.step:
            self.verdicts[index] = replace(_STEP_LIMIT, action="drain")
            return
        removal.progressed = removal.progressed or self.now
        staying = (pod for pod in fleet.residents[index] if pod.state == "bound" and not pod.deleted)
        pods = largest_first(fleet.cluster, (pod for pod in staying if pod.shape.evicted))
        evictions = {pod: fleet.cluster.nodes[moves[pod]].name if pod in moves else "" for pod in pods}
        self._spend(index, self._spent)
        self.drains.append(Drain(name, member, member.instance, evictions))
        self.verdicts[index] = Verdict("unneeded", "its pods fit elsewhere" if pods else "it is empty", action="remove")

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

    def _objection(self, index: int, only_empty: bool) -> Verdict | None:
        name, residents = self._nodes[index].name, self.fleet.residents[index]
        if name in self.state.failed_drains:
            return Verdict("drain_failed", f"its last drain failed: {self.state.failed_drains[name][1]}")
        if objection := self.vacater.objection(index) or self.vacater.blockers.over_budget(residents, Counter()):
            return objection
        if self.vacater.is_forced_out(index):
            return None
        if only_empty and self.vacater.movers(index):
            return Verdict("tight_fit", "under this load, the last removal left a pod in need of a new node")
        used, threshold = self._utilization(index)
        if used > threshold:
            reason = f"it is {used:.0%} used, above the threshold of {threshold:.0%}"
            return Verdict("utilization", reason, "Raise scale_down_utilization_threshold, or the group's tag.")
        return None

    def _utilization(self, index: int) -> tuple[float, float]:
        """The share in use, and the threshold. As upstream, a GPU threshold goes by GPUs alone."""
        group, node, pods = self.fleet.members[index].group.group, self._nodes[index], self.fleet.residents[index]
        resources, tag = ("cpu", "memory"), group_option(group, "scaledownutilizationthreshold")
        if node.allocatable.get(GPU) and (gpu_tag := group_option(group, "scaledowngpuutilizationthreshold")):
            resources, tag = (GPU, GPU), gpu_tag
        threshold = self.policy.scale_down_utilization_threshold if tag is None else float(tag)
        if threshold >= 1:
            return 0, 1
        if (group_option(group, "ignoredaemonsetsutilization") or "f")[0] in "1tT":
            pods = [pod for pod in pods if not pod.shape.daemon]
        shares = (
            sum(pod.shape.requests.get(name, 0) for pod in pods) / max(1, node.allocatable.get(name, 0))
            for name in resources
        )
        return max(shares), threshold

    def _merit(self, index: int) -> tuple[bool, bool, float, float, float, str]:
        """Empty nodes, then those whose timers run, then the fewest evictions for each dollar saved."""
        name, price = self._nodes[index].name, self.fleet.members[index].price
        movers = len(self.vacater.movers(index))
        fullness = float(self._usage[:PODS, index].sum())
        return movers > 0, name not in self.state.unneeded_since, movers / (price or 1e-6), -price, fullness, name

    def _vacate_each(self, order: list[int], choose: Chooser) -> list[int]:
        gone: list[int] = []
        while order:
            before = len(gone)
            for index in order:
                outcome = self.vacater.vacate(index, choose)
                if isinstance(outcome, Verdict):
                    self.verdicts[index] = outcome
                else:
                    self.verdicts.pop(index, None)
                    gone.append(index)
            # A zone that had too few nodes to lose one may now have as many as the others.
            uneven = [
                index for index in order if index in self.verdicts and self.verdicts[index].code == "zone_balance"
            ]
            order = uneven if len(gone) > before else []
        return gone

    def _wait(self, index: int) -> Verdict | None:
        node, group, last = self._nodes[index], self.fleet.members[index].group, self.state.purchase
        if self.vacater.is_forced_out(index):
            return None
        if node.ready:
            wait = group_seconds(group, "scaledownunneededtime", self.policy.scale_down_unneeded_time)
        else:
            wait = group_seconds(group, "scaledownunreadytime", self.policy.scale_down_unready_time)
        due = self.state.unneeded_since[node.name] + wait
        if wait and due > self.now:
            return Verdict("timer", f"it is not needed, and goes at {clock_time(due)} if that lasts")
        delay = self.policy.scale_down_delay_after_add
        if delay and last and last.at + delay > self.now:
            return Verdict("recent_purchase", f"it is not needed, but none goes before {clock_time(last.at + delay)}")
        return None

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
