"""Makes real passes on a simulation. It stands in for their reads and writes, and holds each write to the rules."""

from collections import Counter
from types import SimpleNamespace

import msgspec

from ansible_collections.nodefit.autoscaler.plugins.module_utils._aws import batches, capacity
from ansible_collections.nodefit.autoscaler.plugins.module_utils._jobs.scale import act, buy, drains, evict, terminate
from ansible_collections.nodefit.autoscaler.plugins.module_utils._jobs.scale.writer import Writer
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.client import KubeError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._scaling.down.taints import CLOSED
from ansible_collections.nodefit.autoscaler.plugins.module_utils._scaling.model.state import State
from ansible_collections.nodefit.autoscaler.plugins.module_utils._scaling.planner import plan
from tests.unit.scaling.simulation import IMMOVABLE


class Killed(BaseException):
    pass


class Referee:
    def __init__(self, world, options, monkeypatch):
        self.world, self.options, self.counts = world, options, Counter()
        self._writes_left = None
        clock = SimpleNamespace(monotonic=self.now, sleep=lambda seconds: world.wait(max(seconds, 5)))
        stand_ins = {
            "time": clock,
            "concurrently": lambda call, keys: list(map(call, keys)),
            "announce": lambda writer: None,
            "PodReader": lambda kube: SimpleNamespace(read=lambda node: list(world.snapshot.pods)),
            "read_node": lambda kube, name: world.named(name),
            "read_groups": lambda aws, names: [world.find(name) for name in sorted(set(names))],
            "set_our_taints": self._mortal(self._taint),
            "evict": self._mortal(self._evict),
            "set_desired": self._mortal(self._set_desired),
            "terminate": self._mortal(self._terminate),
        }
        for module in (act, buy, drains, evict, terminate, capacity, batches):
            for name in stand_ins.keys() & vars(module):
                monkeypatch.setattr(module, name, stand_ins[name])

    def now(self):
        return self.world.snapshot.now

    def closed(self):
        return {node.name for node in self.world.snapshot.nodes if CLOSED in node.taints}

    def plan(self):
        snapshot = self.world.snapshot
        return plan(msgspec.structs.replace(snapshot, pods=list(snapshot.pods)), self.options)

    def make_pass(self, *, writes=None, failed_read=False):
        """Returns the plan as carried out, or None if the pass was killed, which it is after that many `writes`."""
        self.world.snapshot.failed_reads = ["A read failed."] * failed_read
        self._writes_left, made, before = writes, self.plan(), self.counts.copy()
        self.counts["passes"] += 1
        lease = SimpleNamespace(confirm=lambda: None, check=lambda: None)
        store = SimpleNamespace(write=self._mortal(self._store))
        try:
            act.act(Writer(self.options, self, None, lease, store, made, lambda remaining: None))
        except Killed:
            self.counts["killed"] += 1
            return None
        self.counts["swaps"] += bool(made.purchases and made.state.replacement)
        step = max(1, int(self.options.scale_down_step_percentage * len(made.snapshot.nodes) + 1e-9))
        assert self.counts["terminated"] - before["terminated"] <= step
        assert self.closed() == {name for name in self.world.snapshot.state.removals if self.world.named(name)}
        assert all(each.reason and (each.remedy or each.action == "remove") for each in made.verdicts.values())
        return made

    def _mortal(self, write):
        def counted(*arguments):
            if self._writes_left == 0:
                raise Killed
            self._writes_left = self._writes_left and self._writes_left - 1
            return write(*arguments)

        return counted

    def _store(self, state):
        self.world.snapshot.state = msgspec.json.decode(msgspec.json.encode(state), type=State)

    def _taint(self, kube, node, taints):
        assert (CLOSED in taints) == (node in self.world.snapshot.state.removals)
        self.counts["reopened"] += node in self.closed() and CLOSED not in taints
        self.world.edit_node(node, taints=tuple(taints))

    def _set_desired(self, aws, name, desired):
        group = self.world.find(name)
        assert group.desired < desired <= group.max_size
        self.counts["purchases"] += 1
        self.world.edit_group(name, desired=desired)

    def _evict(self, kube, wanted):
        world, workload = self.world, self.world.workload_of(wanted)
        assert workload.kind not in IMMOVABLE
        assert wanted.node in self.closed()
        assert not world.snapshot.failed_reads
        if workload.max_unavailable is not None and not world.allowed(workload):
            self.counts["refused"] += 1
            return KubeError("Cannot evict pod as it would violate the pod's disruption budget.", 429)
        self.counts["evicted"] += 1
        return world.delete(next(pod for pod in world.snapshot.pods if pod.uid == wanted.uid))

    def _terminate(self, aws, instance_id):
        world, snapshot = self.world, self.world.snapshot
        [(group, instance)] = [(g, each) for g in snapshot.groups for each in g.instances if each.id == instance_id]
        [node] = [node.name for node in snapshot.nodes if node.instance_id == instance_id]
        assert node in self.closed()
        assert snapshot.state.removals[node].sent
        assert not (world.on(node) or snapshot.failed_reads)
        assert group.desired - instance.weight >= group.min_size
        in_zone = Counter(each.zone for each in group.instances)
        assert "AZRebalance" in group.suspended or in_zone[instance.zone] == max(in_zone.values())
        self.counts["terminated"] += 1
        world.end_instance(group, instance, decrement=True)
