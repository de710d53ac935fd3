"""Marks nodes for removal and plans their drains, a few in each pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

from ..._model.groups import Instance
from ..._model.nodes import Node
from ..._model.pods import Pod
from ..._model.state import NEVER_STARTED, Removal
from ..cluster_state.cluster_state import ClusterState
from ..cluster_state.planned_group import PlannedGroup
from ..cluster_state.readiness import REGISTERS_WITHIN
from ..plan import Drain, Eviction, Termination
from ..reasons import LEAVING, Action, NodeDecision, ReasonCode
from ..scheduler.placement import largest_first
from ..schedules import groups_of_others
from .eviction_rules import Allowance
from .flapping import FlapGuard
from .removal_simulation import Moves, RemovalSimulator
from .steering import Routing
from .unneeded import UnneededNodes

# Seconds in which the step limit holds. A plan takes those that end within the second as over, and the gate waits for
# them. Otherwise a pass a minute would be a moment too early every other time.
STEP_LASTS, STEP_ENDS_WITHIN = 60, 10
_TIGHT_FIT = NodeDecision(
    ReasonCode.TIGHT_FIT,
    "its pods fit elsewhere only if packed tightly, and they cannot be steered there",
    "Lower requests, or wait for the load to change.",
)
_STEP_LIMIT = NodeDecision(
    ReasonCode.STEP_LIMIT, "it is next, once other nodes have gone", "Raise scale_down_step_percentage."
)
_CHANGED = NodeDecision(ReasonCode.CHANGED, "its readiness, or its timer, changed during its drain", "Wait.")
_NEVER_READY = NodeDecision(ReasonCode.NEVER_READY, "it never became ready", action=Action.REMOVE)


class Removals:
    def __init__(self, cluster: ClusterState, flap_guard: FlapGuard) -> None:
        self.cluster, self._flap_guard, self._nodes = cluster, flap_guard, cluster.snapshot.nodes
        self.simulator = RemovalSimulator(cluster)
        self.unneeded = UnneededNodes(self.simulator)
        # By name, the nodes that are to have the removal taint.
        self.marked = dict(cluster.state.removals)
        self.decisions: dict[int, NodeDecision] = {}
        self.drains: list[Drain] = []
        self._candidates = self._find_candidates()
        self._index_of = {self._nodes[index].name: index for index in self._candidates}
        by_percentage = int(cluster.policy.scale_down_step_percentage * len(self._candidates) + 1e-9)
        # How many drains may begin in a minute, and how many count towards that.
        self.step = max(cluster.policy.scale_down_step_fixed, by_percentage)
        self._counted = {name for name, at in cluster.state.steps.items() if self._is_counted(name, at)}
        self._taken = len(self._counted)
        self._spent: Counter[Allowance] = Counter()

    def hold(self, why: NodeDecision) -> None:
        """Removes nothing, and reopens every node. A failed read is brief, so it does not reset the timers."""
        for name in (self._nodes[index].name for index in self._candidates):
            if self.marked.pop(name, None):
                self.unneeded.since[name] = 0
        self.skip(why)
        if why.code is not ReasonCode.FAILED_READ:
            self.unneeded.since.clear()

    def skip(self, why: NodeDecision, groups: Collection[PlannedGroup] | None = None) -> None:
        """Begins no new removal in these groups, or in any."""
        skipped = [
            index for index in self._undecided() if groups is None or self.cluster.members[index].group in groups
        ]
        self.decisions |= dict.fromkeys(skipped, why)
        self.unneeded.leave_unchecked(skipped)

    def resume(self) -> None:
        """Goes on with each removal that earlier passes began, or gives it up."""
        model, index_of = self.cluster.model, {self._nodes[index].name: index for index in self._undecided()}
        was_schedulable = {
            index_of[name]: bool(model.schedulable[index_of[name]]) for name in self.marked if name in index_of
        }
        for index in was_schedulable:
            model.set_schedulable(index, False)
        self._avoid_spot_nodes(was_schedulable)
        simulator, marked = self.simulator, list(was_schedulable)
        together = simulator.route(marked, is_resuming=True) if marked and simulator.are_few(marked) else None
        for index, is_schedulable in was_schedulable.items():
            if why := simulator.blocker(index) or self._why_outdated(index) or self._go_on(index, together):
                model.set_schedulable(index, is_schedulable)
                self.keep(index, why)
                if why.code in (ReasonCode.NEEDED, ReasonCode.HEADROOM, ReasonCode.TIGHT_FIT):
                    self._flap_guard.note_shortage()

    def begin(self, *, only_empty: bool) -> None:
        """Drains the unneeded nodes whose time has come, if their pods are sure to find room."""
        if not (candidates := self._undecided()) and self._candidates:
            return
        unneeded, staying = self.unneeded.find(candidates, only_empty=only_empty)
        self.decisions |= staying
        due = [index for index in unneeded if not self.unneeded.why_not_yet(index)]
        self._avoid_spot_nodes(due)
        self.simulator.preferences.avoided.update(unneeded)
        together = self.simulator.route(unneeded) if due and self.simulator.are_few(unneeded) else None
        spent, taken = self._spent.copy(), self._taken
        chosen: list[int] = []
        with self.cluster.model.trial():
            for index in unneeded:
                is_full = taken >= self.step and self._adds_to_the_count(index)
                blocker = self.unneeded.why_not_yet(index) or (
                    _STEP_LIMIT if is_full else self._try(index, together, spent)
                )
                self.decisions[index] = blocker or _STEP_LIMIT
                if not blocker:
                    chosen.append(index)
                    taken += self._adds_to_the_count(index)
        # The drains run side by side, so their pods must also fit when they are mixed.
        while not (routing := self._route(chosen, together)):
            chosen = chosen[: len(chosen) // 2]
        moves = self.simulator.move_pods(chosen, routing.choose, give_up=False)[0]
        for index in chosen:
            self.simulator.take_out(index)
            self.drain(index, moves, routing)

    def drain(self, index: int, moves: Moves, routing: Routing) -> None:
        """Marks a node that the simulation has emptied. It is drained in this pass if the step limit allows."""
        member, pods = self.cluster.members[index], self.cluster.bound_pods[index]
        if member.instance is None:
            return
        removal = self._mark(index, member.instance)
        name, takes_a_step = self._nodes[index].name, self._takes_a_step(index)
        if self._adds_to_the_count(index) and self._taken >= self.step:
            self.decisions[index] = replace(_STEP_LIMIT, action=Action.DRAIN)
            return
        self._taken += self._adds_to_the_count(index)
        self._spend(index, self._spent)
        simulator, group = self.simulator, member.group
        evictions = self._evictions((pod for pod in pods if _is_evicted(pod, removal)), moves, routing)
        reason = "its pods fit elsewhere" if evictions else "it is empty"
        decision = simulator.retired.get(index) or NodeDecision(ReasonCode.UNNEEDED, reason, action=Action.REMOVE)
        is_forced = simulator.is_broken(index) or (group.force_max_size and group.observed.desired > group.max_size)
        termination = Termination(member.instance, group.name, member.price, simulator.is_replaced[index])
        self.decisions[index] = decision
        simulator.tainted |= routing.nodes
        alternatives = frozenset(self._nodes[at].name for at in routing.nodes if at < len(self._nodes))
        self.drains.append(Drain(name, termination, decision, evictions, is_forced, alternatives, takes_a_step))

    def drain_never_ready(self, index: int, termination: Termination) -> None:
        """Such a node has no pods to move, so no timer and no step limit applies."""
        self._mark(index, termination.instance)
        self.cluster.model.set_schedulable(index, False)
        self.drains.append(Drain(self._nodes[index].name, termination, _NEVER_READY))
        self.decisions[index] = _NEVER_READY

    def keep(self, index: int, why: NodeDecision) -> None:
        """Gives up any removal of the node."""
        self.marked.pop(self._nodes[index].name, None)
        self.decide(index, why)

    def decide(self, index: int, decision: NodeDecision) -> None:
        self.decisions[index] = decision

    def may_go(self, index: int) -> bool:
        """Whether only a lack of room could keep the node."""
        return index in self._undecided() and not self.unneeded.blocker(index, only_empty=False)

    def has_pods_to_evict(self, name: str) -> bool:
        """Whether the node is marked, and some of its pods are yet to be evicted."""
        removal = self.marked.get(name)
        pods = self.cluster.bound_pods[self._index_of[name]] if name in self._index_of else ()
        return bool(removal and not removal.done and any(_is_evicted(pod, removal) for pod in pods))

    def steps_to_remember(self) -> dict[str, float]:
        steps, now = self.cluster.state.steps, self.cluster.now
        return {name: at for name, at in steps.items() if abs(now - at) < STEP_LASTS or self._has_begun(name)}

    def _has_begun(self, name: str) -> bool:
        return name in self.marked and self.marked[name].has_evicted

    def _is_counted(self, name: str, at: float) -> bool:
        """A drain that goes on evicting counts for longer. One that waits for its pods to end holds no other up."""
        pods = self.cluster.bound_pods[self._index_of[name]] if name in self._index_of else ()
        is_evicting = self._has_begun(name) and self.has_pods_to_evict(name) and not any(pod.deleted for pod in pods)
        return is_evicting or abs(self.cluster.now - at) < STEP_LASTS - STEP_ENDS_WITHIN

    def _why_outdated(self, index: int) -> NodeDecision | None:
        """A node that was chosen as broken may have recovered, and one that was chosen as unneeded may have broken."""
        node = self._nodes[index]
        changed = max(node.ready_changed, self.cluster.unready.get(node.name, NEVER_STARTED).restarted)
        return _CHANGED if changed > max(self.marked[node.name].since, node.created + REGISTERS_WITHIN) else None

    def _find_candidates(self) -> list[int]:
        """The managed nodes whose instances are in service. All others get their decisions here."""
        candidates, theirs_draining, theirs = [], [], groups_of_others(self.cluster.state, self.cluster.now)
        for index, node in enumerate(self._nodes):
            member, removal = self.cluster.members.get(index), self.marked.get(node.name)
            if (removal and removal.done) or (member and member.instance and member.instance.state == "leaving"):
                self.decisions[index] = LEAVING
            elif member:
                candidates.append(index)
            elif removal and removal.group in theirs:
                theirs_draining.append(index)
                self.decisions[index] = NodeDecision(
                    ReasonCode.UNMANAGED, "another schedule is draining it", "Wait for that."
                )
            else:
                self.keep(index, _unmanaged(node))
        # Their pods need room, which may be on our nodes.
        self.simulator.move_pods(theirs_draining, self.simulator.scheduler(), give_up=False)
        return candidates

    def _undecided(self) -> list[int]:
        return [index for index in self._candidates if index not in self.decisions]

    def _mark(self, index: int, instance: Instance) -> Removal:
        name, group = self._nodes[index].name, self.cluster.members[index].group.name
        self.unneeded.since.pop(name, None)
        return self.marked.setdefault(name, Removal(instance.id, self.cluster.now, group))

    def _evictions(self, pods: Iterable[Pod], moves: Moves, routing: Routing) -> tuple[Eviction, ...]:
        model, rules = self.cluster.model, self.simulator.rules
        return tuple(
            Eviction(
                pod,
                model.nodes[moves[pod]].name if pod in moves else "",
                model.size(pod.pod_class),
                rules.is_only_replica(pod),
                pod in moves and routing.steers(pod),
            )
            for pod in largest_first(model, pods)
        )

    def _takes_a_step(self, index: int) -> bool:
        """An empty node disrupts nothing, so it is outside the step limit. One that is replaced is not."""
        has_pods = any(not pod.pod_class.daemon for pod in self.cluster.bound_pods[index])
        is_disruptive = has_pods or self.simulator.is_replaced.get(index, False)
        return is_disruptive and not self._has_begun(self._nodes[index].name)

    def _adds_to_the_count(self, index: int) -> bool:
        """An earlier pass's drain that only waits, as for a grace period, holds no other up."""
        name = self._nodes[index].name
        is_waiting = name in self.cluster.state.removals and not self.has_pods_to_evict(name)
        return self._takes_a_step(index) and not (is_waiting or name in self._counted)

    def _avoid_spot_nodes(self, drained: Iterable[int]) -> None:
        preferences = self.simulator.preferences
        preferences.avoided.update(preferences.spot_nodes_to_avoid(drained))

    def _go_on(self, index: int, together: Routing | None) -> NodeDecision | None:
        """Drains a marked node, or says why not. It stops evicting rather than risk leaving a pod pending."""
        evicts = self.has_pods_to_evict(self._nodes[index].name)
        safe = self._route([index], together) if evicts else Routing(self.simulator.scheduler())
        with self.cluster.model.trial() as keep:
            result = self.simulator.remove(index, (safe or Routing(self.simulator.scheduler())).choose)
            if isinstance(result, NodeDecision):
                return result
            if not safe:
                return _TIGHT_FIT
            keep()
        self.drain(index, result, safe)
        return None

    def _route(self, indices: list[int], together: Routing | None) -> Routing | None:
        """Nodes that are forced out go even if their pods may find no room."""
        simulator = self.simulator
        are_forced = all(map(simulator.is_forced_out, indices))
        return Routing(simulator.scheduler()) if are_forced else simulator.route(indices, together)

    def _try(self, index: int, together: Routing | None, spent: Counter[Allowance]) -> NodeDecision | None:
        """Removes the node in the simulation, or says why it cannot go now."""
        if blocker := self.simulator.rules.budget_blocker(self.cluster.bound_pods[index], spent):
            return blocker
        if not (routing := self._route([index], together)):
            return _TIGHT_FIT
        if isinstance(result := self.simulator.remove(index, routing.choose), NodeDecision):
            return result
        self._spend(index, spent)
        return None

    def _spend(self, index: int, spent: Counter[Allowance]) -> None:
        for pod in self.cluster.bound_pods[index]:
            spent.update(self.simulator.rules.allowances_used(pod))


def _unmanaged(node: Node) -> NodeDecision:
    if node.provider_id:
        return NodeDecision(ReasonCode.UNMANAGED, "it is in no managed group", "Tag its group, or name it in groups.")
    return NodeDecision(ReasonCode.UNMANAGED, "it has no provider ID", "Set the kubelet's --provider-id.")


def _is_evicted(pod: Pod, removal: Removal) -> bool:
    """Whether the drain evicts the pod. An evicted daemon's successor stays, or the drain would never end."""
    is_successor = pod.pod_class.daemon and pod.created > removal.since
    return pod.state == "bound" and pod.pod_class.evicted and not (pod.deleted or is_successor)
