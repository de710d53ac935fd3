"""From a snapshot and a policy to a plan. The same inputs give the same plan."""

from __future__ import annotations

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field, replace

from .._libraries import msgspec
from .._options.scale import Policy
from .down.blockers import Blockers
from .down.consolidation import Consolidation
from .down.failed_launches import Termination, end_failed_launches
from .down.flapping import is_tight, note_drains, note_shortage
from .down.removals import settle_removals
from .down.scale_down import ScaleDown
from .down.taints import CLOSED
from .down.unneeded import after_purchase
from .down.verdicts import LEAVING, UNFINISHED, Drain, Verdict
from .fleet.fleet import Fleet
from .fleet.launches import launched_units
from .fleet.orders import place_orders
from .fleet.survey import survey
from .model.pods import Pod
from .model.snapshot import Snapshot
from .model.state import State, Unfilled
from .scheduler.arrays import Array
from .schedules import for_groups, groups_of_others
from .timetable import open_windows, title, why_paused, within
from .up.headroom import spare_pods
from .up.scale_up import Waiting, grow, purchase

_REFUSAL_REMEMBERED, _JOINED_REMEMBERED = 30 * 60, 2 * 3600


@dataclass
class Plan:
    snapshot: Snapshot
    fleet: Fleet
    # The share of each node's CPU, memory and pod slots that is requested now.
    usage: Array
    cost: float
    blockers: Blockers
    # New nodes by group.
    purchases: Counter[str] = field(default_factory=Counter)
    drains: list[Drain] = field(default_factory=list)
    terminations: list[Termination] = field(default_factory=list)
    waiting: list[Waiting] = field(default_factory=list)
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # The timetable's open windows, and why nothing may change, if passes are paused.
    windows: list[str] = field(default_factory=list)
    paused: str = ""

    @property
    def is_foreign(self) -> bool:
        """Whether all the groups may be another cluster's."""
        return 0 < len(self.fleet.foreign) == len(self.fleet.groups)

    @property
    def state(self) -> State:
        """To be stored before any of the plan is carried out."""
        return self.fleet.state

    def shrinking(self) -> set[str]:
        """The groups that are to lose a node, now or once its replacement is there."""
        members, nodes = self.fleet.members, self.fleet.cluster.nodes
        replaced = self.state.replacement.old if self.state.replacement else ()
        names = {member.group.name for index, member in members.items() if nodes[index].name in replaced}
        return (
            names
            | {each.member.group.name for each in self.drains}
            | {each.member.group.name for each in self.terminations}
        )

    def finishing(self) -> set[str]:
        """The nodes that only Jobs keep."""
        return {name for name, verdict in self.verdicts.items() if verdict.code == UNFINISHED}


def plan(snapshot: Snapshot, policy: Policy) -> Plan:
    windows = open_windows(policy, snapshot.now)
    policy = within(policy, windows)
    snapshot = msgspec.structs.replace(snapshot, state=for_groups(snapshot.state, (g.name for g in snapshot.groups)))
    state, spare = _carried_over(snapshot, policy), spare_pods(policy)
    fleet = survey(snapshot, policy, state, {pod.shape for pod in spare})
    made = Plan(snapshot, fleet, fleet.usage(), fleet.cost, Blockers(snapshot, policy, state.pinned))
    made.warnings = [*snapshot.warnings, *(warning for group in snapshot.groups for warning in group.warnings)]
    made.windows, made.paused = [title(window) for window in windows], why_paused(snapshot, policy)
    if fleet.foreign:
        name, why = next(iter(fleet.foreign.items()))
        made.warnings.append(
            f"The group {name} is left alone: {why}. Check that the kubeconfig is its cluster's, and that the nodes "
            "have provider IDs. If so, correct what keeps instances from joining, and launch one by hand."
        )
    if made.paused:
        made.waiting = _all_waiting(snapshot, made.paused)
    else:
        _scale_up(made, spare)
    _scale_down(made)
    for group in fleet.groups:
        made.warnings += group.warnings
        if group.problem and group.name not in fleet.foreign:
            made.warnings.append(f"The group {group.name} cannot grow: {group.problem}.")
    return made


def _carried_over(snapshot: Snapshot, policy: Policy) -> State:
    """The stored state, less what no longer applies."""
    state, now = deepcopy(snapshot.state), snapshot.now
    state.interval, state.last_pass = now - state.last_pass if state.last_pass else 0, now
    state.groups = [group.name for group in snapshot.groups]
    state.group_uids = [group.uid for group in snapshot.groups]
    settle_removals(snapshot, state)
    state.failed_drains = {
        name: each
        for name, each in state.failed_drains.items()
        if max(0, now - each[0]) < policy.scale_down_delay_after_failure
    }
    state.refused = {name: at for name, at in state.refused.items() if now - at < _REFUSAL_REMEMBERED}
    state.joined = {name: at for name, at in state.joined.items() if now - at < _JOINED_REMEMBERED}
    managed = {name for each in (state, *state.others) for name in each.groups}
    for by_group in (state.seen, state.backoff, state.unfilled, state.orders, state.misses, state.proved, state.tried):
        for name in set(by_group).difference(managed):
            del by_group[name]
    return state


def _all_waiting(snapshot: Snapshot, reason: str) -> list[Waiting]:
    workloads: dict[str, list[Pod]] = {}
    for pod in snapshot.pods:
        if pod.state == "unschedulable" and not (pod.deleted or pod.shape.daemon):
            workloads.setdefault(pod.workload, []).append(pod)
    return [Waiting(pods, reason) for pods in workloads.values()]


def _scale_up(made: Plan, spare: list[Pod]) -> None:
    growth = grow(made.fleet, made.snapshot, spare)
    made.waiting = growth.waiting
    made.warnings += growth.warnings
    _note_purchases(made, growth.served)
    if growth.ran_out:
        note_shortage(made.snapshot, made.state)


def _note_purchases(made: Plan, served: list[Pod]) -> None:
    fleet, state, now = made.fleet, made.state, made.snapshot.now
    if not fleet.bought:
        return
    made.purchases = Counter(fleet.members[index].group.name for index in fleet.bought)
    state.purchase = purchase(fleet, served, now)
    place_orders(fleet, made.snapshot)
    for group in made.snapshot.groups:
        if group.name in made.purchases:
            state.unfilled.setdefault(group.name, Unfilled(now, launched_units(group)))


def _scale_down(made: Plan) -> None:
    snapshot, fleet, state = made.snapshot, made.fleet, made.state
    down = ScaleDown(fleet, snapshot, _candidates(made), made.usage)
    consolidation = Consolidation(down, snapshot, made.warnings)
    if hold := _hold(made):
        down.hold(hold, is_brief=hold.code == "failed_read")
        consolidation.hold()
    else:
        made.terminations = end_failed_launches(down, snapshot, made.warnings)
        down.resume()
        is_replacing = consolidation.resume()
        if fleet.bought:
            down.skip(after_purchase("this pass buys nodes"))
        elif not is_replacing:
            down.begin(down.find_unneeded(only_empty=is_tight(snapshot, state)))
            consolidation.begin()
            _note_purchases(made, [])
    if down.drains:
        note_drains(snapshot, state, evicts=any(drain.evictions for drain in down.drains))
    made.drains = down.drains
    made.verdicts |= {snapshot.nodes[index].name: verdict for index, verdict in down.verdicts.items()}
    for node in () if made.is_foreign else snapshot.nodes:
        if (CLOSED in node.taints or node.name in snapshot.state.removals) and node.name not in state.removals:
            made.verdicts[node.name] = replace(made.verdicts[node.name], action="reopen")


def _candidates(made: Plan) -> list[int]:
    """The nodes that scale-down decides on. The others get their verdicts here."""
    candidates, theirs = [], groups_of_others(made.state, made.snapshot.now)
    for index, node in enumerate(made.snapshot.nodes):
        member, removal = made.fleet.members.get(index), made.state.removals.get(node.name)
        if (removal and removal.done) or (member and member.instance and member.instance.state == "leaving"):
            made.verdicts[node.name] = LEAVING
        elif member:
            candidates.append(index)
        elif removal and removal.group in theirs:
            made.verdicts[node.name] = Verdict("unmanaged", "another schedule is draining it", "Wait for its end.")
        else:
            made.state.removals.pop(node.name, None)
            why = "it is in no managed group" if node.provider_id else "it has no provider ID"
            remedy = "Tag its group, or name it in groups." if node.provider_id else "Set the kubelet's --provider-id."
            made.verdicts[node.name] = Verdict("unmanaged", why, remedy)
    return candidates


def _hold(made: Plan) -> Verdict | None:
    """Why no node at all may go."""
    snapshot, policy = made.snapshot, made.fleet.policy
    if made.paused:
        return Verdict("paused", made.paused, "End the pause.")
    if not policy.scale_down_enabled:
        return Verdict(
            "disabled", "scale-down is off" + " at this time" * bool(policy.timetable), "Set scale_down_enabled."
        )
    if snapshot.failed_reads:
        made.warnings.append(f"No node is removed, since a read failed. {snapshot.failed_reads[0]}")
        return Verdict("failed_read", f"a read failed: {snapshot.failed_reads[0].rstrip('.')}", "Mend that read.")
    failed = {index for group in made.fleet.groups for index in group.never_ready}
    nodes = [
        node for at, node in enumerate(snapshot.nodes) if node.name not in made.state.removals and at not in failed
    ]
    unready = sum(not node.ready for node in nodes)
    if 100 * unready > policy.max_total_unready_percentage * len(nodes):
        reason = f"the cluster is unhealthy: {unready} of {len(nodes)} nodes are not ready"
        return Verdict("unhealthy", reason, "Mend or delete those nodes.")
    return None
