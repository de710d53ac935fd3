"""Makes a plan from a snapshot and a policy. The same inputs give the same plan."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping

from .._libraries import msgspec
from .._model.snapshot import Snapshot
from .._model.well_known import ZONE
from .._options.scale import Policy
from . import next_state
from .cluster_state.build import build_cluster_state
from .cluster_state.cluster_state import ClusterState
from .cluster_state.planned_group import PlannedGroup
from .plan import GroupPlan, NodePlan, Plan
from .reasons import NodeDecision
from .scale_down.flapping import FlapGuard
from .scale_down.scale_down import plan_scale_down
from .scale_up.headroom import headroom_pods
from .scale_up.orders import place_orders
from .scale_up.scale_up import paused_scale_up, plan_scale_up
from .schedules import for_groups
from .timetable import open_windows, title, why_paused, within


def make_plan(snapshot: Snapshot, policy: Policy) -> Plan:
    windows = open_windows(policy, snapshot.now)
    policy, paused = within(policy, windows), why_paused(snapshot, policy)
    snapshot = msgspec.structs.replace(snapshot, state=for_groups(snapshot.state, (g.name for g in snapshot.groups)))
    headroom = headroom_pods(policy, snapshot.groups)
    cluster = build_cluster_state(snapshot, policy, next_state.carried_over(snapshot, policy), headroom)
    cost, flap_guard = cluster.totals.cost, FlapGuard(cluster)

    scale_up = paused_scale_up(snapshot, paused) if paused else plan_scale_up(cluster, headroom)
    if scale_up.ran_out:
        flap_guard.note_shortage()
    scale_down = plan_scale_down(cluster, flap_guard, paused)
    orders = place_orders(cluster, scale_up.served)  # scale-down adds nodes too, to replace others

    return Plan(
        snapshot=snapshot,
        policy=policy,
        windows=[title(window) for window in windows],
        paused=paused,
        cost=cost,
        groups={group.name: _group_plan(group) for group in cluster.groups},
        nodes=_node_plans(cluster, scale_down.decisions),
        is_foreign=cluster.is_foreign,
        new_nodes=dict(Counter(cluster.members[index].group.name for index in cluster.added)),
        in_zones=orders.in_zones if orders else {},
        drains=scale_down.drains,
        step=scale_down.step,
        avoided=scale_down.avoided,
        failed_launches=scale_down.failed_launches,
        pending=scale_up.pending,
        awaiting={pod: cluster.members[at].group.name for at in cluster.upcoming for pod in cluster.model.pods[at]},
        warnings=[*_reading_warnings(cluster), *scale_up.warnings, *scale_down.warnings, *_group_warnings(cluster)],
        state=next_state.planned(cluster, orders, scale_up, scale_down, flap_guard),
        nominations=scale_up.nominations,
    )


def _group_plan(group: PlannedGroup) -> GroupPlan:
    return GroupPlan(
        group.observed, group.min_size, group.max_size, group.price, group.price_source, group.problem, group.working
    )


def _node_plans(cluster: ClusterState, decisions: Mapping[int, NodeDecision]) -> dict[str, NodePlan]:
    plans, usage = {}, cluster.usage.T.tolist()
    for index, node in enumerate(cluster.snapshot.nodes):
        member = cluster.members.get(index)
        group, zone = (member.group.name, member.zone) if member else ("", node.labels.get(ZONE, ""))
        plans[node.name] = NodePlan(node, group, zone, tuple(usage[index]), decisions[index])
    return plans


def _reading_warnings(cluster: ClusterState) -> Iterator[str]:
    yield from cluster.snapshot.warnings
    for group in cluster.snapshot.groups:
        yield from group.warnings
    for name, why in list(cluster.proofs.foreign.items())[:1]:
        yield (
            f"The group {name} is left alone: {why}. Check that the kubeconfig is its cluster's, and that the nodes "
            "have provider IDs. If so, correct what keeps instances from joining, and launch one by hand."
        )


def _group_warnings(cluster: ClusterState) -> Iterator[str]:
    for group in cluster.groups:
        yield from group.warnings
        if group.problem and group.name not in cluster.proofs.foreign:
            yield f"The group {group.name} cannot grow: {group.problem}."
