"""Runs a history's load under several sets of options, with the real pass on a simulated cluster."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._model.snapshot import Snapshot
from ..._options.loading import canonical, load
from ..._options.scale import Policy, ScaleOptions
from ..._options.spec import options_of
from ..._planner.reasons import ReasonCode
from ..._simulation.ports import memory_ports
from ..scale.run import make_pass
from ..scale.snapshot_file import parse
from .format import Header, Record
from .tally import Tally
from .world import RecordedWorld

_UNDER_WAY = (ReasonCode.DRAINING.value, ReasonCode.STEP_LIMIT.value)


class Replay:
    """Replays under the recorded options, with some changed.

    A pass is made at once for a new pending pod, or a removal that is under way. Other passes may be `step` apart.
    """

    def __init__(self, changes: Mapping[str, Any], step: float, header: Header, record: Record) -> None:
        self._changes, self._step, self._header = changes, step, header
        self._options = self._options_of(header)
        self._world = RecordedWorld(_snapshot(header), self._options, record)
        self._ports = memory_ports(self._world)
        self.tally, self.passes = Tally(), 0
        self._cost, self._due, self._stuck = record.cost, 0.0, set[str]()

    def follow(self, header: Header, record: Record) -> None:
        world = self._world
        if header.settings != self._header.settings:
            self._header, self._options, self._due = header, self._options_of(header), 0
            world.reconfigure(_snapshot(header), self._options)
        world.follow(record)
        waiting = {key for key, pod in world.pods.items() if pod.is_unbound}
        self.tally.sample(record.at, self._cost, len(world.nodes), len(waiting))
        if record.at >= self._due or not waiting <= self._stuck:
            self._make_pass(record.at)
            self._stuck = waiting

    def _make_pass(self, now: float) -> None:
        result = make_pass(self._ports, self._options)
        summary = result["summary"]
        self.passes += 1
        self._cost = result["cost"]["after"]
        self.tally.launches += summary["nodes_bought"]
        self.tally.evictions += summary["pods_evicted"]
        is_busy = result["replacement"].get("stage") in ("buying", "draining") or any(
            node["code"] in _UNDER_WAY for node in result["nodes"]
        )
        self._due = now if is_busy else now + min(self._step, self._options.scale_down_unneeded_time)

    def _options_of(self, header: Header) -> ScaleOptions:
        known = {name: value for name, value in header.options.items() if name in options_of(Policy)}
        return load(ScaleOptions, known | canonical(ScaleOptions, self._changes))


def _snapshot(header: Header) -> Snapshot:
    return parse(bytes(header.snapshot).decode(), "A file of the history")
