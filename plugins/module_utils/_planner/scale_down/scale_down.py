"""Decides on every node: whether it stays, is drained, or is reopened. What is urgent comes first."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from ..._model.state import NEVER_STARTED, Removal, Replacement
from ..._model.well_known import REMOVAL_TAINT
from ..cluster_state.cluster_state import ClusterState
from ..cluster_state.zonal_shift import shift_blocker
from ..plan import Drain
from ..reasons import Action, NodeDecision, ReasonCode
from ..scale_up.requests import groups_under_pressure
from .consolidation import Consolidator
from .failed_launches import drain_never_ready
from .flapping import FlapGuard
from .removals import Removals
from .replacements import Replacer
from .unneeded import after_scale_up

_UNFILLED_ORDER = NodeDecision(
    ReasonCode.UNFILLED_ORDER, "an order is being withdrawn, which could be filled in this node's place", "Wait."
)


@dataclass(frozen=True)
class ScaleDown:
    # By the node's index.
    decisions: Mapping[int, NodeDecision]
    drains: Sequence[Drain]
    warnings: Sequence[str]
    # As in the plan.
    avoided: Collection[str]
    step: int
    # As in the state.
    removals: Mapping[str, Removal]
    steps: Mapping[str, float]
    unneeded_since: Mapping[str, float]
    checked: float
    replacements: list[Replacement]


def plan_scale_down(
    cluster: ClusterState, flap_guard: FlapGuard, hold: NodeDecision | None, *, is_withdrawing: bool
) -> ScaleDown:
    has_grown, removals = bool(cluster.added), Removals(cluster, flap_guard)
    consolidator, replacer = Consolidator(removals, flap_guard), Replacer(removals)
    if hold:
        removals.hold(hold)
        consolidator.hold()
    else:
        drain_never_ready(removals)
        removals.resume()
    if not (hold and hold.code is ReasonCode.PAUSED):
        with cluster.before_removals():
            replacer.replace_interrupted()
    if not (hold or consolidator.resume(has_grown=has_grown)):
        removals.skip(after_scale_up("this pass adds nodes"), groups_under_pressure(cluster))
        removals.skip(_UNFILLED_ORDER, cluster.groups if is_withdrawing else ())
        replacer.keep_new_nodes()
        removals.begin(only_empty=flap_guard.is_active())
        replacer.replace_stuck()
        consolidator.begin()
    if removals.drains:
        flap_guard.note_drains(removals.marked, evicts=any(drain.evictions for drain in removals.drains))
    nodes, warnings = cluster.snapshot.nodes, replacer.warnings + consolidator.warnings
    if hold and hold.code is ReasonCode.FAILED_READ:
        warnings.append(f"No node is removed, since a read failed. {cluster.snapshot.failed_reads[0]}")
    return ScaleDown(
        removals.decisions | _reopened(cluster, removals),
        removals.drains,
        warnings,
        {nodes[index].name for index in removals.simulator.preferences.avoided if index < len(nodes)},
        removals.steps.limit,
        removals.marked,
        removals.steps.to_remember(),
        removals.unneeded.since,
        removals.unneeded.checked,
        [*replacer.under_way(), *filter(None, [consolidator.current])],
    )


def why_held(cluster: ClusterState, paused: str) -> NodeDecision | None:
    """Why no node at all may go."""
    snapshot, policy = cluster.snapshot, cluster.policy
    if paused:
        return NodeDecision(ReasonCode.PAUSED, paused, "End the pause.")
    if not policy.scale_down_enabled:
        reason = "scale-down is off" + " at this time" * bool(policy.timetable)
        return NodeDecision(ReasonCode.DISABLED, reason, "Set scale_down_enabled.")
    if snapshot.failed_reads:
        return NodeDecision(
            ReasonCode.FAILED_READ, f"a read failed: {snapshot.failed_reads[0].rstrip('.')}", "Fix that read."
        )
    # A node that has never worked says nothing of the cluster's health.
    unstarted = {name for name, each in cluster.state.unready.items() if each == NEVER_STARTED}
    # A ready node counts during its drain too, or its taint could tip the balance and have it reopened.
    counted = (node for node in snapshot.nodes if node.ready or node.name not in cluster.state.removals)
    nodes = [node for node in counted if node.name not in unstarted]
    unready = sum(not node.ready for node in nodes)
    if unready > 1 and 100 * unready > policy.max_total_unready_percentage * len(nodes):
        reason = f"the cluster is unhealthy: {unready} of {len(nodes)} nodes are not ready"
        return NodeDecision(ReasonCode.UNHEALTHY, reason, "Fix or delete those nodes.")
    return shift_blocker(cluster.shifted_zones)


def _reopened(cluster: ClusterState, removals: Removals) -> dict[int, NodeDecision]:
    """The nodes that were marked for removal, and are no longer."""
    return {
        index: replace(removals.decisions[index], action=Action.REOPEN)
        for index, node in enumerate(cluster.snapshot.nodes)
        if (REMOVAL_TAINT in node.taints or node.name in cluster.snapshot.state.removals)
        and node.name not in removals.marked
        and not cluster.is_foreign
    }
