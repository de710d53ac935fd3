"""Decides on every node: whether it stays, is drained, or is reopened."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from ..._model.state import Consolidation, LastConsolidation, Removal
from ..._model.well_known import REMOVAL_TAINT
from ..cluster_state.cluster_state import ClusterState
from ..cluster_state.zonal_shift import shift_blocker
from ..plan import Drain, Termination
from ..reasons import Action, NodeDecision, ReasonCode
from ..scale_up.orders import groups_under_pressure
from .consolidation import Consolidator
from .failed_launches import FailedLaunches, end_failed_launches
from .flapping import FlapGuard
from .removals import Removals
from .renewal import Renewal
from .unneeded import after_scale_up


@dataclass(frozen=True)
class ScaleDown:
    # By the node's index.
    decisions: Mapping[int, NodeDecision]
    drains: Sequence[Drain]
    failed_launches: Sequence[Termination]
    warnings: Sequence[str]
    # As in the plan.
    avoided: Collection[str]
    step: int
    # The groups that get a node in place of a retired one, and those that lose a retired one.
    renewing: Collection[str]
    renewed: Collection[str]
    # As in the state.
    removals: Mapping[str, Removal]
    steps: Mapping[str, float]
    unneeded_since: Mapping[str, float]
    checked: float
    consolidation: Consolidation | None
    last_consolidation: LastConsolidation | None


def plan_scale_down(cluster: ClusterState, flap_guard: FlapGuard, paused: str) -> ScaleDown:
    removals = Removals(cluster, flap_guard)
    consolidator, renewal, failed = Consolidator(removals, flap_guard), Renewal(removals), FailedLaunches()
    if hold := _why_held(cluster, removals.marked, paused):
        removals.hold(hold)
        consolidator.hold()
    else:
        failed = end_failed_launches(removals)
        removals.resume()
        if not consolidator.resume():
            removals.skip(after_scale_up("this pass adds nodes"), groups_under_pressure(cluster))
            removals.begin(only_empty=flap_guard.is_active())
            renewal.begin()
            consolidator.begin()
    if removals.drains:
        flap_guard.note_drains(removals.marked, evicts=any(drain.evictions for drain in removals.drains))

    nodes, warnings = cluster.snapshot.nodes, failed.warnings + consolidator.warnings
    if hold and hold.code is ReasonCode.FAILED_READ:
        warnings.append(f"No node is removed, since a read failed. {cluster.snapshot.failed_reads[0]}")
    return ScaleDown(
        removals.decisions | _reopened(cluster, removals),
        removals.drains,
        failed.terminations,
        warnings,
        {nodes[index].name for index in removals.simulator.preferences.avoided if index < len(nodes)},
        removals.step,
        renewal.renewing,
        renewal.renewed(),
        removals.marked,
        removals.steps_to_remember(),
        removals.unneeded.since,
        removals.unneeded.checked,
        consolidator.current,
        consolidator.last,
    )


def _why_held(cluster: ClusterState, marked: Collection[str], paused: str) -> NodeDecision | None:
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
    failed = {index for group in cluster.groups for index in group.never_ready}
    nodes = [node for index, node in enumerate(snapshot.nodes) if node.name not in marked and index not in failed]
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
