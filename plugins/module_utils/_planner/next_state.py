"""Adds what a pass decides, and then what it has done, to the state that it started from."""

from __future__ import annotations

from .._libraries import msgspec
from .._model.state import NodeRequest, State
from .cluster_state.cluster_state import ClusterState
from .outcome import Outcome
from .scale_down.flapping import FlapGuard
from .scale_down.scale_down import ScaleDown
from .scale_up.requests import groups_under_pressure, planned_requests
from .scale_up.scale_up import ScaleUp


def planned(cluster: ClusterState, scale_up: ScaleUp, scale_down: ScaleDown, flap_guard: FlapGuard) -> State:
    state = cluster.state
    # Their scale_down_delay_after_add begins.
    delayed = {
        name: msgspec.structs.replace(state.known(name), scaled_up=cluster.now)
        for name in sorted(group.name for group in groups_under_pressure(cluster))
    }
    return msgspec.structs.replace(
        state,
        requests=planned_requests(cluster, scale_up.loads),
        retries=list(cluster.retries),
        replacements=scale_down.replacements,
        removals=scale_down.removals,
        known_groups={**state.known_groups, **delayed},
        checked=scale_down.checked,
        unneeded_since=scale_down.unneeded_since,
        steps=scale_down.steps,
        last_drain=flap_guard.last_drain,
    )


def after(state: State, outcome: Outcome) -> State:
    """The planned state, with what has happened so far."""
    retries = {each.subject: each for each in state.retries} | outcome.retries
    ended = [NodeRequest("", stage="ended", since=at, instance=name) for name, at in outcome.ended.items()]
    protections = outcome.protections.items()
    return msgspec.structs.replace(
        state,
        requests=[each for each in state.requests if each.instance not in outcome.ended] + ended,
        retries=list(filter(None, retries.values())),
        removals={name: removal for name, removal in {**state.removals, **outcome.removals}.items() if removal},
        known_groups={
            **state.known_groups,
            **{name: msgspec.structs.replace(state.known(name), protection=each) for name, each in protections},
        },
        sizes={**state.sizes, **outcome.sizes},
        steps={**state.steps, **outcome.steps},
        pinned=[*state.pinned, *outcome.pinned],
        events_sent=state.events_sent if outcome.events_sent is None else outcome.events_sent,
    )


def for_another_plan(stored: State, abandoned: State) -> State:
    """The stored state, with the try that an abandoned consolidation has used up by launching some of its nodes."""
    tries = [each for each in abandoned.retries if each.cause == "consolidation"]
    return msgspec.structs.replace(stored, retries=[*stored.retries, *tries])
