"""A simulated cluster with a schedule of passes."""

from collections import Counter
from random import Random

from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.scale import ScaleOptions
from tests.unit.scaling.referee import Referee
from tests.unit.scaling.simulation import Simulation, Workload


class Running(Simulation):
    def __init__(self, seed=0, **options):
        super().__init__(Random(seed))
        self.referee = Referee(self, load(ScaleOptions, options))

    def deploy(self, name, replicas=1, cpu=100, *, on=None, **fields):
        """Its pods start on the nodes `on`, one on each, or else wherever the scheduler puts them."""
        self.workloads[name] = workload = Workload(name, cpu, 128, len(on) if on else replicas, **fields)
        for pod in self.pods(name, on=on) if on else ():
            pod.pod_class = workload.pod_class
        self.wait(1)

    def run(self, minutes, check=lambda: None):
        """Makes a pass every two minutes, and returns the last result."""
        for _ in range(max(1, minutes // 2)):
            result = self.referee.make_pass()
            self.wait(1)  # the groups launch
            self.wait(119)
            check()
        return result

    def zones(self, group):
        counts = Counter(each.zone for each in self.find(group).instances)
        return [counts[zone] for zone in self.find(group).zones]

    def nodes_of(self, workload):
        """The node of each of its pods. It is empty for a pending pod."""
        return [pod.node for pod in self.snapshot.pods if pod.pod_class.owner_name == workload and not pod.deleted]

    def names(self):
        return {node.name for node in self.snapshot.nodes}

    def require_none_pending(self):
        assert not self.on("")
