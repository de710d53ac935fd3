"""What goes wrong in the control plane."""

from ..rules import LONGEST_WATCH_LAG
from .base import Troubles


class Kubernetes(Troubles):
    def slow_bindings(self):
        scheduler = self._cluster.scheduler
        scheduler.provisioning_time = self._random.choice([(10, 60), (60, 900)])
        scheduler.nominates_while_binding = self._random.random() < 0.7
        scheduler.binding_time = (5, 120) if scheduler.nominates_while_binding else None
        self._loop.after(self._end, setattr, scheduler, "binding_time", None)

    def hidden_refusals(self):
        def refuse():
            for workload in self._workloads("Deployment"):
                self._set([3, 20], workload, "is_refused", True)

        self._now_and_then(25, refuse)
        self._loop.after(self._end + 1, self._cluster.scheduler.wake)

    def another_scheduler(self):
        """Its queue is closed."""
        queued = self._cluster.deploy("queued", replicas=0, cpu=1100, scheduler="volcano", is_refused=True)
        self._loop.between(0, self._end / 2, self._cluster.scale, queued, self._random.randint(1, 6))
        self._loop.after(self._end, setattr, queued, "is_refused", False)
        self._loop.after(self._end + 1, self._cluster.scheduler.wake)

    def webhooks(self):
        def deny():
            for workload in self._workloads("Deployment", "StatefulSet"):
                self._set([1, 5, 15], workload, self._random.choice(["is_denied", "is_held"]), True)

        def retry():
            for workload in self._cluster.workloads.values():
                self._cluster.sync(workload)
            self._loop.after(30, retry)

        self._now_and_then(10, deny)
        retry()

    def bad_watches(self):
        server = self._world.api_server
        server.watch_lag = lambda: self._random.choice([0, 0, self._random.uniform(0, LONGEST_WATCH_LAG)])
        self._now_and_then(2, server.drop_watches)
        self._now_and_then(5, lambda: setattr(server, "compacted", self._cluster.version))
