"""What a shadow pass keeps and says. It decides like a real pass, but none of its decisions is carried out."""

from __future__ import annotations

from typing import Any

from ..._libraries import msgspec
from ..._model.state import State
from ..._text import some
from .result import message

# What it has learnt from reading, and not from a purchase or a drain.
_OBSERVED = ("capacity", "join", "recommendation")


def without_actions(planned: State, earlier: State) -> State:
    """The state for the next shadow pass, which must not look for the effect of an action. What is due stays due."""
    is_due = planned.consolidation and planned.consolidation.stage != "proposed"
    timers = {name: since for name, since in earlier.unneeded_since.items() if name in planned.removals}
    return msgspec.structs.replace(
        planned,
        requests=[each for each in planned.requests if not each.at],
        retries=[each for each in planned.retries if each.cause in _OBSERVED],
        replacements=list(filter(None, [(earlier if is_due else planned).consolidation])),
        unneeded_since={**timers, **planned.unneeded_since},
        removals={},
        sizes={},
        last_drain=None,
    )


def shadow_message(result: dict[str, Any]) -> str:
    text = message(result["summary"], result["paused"], dry_run=True)
    beside = f", beside the live Cluster Autoscaler that manages {some(result.get('contested_groups', ()))}"
    return f"{text} This is a shadow pass{beside * ('contested_groups' in result)}."
