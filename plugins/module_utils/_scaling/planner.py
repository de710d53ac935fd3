"""From a snapshot and a policy to a plan. The same inputs give the same plan."""

from __future__ import annotations

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field, replace

from .._options.scale import Policy
from .blockers import Blockers
from .fleet import Fleet
from .headroom import spare_pods
from .launches import launched_units
from .pods import Pod
from .scale_down import ScaleDown
from .scale_up import Waiting, grow, purchase
from .scheduler.arrays import Array
from .snapshot import Snapshot
from .state import Load, State, Unfilled
from .survey import survey
from .verdicts import Drain, Verdict

_REFUSAL_REMEMBERED = 30 * 60
_BOUNCE_WINDOW = 3600
_LONG_GAP = 30 * 60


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
    waiting: list[Waiting] = field(default_factory=list)
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def state(self) -> State:
        """To be stored before any of the plan is carried out."""
        return self.fleet.state


def plan(snapshot: Snapshot, policy: Policy) -> Plan:
    state, spare = _carried_over(snapshot, policy), spare_pods(policy)
    fleet = survey(snapshot, policy, state, {pod.shape for pod in spare})
    made = Plan(snapshot, fleet, fleet.usage(), fleet.cost, Blockers(snapshot, policy))
    made.warnings = [*snapshot.warnings, *(warning for group in snapshot.groups for warning in group.warnings)]
    if _is_another_cluster(snapshot, fleet):
        made.warnings.append(
            "No instance of the groups has a node in this cluster, so nothing is changed. Check that the kubeconfig "
            "is this cluster's and that its nodes have provider IDs."
        )
    else:
        _scale_up(made, spare)
    _scale_down(made)
    made.warnings += [
        f"The group {group.name} cannot grow: {group.problem}." for group in fleet.groups if group.problem
    ]
    return made


def _carried_over(snapshot: Snapshot, policy: Policy) -> State:
    """The stored state, less what no longer applies."""
    state, now = deepcopy(snapshot.state), snapshot.now
    instances = {node.name: node.instance_id for node in snapshot.nodes}
    # Nobody saw whether a node stayed unneeded through a gap in the passes.
    if now - state.last_pass > max(_LONG_GAP, 3 * state.interval):
        state.unneeded_since = {}
    state.interval, state.last_pass = now - state.last_pass if state.last_pass else 0, now
    state.removals = {name: each for name, each in state.removals.items() if instances.get(name) == each.instance_id}
    state.failed_drains = {
        name: each
        for name, each in state.failed_drains.items()
        if now - each[0] < policy.scale_down_delay_after_failure
    }
    state.refused = {name: at for name, at in state.refused.items() if now - at < _REFUSAL_REMEMBERED}
    state.groups = [group.name for group in snapshot.groups]
    for by_group in (state.seen, state.backoff, state.unfilled):
        for name in set(by_group).difference(state.groups):
            del by_group[name]
    return state


def _is_another_cluster(snapshot: Snapshot, fleet: Fleet) -> bool:
    """Instances that never join a cluster which this state has bought for are failed launches, not strangers."""
    running = any(each.state == "running" for group in snapshot.groups for each in group.instances)
    joined = any(index < len(snapshot.nodes) for index in fleet.members)
    return running and not joined and not (fleet.state.purchase or fleet.state.seen)


def _scale_up(made: Plan, spare: list[Pod]) -> None:
    fleet, state, now = made.fleet, made.state, made.snapshot.now
    growth = grow(fleet, made.snapshot, spare)
    made.waiting = growth.waiting
    made.warnings += growth.warnings
    if not fleet.bought:
        return
    made.purchases = Counter(fleet.members[index].group.name for index in fleet.bought)
    state.purchase = purchase(fleet, growth.served, now)
    for group in made.snapshot.groups:
        if group.name in made.purchases:
            state.unfilled.setdefault(group.name, Unfilled(now, launched_units(group)))
    if growth.ran_out and state.shrunk:
        (at, before), load = state.shrunk, _load(made.snapshot)
        if now - at < _BOUNCE_WINDOW and load[0] <= before[0] and load[1] <= before[1]:
            state.tight = load
        state.shrunk = None


def _scale_down(made: Plan) -> None:
    snapshot, fleet, state = made.snapshot, made.fleet, made.state
    candidates = _candidates(made)
    down = ScaleDown(fleet, snapshot, candidates, made.usage)
    if hold := _hold(made):
        for index in candidates:
            was_marked = state.removals.pop(snapshot.nodes[index].name, None)
            down.verdicts[index] = replace(hold, action="reopen") if was_marked else hold
        state.unneeded_since = {}
    else:
        down.resume()
        if fleet.bought:
            buying = Verdict("recent_purchase", "this pass buys nodes")
            down.verdicts = dict.fromkeys(candidates, buying) | down.verdicts
        else:
            down.begin(down.find_unneeded(only_empty=_is_tight(made)))
    if any(drain.evictions for drain in down.drains):
        state.shrunk = (snapshot.now, _load(snapshot))
    made.drains = down.drains
    made.verdicts |= {snapshot.nodes[index].name: verdict for index, verdict in down.verdicts.items()}


def _candidates(made: Plan) -> list[int]:
    """The nodes that scale-down decides on. The others get their verdicts here."""
    candidates, removals = [], made.state.removals
    for index, node in enumerate(made.snapshot.nodes):
        member, removal = made.fleet.members.get(index), removals.get(node.name)
        in_service = member and member.instance and member.instance.state != "leaving"
        if in_service and not (removal and removal.done):
            candidates.append(index)
        elif member or (removal and removal.sent):
            # It stays closed until Kubernetes notices that the instance has gone.
            made.verdicts[node.name] = Verdict("leaving", "its instance is leaving service")
            made.fleet.cluster.open[index] = False
            if removal and removal.sent:
                removal.done = True
            elif removal:
                del removals[node.name]
        else:
            why = "it is in no managed group" if node.provider_id else "it has no provider ID"
            was_marked = removals.pop(node.name, None)
            made.verdicts[node.name] = Verdict("unmanaged", why, action="reopen" if was_marked else "keep")
    return candidates


def _hold(made: Plan) -> Verdict | None:
    """Why no node at all may go."""
    snapshot, policy = made.snapshot, made.fleet.policy
    if not policy.scale_down_enabled:
        return Verdict("disabled", "scale-down is off")
    if snapshot.failed_reads:
        made.warnings.append(f"No node is removed, since a read failed. {snapshot.failed_reads[0]}")
        return Verdict("failed_read", f"a read failed: {snapshot.failed_reads[0].rstrip('.')}")
    nodes = [node for node in snapshot.nodes if node.name not in made.state.removals]
    unready = sum(not node.ready for node in nodes)
    if 100 * unready > policy.max_total_unready_percentage * len(nodes):
        reason = f"the cluster is unhealthy: {unready} of {len(nodes)} nodes are not ready"
        return Verdict("unhealthy", reason, "Mend or delete those nodes.")
    return None


def _is_tight(made: Plan) -> bool:
    """Whether the load is still the one under which a removal had to be bought back. This is what ends flapping."""
    state, nodes = made.state, made.snapshot.nodes
    if state.tight and nodes:
        for resource, now, then in zip(("cpu", "memory"), _load(made.snapshot), state.tight, strict=True):
            half_a_node = sum(node.allocatable.get(resource, 0) for node in nodes) / len(nodes) / 2
            if abs(now - then) > half_a_node:
                state.tight = None
    return state.tight is not None


def _load(snapshot: Snapshot) -> Load:
    shapes = Counter(pod.shape for pod in snapshot.pods if not pod.deleted and not pod.shape.daemon)
    cpu, memory = (
        sum(shape.requests.get(name, 0) * count for shape, count in shapes.items()) for name in ("cpu", "memory")
    )
    return cpu, memory
