"""Makes real passes on a simulation. It stands in for their reads and writes, and holds each write to the rules."""

from collections import Counter
from types import SimpleNamespace

import msgspec

from ansible_collections.nodefit.autoscaler.plugins.module_utils._aws import batches, capacity
from ansible_collections.nodefit.autoscaler.plugins.module_utils._jobs.scale import (
    act,
    buy,
    drains,
    evict,
    release,
    terminate,
    unjoined,
)
from ansible_collections.nodefit.autoscaler.plugins.module_utils._jobs.scale.writer import Writer
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.client import KubeError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._scaling.down.taints import CLOSED
from ansible_collections.nodefit.autoscaler.plugins.module_utils._scaling.model.state import State
from ansible_collections.nodefit.autoscaler.plugins.module_utils._scaling.planner import plan
from ansible_collections.nodefit.autoscaler.plugins.module_utils._scaling.result import result
from tests.unit.scaling.simulation import IMMOVABLE

EXCLUDED = "node.kubernetes.io/exclude-from-external-load-balancers"


class Killed(BaseException):
    pass


class Referee:
    def __init__(self, world, options, monkeypatch):
        self.world, self.options, self.counts = world, options, Counter()
        self._writes_left = None
        self.evictions = Counter()
        clock = SimpleNamespace(monotonic=self.now, sleep=lambda seconds: world.wait(max(seconds, 5)))
        stand_ins = {
            "time": clock,
            "concurrently": lambda call, keys: list(map(call, keys)),
            "announce": lambda writer: None,
            "PodReader": lambda kube: SimpleNamespace(read=lambda node: list(world.snapshot.pods)),
            "read_node": lambda kube, name: world.named(name),
            "read_groups": lambda aws, names: [world.find(name) for name in sorted(set(names))],
            "read_nodes": lambda kube: world.snapshot.nodes,
            "count_attachments": lambda kube: Counter(),
            "set_marks": self._mortal(self._taint),
            "evict": self._mortal(self._evict),
            "set_desired": self._mortal(self._set_desired),
            "terminate": self._mortal(self._terminate),
        }
        for module in (act, buy, drains, evict, release, terminate, unjoined, capacity, batches):
            for name in stand_ins.keys() & vars(module):
                monkeypatch.setattr(module, name, stand_ins[name])

    def now(self):
        return self.world.snapshot.now

    def closed(self):
        return {node.name for node in self.world.snapshot.nodes if CLOSED in node.taints}

    def plan(self):
        snapshot = self.world.snapshot
        return plan(
            msgspec.structs.replace(snapshot, pods=list(snapshot.pods), nodes=list(snapshot.nodes)), self.options
        )

    def make_pass(self, *, writes=None, failed_read=False):
        """Returns the plan as carried out, or None if the pass was killed, which it is after that many `writes`."""
        self.world.snapshot.failed_reads = ["A read failed."] * failed_read
        self._writes_left, made, was_closed = writes, self.plan(), self.closed()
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
        assert made.state.replacement or len(self.closed() - was_closed - self._never_ready()) <= step
        assert self.closed() == {name for name in self.world.snapshot.state.removals if self.world.named(name)}
        assert all(each.reason and (each.remedy or each.action == "remove") for each in made.verdicts.values())
        told = result(made)
        waiting = sum(pod.state != "bound" for pod in made.snapshot.pods)
        headroom = sum(pod.state == "spare" for each in made.waiting for pod in each.pods)
        assert sum(each["count"] for each in told["pending"] + told["expected"]) - headroom == waiting
        return made

    def _never_ready(self):
        return {node.name for node in self.world.snapshot.nodes if not node.ready}

    def _mortal(self, write):
        def counted(*arguments, **named):
            if self._writes_left == 0:
                raise Killed
            self._writes_left = self._writes_left and self._writes_left - 1
            return write(*arguments, **named)

        return counted

    def _store(self, state):
        self.world.snapshot.state = msgspec.json.decode(msgspec.json.encode(state), type=State)

    def _taint(self, kube, name, marks):
        assert (CLOSED in marks.taints) == (name in self.world.snapshot.state.removals)
        self.counts["reopened"] += name in self.closed() and CLOSED not in marks.taints
        if node := self.world.named(name):
            theirs = (taint for taint in node.taints if not taint.key.startswith("nodefit.io/"))
            labels = {key: value for key, value in node.labels.items() if key != EXCLUDED}
            labels |= {EXCLUDED: "nodefit"} if marks.is_excluded else {}
            self.world.edit_node(name, taints=(*theirs, *marks.taints), labels=labels)

    def _set_desired(self, aws, name, desired):
        group = self.world.find(name)
        assert group.desired < desired <= group.max_size
        self.counts["purchases"] += 1
        self.world.edit_group(name, desired=desired)

    def _evict(self, kube, wanted, dry_run=False):
        world, workload = self.world, self.world.workload_of(wanted)
        assert workload.kind not in IMMOVABLE
        assert wanted.node in self.closed()
        assert not world.snapshot.failed_reads
        if workload.max_unavailable is not None and not world.allowed(workload):
            self.counts["refused"] += 1
            return KubeError("Cannot evict pod as it would violate the pod's disruption budget.", 429)
        if dry_run:
            return None
        pod = next(pod for pod in world.snapshot.pods if pod.uid == wanted.uid)
        assert not pod.ready or workload.replicas < 2 or world.ready(workload) > 1, "The last ready replica was evicted"
        self.counts["evicted"] += 1
        self.evictions[workload.name] += 1
        return world.delete(pod)

    def _terminate(self, aws, instance_id, *, is_replaced):
        world, snapshot = self.world, self.world.snapshot
        [(group, instance)] = [(g, each) for g in snapshot.groups for each in g.instances if each.id == instance_id]
        node = next((node for node in snapshot.nodes if node.instance_id == instance_id), None)
        assert not snapshot.failed_reads
        if node:
            assert node.name in self.closed() and EXCLUDED in node.labels
            assert snapshot.state.removals[node.name].sent
            assert not world.on(node.name)
        else:
            assert snapshot.now - snapshot.launched[instance_id] >= self.options.max_node_provision_time
            assert instance_id in snapshot.state.terminated
        if is_replaced:
            assert not (node and node.ready)
        else:
            working = {each.instance_id for each in snapshot.nodes if each.ready}
            counted = [each for each in group.instances if each.id in working or instance_id not in working]
            assert group.desired - instance.weight >= group.min_size
            assert (
                instance_id not in working or sum(each.weight for each in counted) - instance.weight >= group.min_size
            )
            in_zone = Counter(each.zone for each in group.instances)
            assert "AZRebalance" in group.suspended or in_zone[instance.zone] == max(in_zone.values())
        self.counts["terminated"] += 1
        world.end_instance(group, instance, decrement=not is_replaced)
