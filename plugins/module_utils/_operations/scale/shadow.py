"""What a shadow pass keeps and says. It decides like a real pass, but none of its decisions is carried out."""

from __future__ import annotations

from typing import Any

from ..._model.state import State
from ..._text import some
from .result import message

# Times, and what was read. The other fields would make the next pass look for the effect of an action.
_KEPT = (
    *("last_pass", "interval", "checked", "unready", "scaled_up", "others"),
    *("groups", "group_uids", "discovered", "cluster_uid", "proved", "joined", "observed_nodes"),
    *("shortfalls", "backoff", "prices", "prices_read", "priced"),
)


def without_actions(planned: State, earlier: State) -> State:
    """The state for the next shadow pass. A removal or a consolidation that is due stays due."""
    consolidation = planned.consolidation
    if consolidation and consolidation.stage != "proposed":
        consolidation = earlier.consolidation
    timers = {name: since for name, since in earlier.unneeded_since.items() if name in planned.removals}
    kept = {name: getattr(planned, name) for name in _KEPT}
    return State(unneeded_since={**timers, **planned.unneeded_since}, consolidation=consolidation, **kept)


def shadow_message(result: dict[str, Any]) -> str:
    text = message(result["summary"], result["paused"], dry_run=True)
    beside = f", beside the live Cluster Autoscaler that manages {some(result.get('contested_groups', ()))}"
    return f"{text} This is a shadow pass{beside * ('contested_groups' in result)}."
