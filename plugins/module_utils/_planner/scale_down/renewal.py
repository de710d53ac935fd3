"""Adds a node in place of a retired one that cannot go without it. A later pass then drains the old node."""

from __future__ import annotations

from ..cluster_state.limits import is_limited
from ..cluster_state.planned_group import PlannedGroup
from ..reasons import LACKS_ROOM, SIZE_RULES, NodeDecision, ReasonCode
from .removals import Removals

# One node of the same group is nearly always enough. More are needed only if the group's nodes have become smaller.
_MOST_NODES = 3


class Renewal:
    def __init__(self, removals: Removals) -> None:
        self._removals, self._simulator, self._cluster = removals, removals.simulator, removals.cluster
        # The nodes that this pass adds a replacement for.
        self.replaced: list[str] = []

    def begin(self) -> None:
        """Goes by age, and has no more replacements under way than a pass may drain."""
        cluster, removals, nodes = self._cluster, self._removals, self._cluster.snapshot.nodes
        stuck = (
            index for index in self._simulator.retired if removals.decisions[index].code in LACKS_ROOM | SIZE_RULES
        )
        busy, under_way = self._busy_groups(), cluster.state.replacements
        for index in sorted(stuck, key=lambda index: nodes[index].created):
            name, group, retired = nodes[index].name, cluster.members[index].group, self._simulator.retired[index]
            step, remedy = "it waits for other nodes to be replaced", "Wait, or raise scale_down_step_percentage."
            if name in under_way:
                step, remedy = "a node was added in its place", "Wait for that node."
                if group not in busy:
                    step, remedy = (
                        f"a node was added in its place, but {removals.decisions[index].reason}",
                        "Drain it yourself.",
                    )
            elif group not in busy and len(under_way) + len(self.replaced) < removals.step:
                if self._add_replacement(index):
                    self.replaced.append(name)
                    step, remedy = "a node is added in its place", "Wait for that node."
                elif limit := cluster.limit(group):
                    step, remedy = f"its group cannot grow, since {limit.reason}", "Let the group grow."
                else:
                    step, remedy = "a new node of its group would not let it go", "Drain it yourself."
            removals.decide(index, NodeDecision(ReasonCode.REPLACING, f"{retired.reason}, and {step}", remedy))

    def _busy_groups(self) -> set[PlannedGroup]:
        """Those with nodes that are coming or going. A node that is going still counts towards every limit."""
        cluster, draining = self._cluster, {drain.termination.group for drain in self._removals.drains}
        if draining and is_limited(cluster.policy):
            return set(cluster.groups)
        coming = {cluster.members[index].group for index in cluster.upcoming}
        return coming.union(group for group in cluster.groups if group.name in draining)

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
        simulator, choose = self._simulator, self._simulator.scheduler(with_upcoming=True)
        with self._cluster.model.trial():
            fits = simulator.fits_in_any_order([index], choose)
            return fits and not isinstance(simulator.remove(index, choose), NodeDecision)
