"""Makes the next state. No other module does.

A state goes through three steps in a pass: `carried_over` before planning, `planned`, and `after` each action.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from .._libraries import msgspec
from .._model.snapshot import Prices, Snapshot
from .._model.state import Order, Shortfall, State, Tries
from .._options.scale import Policy
from .cluster_state.cluster_state import ClusterState
from .cluster_state.planned_group import PlannedGroup
from .outcome import Outcome
from .scale_down.earlier_removals import LINGERS_FOR, settle_removals
from .scale_down.flapping import FlapGuard
from .scale_down.scale_down import ScaleDown
from .scale_up.orders import Orders
from .scale_up.scale_up import ScaleUp
from .sizes import with_recent_changes

T = TypeVar("T")

# A refused group is tried last for as long as Cluster Autoscaler's longest back-off.
_REFUSAL_REMEMBERED = 30 * 60
# If replacements do not let a node go, the next try comes this much later.
_TRIES_REMEMBERED = 12 * 3600
# It must outlast any max_node_provision_time in use.
_JOINED_REMEMBERED = 2 * 3600


def carried_over(snapshot: Snapshot, policy: Policy) -> State:
    """The stored state, with what was just read and without what has expired."""
    stored, now = snapshot.state, snapshot.now
    settled = settle_removals(snapshot)
    prices, last = snapshot.prices or Prices({}, stored.prices_read, stored.priced), stored.last_scale_up
    gap = now - stored.last_pass if stored.last_pass else 0
    return msgspec.structs.replace(
        stored,
        last_pass=now,
        # A run that watches makes passes in quick succession. It is the time between runs that tells of the schedule.
        interval=max(gap, stored.interval) if 0 < snapshot.watching_since <= stored.last_pass else gap,
        groups=[group.name for group in snapshot.groups],
        group_uids=[group.uid for group in snapshot.groups],
        discovered=stored.discovered if snapshot.discovered is None else snapshot.discovered,
        removals=settled.removals,
        pinned=settled.pinned,
        failed_drains={
            name: (at, why)
            for name, (at, why) in {**stored.failed_drains, **settled.failed_drains}.items()
            if max(0, now - at) < policy.scale_down_delay_after_failure
        },
        terminated=_recent(stored.terminated, now, LINGERS_FOR),
        refused=_recent(stored.refused, now, _REFUSAL_REMEMBERED),
        # A state of an earlier release has only the last scale-up.
        scaled_up=stored.scaled_up or (dict.fromkeys(last.sizes, last.at) if last else {}),
        interruptions=_recent_tries(stored.interruptions, now),
        renewals=_recent_tries(stored.renewals, now),
        joined=_recent(stored.joined, now, _JOINED_REMEMBERED),
        prices={**stored.prices, **prices.by_key},
        prices_read=prices.read_at,
        priced=prices.launch_keys,
    )


def planned(
    cluster: ClusterState, orders: Orders | None, scale_up: ScaleUp, scale_down: ScaleDown, flap_guard: FlapGuard
) -> State:
    """The state with all that the plan has learnt and decided."""
    state, now, groups = cluster.state, cluster.now, cluster.groups
    theirs = {name for each in state.others for name in each.groups}.difference(state.groups)
    new_orders = orders.by_group if orders else {}

    def by_group(stored: Mapping[str, T], value_of: Callable[[PlannedGroup], T | None]) -> dict[str, T]:
        """Another schedule's entries stay. Those of a group that nobody manages go."""
        ours = {group.name: value for group in groups if (value := value_of(group)) is not None}
        return {name: value for name, value in stored.items() if name in theirs} | ours

    def open_orders(group: PlannedGroup) -> list[Order] | None:
        return [*group.orders, *filter(None, [new_orders.get(group.name)])] or None

    def shortfall(group: PlannedGroup) -> Shortfall | None:
        return group.shortfall or (Shortfall(now, group.observed.launched_units) if group.name in new_orders else None)

    def scaled_up(group: PlannedGroup) -> float | None:
        return now if orders and group.name in orders.delayed else state.scaled_up.get(group.name)

    proofs = cluster.proofs
    renewals = {name: tries for name, tries in state.renewals.items() if name not in scale_down.renewed}
    return msgspec.structs.replace(
        state,
        observed_nodes=by_group(state.observed_nodes, lambda group: group.observed_node),
        # A group may be missing from one reading, so its recent changes stay.
        sizes={name: size for name, size in state.sizes.items() if with_recent_changes(size, now).changes}
        | by_group(state.sizes, lambda group: state.sizes.get(group.name)),
        backoff=by_group(state.backoff, lambda group: group.backoff),
        shortfalls=by_group(state.shortfalls, shortfall),
        orders=by_group(state.orders, open_orders),
        loads=by_group(state.loads, lambda group: scale_up.loads.get(group.name)),
        misses=by_group(state.misses, lambda group: group.misses or None),
        cluster_uid=proofs.cluster_uid,
        proved=by_group(proofs.proved, lambda group: proofs.proved.get(group.name)),
        tried=by_group(state.tried, lambda group: proofs.tried.get(group.name)),
        joined={**state.joined, **dict.fromkeys(cluster.joined_instances(), now)},
        last_scale_up=orders.summary if orders else state.last_scale_up,
        scaled_up=by_group(state.scaled_up, scaled_up),
        interruptions=_with_another_try(state.interruptions, scale_up.replaced, now),
        renewals=_with_another_try(renewals, scale_down.renewing, now),
        checked=scale_down.checked,
        unneeded_since=scale_down.unneeded_since,
        removals=scale_down.removals,
        steps=scale_down.steps,
        unready=cluster.unready,
        consolidation=scale_down.consolidation,
        last_consolidation=scale_down.last_consolidation,
        last_drain=flap_guard.last_drain,
        flap_load=flap_guard.flap_load,
    )


def after(state: State, outcome: Outcome) -> State:
    """The planned state, with what has happened so far."""
    return msgspec.structs.replace(
        state,
        removals={name: removal for name, removal in {**state.removals, **outcome.removals}.items() if removal},
        failed_drains={**state.failed_drains, **outcome.failed_drains},
        sizes={**state.sizes, **outcome.sizes},
        steps={**state.steps, **outcome.steps},
        pinned=[*state.pinned, *outcome.pinned],
        terminated={**state.terminated, **outcome.terminations_sent},
        refused={**state.refused, **outcome.refused},
        events_sent=state.events_sent if outcome.events_sent is None else outcome.events_sent,
    )


def for_another_plan(stored: State, abandoned: State) -> State:
    """The stored state, with the tries that an abandoned plan has used up by launching some of its nodes."""
    return msgspec.structs.replace(
        stored,
        interruptions=abandoned.interruptions,
        renewals=abandoned.renewals,
        last_consolidation=abandoned.last_consolidation,
    )


def _with_another_try(earlier: Mapping[str, Tries], names: Iterable[str], now: float) -> dict[str, Tries]:
    return {**earlier, **{name: Tries(earlier.get(name, Tries()).count + 1, now) for name in names}}


def _recent_tries(tries: Mapping[str, Tries], now: float) -> dict[str, Tries]:
    return {name: each for name, each in tries.items() if now - each.at < _TRIES_REMEMBERED}


def _recent(times: Mapping[str, float], now: float, seconds: float) -> dict[str, float]:
    return {name: at for name, at in times.items() if now - at < seconds}
