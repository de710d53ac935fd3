"""What workloads do at the worst moments."""

from functools import partial

from ..aws import REGION
from ..objects import HOSTNAME
from .base import Troubles


class Workloads(Troubles):
    def rollouts(self):
        def roll():
            for workload in self._workloads("Deployment"):
                self._loop.log(f"{workload.name} is rolled out")
                workload.revision, workload.disturbed = workload.revision + 1, self._loop.now
                self._cluster.sync(workload)

        self._now_and_then(12, roll)

    def restarts(self):
        """New pods wait for the room of the old ones."""

        def restart():
            for workload in self._workloads("Deployment"):
                self._loop.log(f"the pods of {workload.name} are deleted")
                for pod in list(workload.pods):
                    self._cluster.delete(pod)

        self._now_and_then(15, restart)

    def mistakes(self):
        """Far more is asked for than a quota allows, and is taken back."""
        typo = self._cluster.deploy("typo", replicas=0, cpu=1500)

        def ask():
            self._aws.quota = min(self._aws.quota, len(self._cluster.nodes) + 2)
            self._for_a_while([2, 10], "there is a typo", *(partial(self._cluster.scale, typo, n) for n in (20, 0)))

        self._loop.between(0, self._end - 600, ask)
        self._loop.after(self._end, setattr, self._aws, "quota", 1000)

    def strict_spread(self):
        self._cluster.deploy("spread", replicas=12, cpu=50, memory=64, spread=HOSTNAME)

    def oscillation(self):
        """One workload follows nodefit's actions, so that the load changes at the worst moments."""

        def swing(workload):
            self._cluster.scale(
                workload, max(0, min(30, workload.replicas + self._random.choice([-3, -1, 1, 1, 2, 4])))
            )

        def soon(call):
            for workload in self._workloads("Deployment", "Job"):
                self._loop.between(0, self._random.choice([3, 15, 60]), swing, workload)

        self._on_calls(0, soon, at_actions=0.3)

    def steady_growth(self):
        """A workload with a group of its own needs another node every few seconds, for a minute or two."""
        self._aws.add_group("unrelated", zones=(f"{REGION}d",), max=12)
        workload = self._cluster.deploy("growing", replicas=0, cpu=1500, zone=f"{REGION}d")

        def grow():
            for step in range(12):
                self._loop.after(7 * step, self._cluster.scale, workload, step + 1)
            self._loop.after(400, self._cluster.scale, workload, 0)

        self._on_calls(0, lambda call: grow(), at_actions=0.3, where=lambda call: not workload.replicas)

    def jobs_during_drains(self):
        """They take the room that evicted pods were to get."""
        cpu = self._random.choice([700, 1100, 1500])
        jobs = self._cluster.deploy("batch", replicas=0, kind="Job", cpu=cpu, seconds_to_finish=240)

        def start(call):
            self._loop.between(0, 5, self._cluster.scale, jobs, self._random.randint(1, 4))

        self._on_calls(0, start, at_actions=0.3, where=lambda call: not (call.is_for_aws or jobs.replicas))

    def resizes_in_place(self):
        def shrink():
            for workload in self._workloads("Deployment", "StatefulSet"):
                self._cluster.resize_in_place(workload, workload.cpu // 5)

        self._now_and_then(10, shrink)

    def operator_pods(self):
        """An operator gives each node a pod of its own, which no DaemonSet foretells."""
        cpu, selects_host = self._random.choice([100, 600]), self._random.random() < 0.5
        operator = self._cluster.deploy("operator", kind="Operator", cpu=cpu, selects_host=selects_host)
        self._loop.after(self._end, self._cluster.uninstall, operator)
