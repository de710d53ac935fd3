"""Makes passes on a world in memory, as a schedule would."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..._errors import NodefitError
from ..._model.snapshot import Snapshot
from ..._options.scale import ScaleOptions
from ..._planner.reasons import ABOUT_TO_GO, ReasonCode
from ..._simulation.ports import MemoryWatch, memory_ports
from ..._simulation.world import World
from .made_pass import MadePass
from .read import read_snapshot
from .run import plan_and_act

_WAITING = {*ABOUT_TO_GO, ReasonCode.DRAINING, ReasonCode.STARTING, ReasonCode.REPLACING, ReasonCode.DRAIN_FAILED}
# After a longer gap, timers would start again.
_LONGEST_WAIT = 15 * 60


def replacement_stage(made: MadePass) -> str:
    """How far the replacement of nodes by cheaper ones has come. Empty if there is none."""
    current = made.plan.state.consolidation
    return current.stage.replace("ready", "buying") if current else ""


class Simulator:
    def __init__(
        self, snapshot: Snapshot, options: ScaleOptions, interval: float = 60, world: World | None = None
    ) -> None:
        self.world = world or World(snapshot, options)
        self._ports, self._interval = memory_ports(self.world), interval
        self._use(options)

    def _use(self, options: ScaleOptions) -> None:
        watch = MemoryWatch(self.world) if options.watch else None
        self._options, self._ports = options, replace(self._ports, watch=watch)

    @property
    def _depends_on_the_hour(self) -> bool:
        options = self._options
        return bool(
            options.timetable or options.max_node_age or any(each.max_node_age for each in options.group_options)
        )

    def make_pass(self) -> MadePass:
        made, failure = plan_and_act(self._ports, self._options)
        if failure:
            raise NodefitError(failure)
        return made

    def run(self, seconds: float) -> list[MadePass]:
        """Lets that much time pass, and returns the passes. It skips those that change nothing."""
        world, passes = self.world, []
        end = world.now + seconds
        while world.now < end:
            next_pass = world.now + self._interval
            world.advance(0)
            passes.append(self.make_pass())
            is_skipping = self.is_at_rest(passes[-1]) and not self._depends_on_the_hour
            world.advance(max(0, (end if is_skipping else next_pass) - world.now))
        return passes

    def settle(self) -> Iterator[MadePass]:
        """Yields each pass, until one finds the cluster at rest. It hurries through idle spells."""
        self.world.advance(0)
        wait = self._interval
        while True:
            yield (made := self.make_pass())
            if self.is_at_rest(made):
                return
            wait = self._interval if made.has_changed else min(2 * wait, _LONGEST_WAIT)
            self.world.advance(wait)

    def snapshot(self) -> Snapshot:
        """The world as it is now. Another simulator can go on from it."""
        self.world.advance(self._interval)
        return read_snapshot(self._ports, self._options, self._ports.store.read())

    def is_at_rest(self, made: MadePass) -> bool:
        """Whether further passes would change nothing, until the load changes."""
        last = self._ports.store.read().last_purchase
        return not (
            made.has_changed
            or replacement_stage(made)
            or self.world.launched
            or any(each.code in _WAITING for each in made.decisions.values())
            or (last and self.world.now < last + self._options.scale_down_delay_after_add + self._interval)
        )
