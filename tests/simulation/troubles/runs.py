"""What happens to nodefit's own runs."""

import itertools
from functools import partial

from ..rules import LONGEST_LAG
from .base import Troubles


class Runs(Troubles):
    def older_state(self):
        """The state comes from a release that kept no record of the groups' sizes, nor of unready nodes."""

        def rewrite():
            if all(self._loop.now - group.history[-1][0] > 2 * LONGEST_LAG for group in self._aws.groups.values()):
                self._world.api_server.drop_from_state("sizes", "unready")
                self._rules.recovered = -1e9  # no later run can know when nodes came back

        self._loop.between(0, self._end, rewrite)

    def kills(self):
        def kill(call):
            self._loop.after(self._random.choice([0, 0.1]), self._world.kill, call.run)
            call.there = self._random.choice([None, call.there])

        self._on_calls(0.001, kill, at_actions=0.08)

    def stops(self):
        def stop(call):
            call.run.stop(seconds := self._random.choice([5, 50, 120, 280, 400]))
            if seconds < 30:  # to the run, it is like a slow answer
                self._rules.slow = self._loop.now
            for workload in self._workloads("Deployment") if call.is_write else ():  # life goes on meanwhile
                self._loop.between(0, seconds / 2, self._cluster.scale, workload, min(30, workload.replicas + 8))

        self._on_calls(0.001, stop, at_actions=0.1)
        # One mishap invites another.
        self._on_calls(0, stop, at_actions=0.4, where=lambda call: call.status or call.back is None)

    def lost_locks(self):
        self._on_calls(0.0005, lambda call: self._world.api_server.delete_lease(), at_actions=0.03)

    def pauses(self):
        server, kinds = self._world.api_server, itertools.cycle([False, True])

        def pause(call):
            begin = partial(server.pause, removals_only=next(kinds))
            self._for_a_while([0.3, 2], "there is a pause", begin, lambda: server.pause(False))

        self._on_calls(0.0005, pause, at_actions=0.08, where=lambda call: self._rules.paused is None)
