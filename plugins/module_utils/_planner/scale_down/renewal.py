"""Adds a node in place of a retired one that cannot go without it. A later pass then drains the old node."""

from __future__ import annotations

from ..._model.state import Tries
from ..cluster_state.limits import is_limited
from ..cluster_state.planned_group import PlannedGroup
from ..reasons import ABOUT_TO_GO, LACKS_ROOM, SIZE_RULES, NodeDecision, ReasonCode
from .removals import Removals

# One node of the same group is nearly always enough. More are needed only if the group's nodes have become smaller.
_MOST_NODES = 3


class Renewal:
    def __init__(self, removals: Removals) -> None:
        self._removals, self._simulator, self._cluster = removals, removals.simulator, removals.cluster
        # The groups that get a node in this pass.
        self.renewing: set[str] = set()
        self._replacements = 0

    def begin(self) -> None:
        """Goes by age, and adds replacements for no more nodes than a pass may drain."""
        removals, nodes, busy = self._removals, self._cluster.snapshot.nodes, self._busy_groups()
        retired = self._simulator.retired
        stuck = [index for index in retired if removals.decisions[index].code in LACKS_ROOM | SIZE_RULES]
        for index in sorted(stuck, key=lambda index: nodes[index].created):
            must_wait = self._cluster.members[index].group in busy or self._replacements >= removals.step
            step, remedy = ("it waits for new nodes, or for its turn", "Wait.") if must_wait else self._replace(index)
            removals.decide(index, NodeDecision(ReasonCode.REPLACING, f"{retired[index].reason}, and {step}", remedy))

    def renewed(self) -> set[str]:
        """The groups of which a retired node is being drained."""
        retired = {self._cluster.snapshot.nodes[index].name for index in self._simulator.retired}
        return {drain.termination.group for drain in self._removals.drains if drain.node in retired}

    def _replace(self, index: int) -> tuple[str, str]:
        """Returns what happens to the node, and the remedy."""
        group = self._cluster.members[index].group
        tries = self._cluster.state.renewals.get(group.name, Tries())
        if self._cluster.snapshot.is_soon_after(tries.at):
            return "it waits for another try", "Wait."
        if tries.are_used_up:
            return f"new nodes have not let it go: {self._removals.decisions[index].reason}", "Drain it yourself."
        if self._add_replacement(index):
            self.renewing.add(group.name)
            self._replacements += 1
            return "it goes once a new node is ready", "Wait for that node."
        if limit := self._cluster.limit(group):
            return f"its group cannot grow, since {limit.reason}", "Let the group grow."
        return "a new node of its group would not let it go", "Drain it yourself."

    def _busy_groups(self) -> set[PlannedGroup]:
        """Those with nodes that are coming or going. A node that is going still counts towards every limit."""
        cluster, draining = self._cluster, {drain.termination.group for drain in self._removals.drains}
        if draining and is_limited(cluster.policy):
            return set(cluster.groups)
        queued = (index for index in self._simulator.retired if self._removals.decisions[index].code in ABOUT_TO_GO)
        return {cluster.members[index].group for index in (*cluster.upcoming, *queued)}.union(
            group for group in cluster.groups if group.name in draining
        )

    def _add_replacement(self, index: int) -> bool:
        """Adds nodes of the same group, in the same zone if it can, but only if the node could then go."""
        cluster, member = self._cluster, self._cluster.members[index]
        group = member.group
        with cluster.model.trial() as keep:
            for __ in range(_MOST_NODES):
                if not (route := cluster.route(group, [member.zone]) or cluster.route(group, group.templates)):
                    break
                cluster.add_nodes(group, route)
                if self._could_go(index):
                    keep()
                    self._simulator.move_pods([index], self._simulator.scheduler(with_upcoming=True))
                    return True
        return False

    def _could_go(self, index: int) -> bool:
        with self._cluster.model.trial():
            routing = self._simulator.route([index], with_upcoming=True)
            return bool(routing and not isinstance(self._simulator.remove(index, routing.choose), NodeDecision))
