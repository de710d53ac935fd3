"""Makes passes on a world in memory, as a schedule would."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..._model.snapshot import Snapshot
from ..._options.scale import ScaleOptions
from ..._planner.reasons import ABOUT_TO_GO, ReasonCode
from ..._simulation.ports import MemoryWatch, memory_ports
from ..._simulation.world import World
from .read import read_snapshot
from .run import make_pass

_WAITING = {
    code.value
    for code in (*ABOUT_TO_GO, ReasonCode.DRAINING, ReasonCode.STARTING, ReasonCode.REPLACING, ReasonCode.DRAIN_FAILED)
}
# After a longer gap, timers would start again.
_LONGEST_WAIT = 15 * 60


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

    def run(self, seconds: float) -> list[dict[str, Any]]:
        """Lets that much time pass, and returns the result of each pass. It skips passes that change nothing."""
        world, results = self.world, []
        end = world.now + seconds
        while world.now < end:
            next_pass = world.now + self._interval
            world.advance(0)
            results.append(make_pass(self._ports, self._options))
            is_skipping = self.is_at_rest(results[-1]) and not self._depends_on_the_hour
            world.advance(max(0, (end if is_skipping else next_pass) - world.now))
        return results

    def settle(self) -> Iterator[dict[str, Any]]:
        """Yields the result of each pass, until one finds the cluster at rest. It hurries through idle spells."""
        self.world.advance(0)
        wait = self._interval
        while True:
            yield (result := make_pass(self._ports, self._options))
            if self.is_at_rest(result):
                return
            wait = self._interval if result["changed"] else min(2 * wait, _LONGEST_WAIT)
            self.world.advance(wait)

    def snapshot(self) -> Snapshot:
        """The world as it is now. Another simulator can go on from it."""
        self.world.advance(self._interval)
        return read_snapshot(self._ports, self._options, self._ports.store.read())

    def is_at_rest(self, result: dict[str, Any]) -> bool:
        """Whether further passes would change nothing, until the load changes."""
        last = self._ports.store.read().last_scale_up
        return not (
            result["changed"]
            or result["replacement"]
            or self.world.launched
            or any(node["code"] in _WAITING for node in result["nodes"])
            or (last and self.world.now < last.at + self._options.scale_down_delay_after_add + self._interval)
        )
