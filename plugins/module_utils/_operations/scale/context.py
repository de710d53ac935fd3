"""What the steps that carry out a plan share."""

from __future__ import annotations

from collections.abc import Callable

from ..._model.state import State
from ..._options.scale import ScaleOptions
from ..._planner import next_state
from ..._planner.outcome import Outcome
from ..._planner.plan import Plan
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

    def state(self) -> State:
        return next_state.after(self.plan.state, self.outcome)

    def pause(self, seconds: float) -> bool:
        """Waits between two rounds of work. Returns whether to go on, or to leave the rest to the next pass."""
        if self.ports.watch:
            return not self.ports.watch.interrupts(seconds)
        self.clock.sleep(seconds)
        return True

    def save(self) -> None:
        """Stores the state. It comes before every action, so that the next pass can finish or undo that action."""
        self.store.write(self.state())
