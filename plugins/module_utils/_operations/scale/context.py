"""What the steps that carry out a plan share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, partial

from ..._errors import ApiError
from ..._model.nodes import Marks
from ..._model.state import Retry, Size, State
from ..._options.scale import ScaleOptions
from ..._planner import next_state
from ..._planner.life_cycles.retries import Retries
from ..._planner.outcome import Outcome
from ..._planner.plan import Plan
from ..._planner.scale_down.eviction_rules import EvictionRules
from ..._ports import Ports

# Is told how many pods each draining node still has.
Progress = Callable[[dict[str, int]], None]


def no_progress(pods_left: dict[str, int]) -> None:
    pass


class PassContext:
    def __init__(self, ports: Ports, options: ScaleOptions, plan: Plan, progress: Progress) -> None:
        self.cluster, self.cloud, self.store, self.clock = ports.cluster, ports.cloud, ports.store, ports.clock
        self.ports, self.options, self.plan, self.progress = ports, options, plan, progress
        self.outcome = Outcome()

    @cached_property
    def rules(self) -> EvictionRules:
        return EvictionRules(self.plan.snapshot, self.plan.policy, self.plan.state.pinned)

    def size(self, group: str) -> Size:
        return self.outcome.sizes.get(group) or self.plan.state.sizes[group]

    def set_marks(self, marks: Mapping[str, Marks]) -> dict[str, ApiError]:
        return self.cluster.set_marks(marks, partial(self.store.require_lock, renew=False))

    def state(self) -> State:
        return next_state.after(self.plan.state, self.outcome)

    def retries(self) -> Retries:
        return Retries(self.state(), self.clock.now(), self.plan.policy)

    def note_failure(self, failure: Retry) -> None:
        self.outcome.retries[failure.subject] = self.retries().strike(failure)

    def pause(self, seconds: float) -> bool:
        """Waits between two rounds of work. Returns whether to go on, or to leave the rest to the next pass."""
        if self.ports.watch:
            return not self.ports.watch.interrupts(seconds)
        self.clock.sleep(seconds)
        return True

    def save(self) -> None:
        """Stores the state. It comes before every action, so that the next pass can finish or undo that action."""
        self.store.write(self.state())
