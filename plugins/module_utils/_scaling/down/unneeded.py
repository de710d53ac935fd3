"""Finds the nodes that could all go together, and keeps their timers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from ..fleet.launches import clock_time
from ..machines.tags import group_option
from ..model.nodes import GPU
from ..model.snapshot import Snapshot
from ..scheduler.arrays import Array, np
from ..scheduler.cluster import PODS
from ..scheduler.placement import Chooser, first_fit
from .vacating import Vacater, group_seconds
from .verdicts import UNFINISHED, Verdict

_LONG_GAP, _CLOCK_SLACK = 30 * 60, 60
_BOUNCED = Verdict("bounced", "under this load, the last drain had to be undone", "Wait for the load to change.")


class Unneeded:
    def __init__(self, vacater: Vacater, snapshot: Snapshot, usage: Array, verdicts: dict[int, Verdict]) -> None:
        """Each node that is found to be needed gets its reason in `verdicts`."""
        self._vacater, self._usage, self._verdicts = vacater, usage, verdicts
        self._fleet, self._policy, self._state = vacater.fleet, vacater.fleet.policy, vacater.fleet.state
        self._nodes, self._now = snapshot.nodes, snapshot.now
        # Nodes that only Jobs keep. They count as unneeded if there is room elsewhere, so that new work avoids them.
        self._finishing: dict[int, Verdict] = {}
        # Nobody saw whether a node stayed unneeded through a gap in the checks.
        if not -_CLOCK_SLACK <= self._now - self._state.checked <= max(_LONG_GAP, 3 * snapshot.state.interval):
            self._state.unneeded_since = {}

    def find(self, candidates: Iterable[int], only_empty: bool) -> list[int]:
        """The best first. Their timers run, and all others stop."""
        cluster, timers, order = self._fleet.cluster, self._state.unneeded_since, []
        for index in candidates:
            objection = self.objection(index, only_empty)
            if objection and objection.code != UNFINISHED:
                self._verdicts[index] = objection
                continue
            order.append(index)
            self._finishing |= {index: objection} if objection else {}
        order.sort(key=self._merit)
        # Pods go to the nodes that are least likely to go themselves.
        rank = np.full(len(cluster), len(order) + 1, dtype=np.int32)
        rank[order] = np.arange(1, len(order) + 1)
        with cluster.trial():
            unneeded = self._vacate_each(order, first_fit(cluster, rank * self._fleet.serving()))
        self._verdicts.update(self._finishing)
        names = (self._nodes[index].name for index in unneeded)
        self._state.unneeded_since = {name: timers.get(name, self._now) for name in names}
        self._state.checked = self._now
        return unneeded

    def skip(self, candidates: Iterable[int]) -> None:
        """In a pass that does not look, timers run on, but for the nodes that pending pods are counting on."""
        for index in candidates:
            if any(pod.state not in ("bound", "spare") for pod in self._fleet.cluster.pods[index]):
                self._state.unneeded_since.pop(self._nodes[index].name, None)

    def wait(self, index: int) -> Verdict | None:
        """Why an unneeded node does not go yet."""
        node, group, last = self._nodes[index], self._fleet.members[index].group, self._state.purchase
        if index in self._finishing or self._vacater.is_forced_out(index):
            return self._finishing.get(index)
        option = "scale_down_unneeded_time" if node.ready else "scale_down_unready_time"
        wait = group_seconds(group, option.replace("_", ""), getattr(self._policy, option))
        due = self._state.unneeded_since[node.name] + wait
        if wait and due > self._now:
            reason = f"it is not needed, and goes at {clock_time(due)} if that lasts"
            return Verdict("timer", reason, f"Wait, or lower {option}.")
        delay = self._policy.scale_down_delay_after_add
        if delay and last and last.at + delay > self._now:
            return after_purchase(f"it is not needed, but none goes before {clock_time(last.at + delay)}")
        return None

    def objection(self, index: int, only_empty: bool) -> Verdict | None:
        vacater, failure = self._vacater, self._state.failed_drains.get(self._nodes[index].name)
        if failure:
            again = clock_time(failure[0] + self._policy.scale_down_delay_after_failure)
            return Verdict(
                "drain_failed", f"its last drain failed: {failure[1]}", f"Mend that; it rests until {again}."
            )
        residents = self._fleet.residents[index]
        if objection := vacater.objection(index) or vacater.blockers.over_budget(residents, Counter()):
            return objection
        if vacater.is_forced_out(index):
            return None
        if objection := vacater.blockers.last_ready_replica(residents):
            return objection
        if only_empty and any(pod.state == "bound" and not pod.shape.daemon for pod in residents):
            return _BOUNCED
        used, threshold = self._utilization(index)
        if used > threshold:
            reason = f"it is {used:.0%} used, above the threshold of {threshold:.0%}"
            return Verdict("utilization", reason, "Raise scale_down_utilization_threshold, or the group's tag.")
        return None

    def _utilization(self, index: int) -> tuple[float, float]:
        """The share in use, and the threshold. As upstream, a GPU threshold goes by GPUs alone."""
        group, node, pods = self._fleet.members[index].group.group, self._nodes[index], self._fleet.residents[index]
        resources, tag = ("cpu", "memory"), group_option(group, "scaledownutilizationthreshold")
        if node.allocatable.get(GPU) and (gpu_tag := group_option(group, "scaledowngpuutilizationthreshold")):
            resources, tag = (GPU, GPU), gpu_tag
        threshold = self._policy.scale_down_utilization_threshold if tag is None else float(tag)
        if threshold >= 1:
            return 0, 1
        if (group_option(group, "ignoredaemonsetsutilization") or "f")[0] in "1tT":
            pods = [pod for pod in pods if not pod.shape.daemon]
        shares = (
            sum(pod.shape.requests.get(name, 0) for pod in pods) / max(1, node.allocatable.get(name, 0))
            for name in resources
        )
        return max(shares), threshold

    def _merit(self, index: int) -> tuple[object, ...]:
        """Empty nodes, then those whose timers run, then the fewest evictions for each dollar saved. Jobs come last."""
        name, price = self._nodes[index].name, self._fleet.members[index].price
        movers = len(self._vacater.movers(index))
        fullness = float(self._usage[:PODS, index].sum())
        is_new = name not in self._state.unneeded_since
        return index in self._finishing, movers > 0, is_new, movers / (price or 1e-6), -price, fullness, name

    def _vacate_each(self, order: list[int], choose: Chooser) -> list[int]:
        gone: list[int] = []
        verdicts = self._verdicts
        while order:
            before = len(gone)
            for index in order:
                outcome = self._vacater.vacate(index, choose)
                if isinstance(outcome, Verdict):
                    verdicts[index] = outcome
                else:
                    verdicts.pop(index, None)
                    gone.append(index)
            # A zone that had too few nodes to lose one may now have as many as the others.
            uneven = [index for index in order if index in verdicts and verdicts[index].code == "zone_balance"]
            order = uneven if len(gone) > before else []
        return gone


def after_purchase(reason: str) -> Verdict:
    return Verdict("recent_purchase", reason, "Wait, or lower scale_down_delay_after_add.")
