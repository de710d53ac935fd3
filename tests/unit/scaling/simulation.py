"""A cluster and its groups that live through time. Its scheduler spreads pods, and shares no code with the model."""

from collections import Counter
from dataclasses import dataclass

from msgspec.structs import replace

from ansible_collections.nodefit.autoscaler.plugins.module_utils._scaling.model.labels import HOSTNAME, ZONE, equal_to
from ansible_collections.nodefit.autoscaler.plugins.module_utils._scaling.model.pods import Pod, PodTerm
from tests.unit.scaling.world import World, app, shape

# Fields of the shapes of pods that must never be evicted.
IMMOVABLE = {
    "protected": {"protected_by": "karpenter.sh/do-not-disrupt=true"},
    "local": {"local_volumes": ("data",)},
    "bare": {"owner_kind": ""},
    "unmodelled": {"custom_scheduler": "other"},
}


@dataclass
class Workload:
    name: str
    cpu: int
    memory: int
    replicas: int
    kind: str = "deployment"
    zone: str = ""
    one_per_node: bool = False
    max_unavailable: int | None = None
    seconds_to_stop: int = 0

    def __post_init__(self):
        fields = {"owner_kind": "StatefulSet"} if self.kind == "stateful" else dict(IMMOVABLE.get(self.kind, {}))
        if self.zone:
            fields["node_terms"] = (equal_to({ZONE: self.zone}),)
        if self.one_per_node:
            fields["anti_affinity"] = (PodTerm(app(self.name), HOSTNAME),)
        self.shape = shape(self.name, f"{self.cpu}m", f"{self.memory}Mi", **fields)


class Simulation(World):
    def __init__(self, random):
        super().__init__()
        self.random, self.workloads = random, {}
        self.failing, self.seconds_to_join = set(), 60
        self._joins_at = {}

    def workload_of(self, pod):
        return self.workloads[pod.shape.owner_name]

    def on(self, node):
        return [pod for pod in self.snapshot.pods if pod.node == node]

    def named(self, name):
        return next((node for node in self.snapshot.nodes if node.name == name), None)

    def allowed(self, workload):
        """Disruptions that its budget allows."""
        healthy = sum(pod.shape is workload.shape and bool(pod.node) and not pod.deleted for pod in self.snapshot.pods)
        return max(0, healthy - (workload.replicas - workload.max_unavailable))

    def delete(self, pod):
        stops_in = self.workload_of(pod).seconds_to_stop if pod.node else 0
        self.snapshot.pods.remove(pod)
        if stops_in:
            self.snapshot.pods.append(replace(pod, deleted=self.snapshot.now + stops_in))

    def end_instance(self, group, instance, *, decrement):
        others = tuple(each for each in group.instances if each.id != instance.id)
        self.edit_group(group.name, instances=others, desired=group.desired - instance.weight * decrement)
        gone = {node.name for node in self.snapshot.nodes if node.instance_id == instance.id}
        self.snapshot.nodes = [node for node in self.snapshot.nodes if node.name not in gone]
        self.snapshot.pods = [pod for pod in self.snapshot.pods if pod.node not in gone]
        self._joins_at.pop(instance.id, None)

    def wait(self, seconds):
        super().wait(seconds)
        snapshot = self.snapshot
        snapshot.pods = [pod for pod in snapshot.pods if not 0 < pod.deleted <= snapshot.now]
        for group in snapshot.groups:
            self._fill(group.name)
        for workload in self.workloads.values():
            self._replicate(workload)
        self._schedule()
        snapshot.budgets = []
        for workload in self.workloads.values():
            if workload.max_unavailable is not None:
                self.budget(workload.name, self.allowed(workload))

    def _fill(self, name):
        desired, now = self.find(name).desired, self.snapshot.now
        self.snapshot.launch_failures.pop(name, None)
        while sum(each.weight for each in self.find(name).instances) < desired:
            if name in self.failing:
                self.snapshot.launch_failures[name] = "There is no capacity"
                break
            self._joins_at[self.instance(name).id] = now + self.random.uniform(0, self.seconds_to_join)
            self.edit_group(name, desired=desired)
        for instance in self.find(name).instances:
            if self._joins_at.get(instance.id, now + 1) <= now:
                del self._joins_at[instance.id]
                self.node(name, instance, created=now)

    def _replicate(self, workload):
        """A StatefulSet replaces a pod only once it has gone."""
        mine = (pod for pod in self.snapshot.pods if pod.shape is workload.shape)
        counted = [pod for pod in mine if not pod.deleted or workload.kind == "stateful"]
        for _ in range(workload.replicas - len(counted)):
            name = f"{workload.name}-{next(self._numbers)}"
            self.snapshot.pods.append(Pod(name, workload.shape, name, self.snapshot.now, state="unschedulable"))
        live = sorted((pod for pod in counted if not pod.deleted), key=lambda pod: (not pod.node, self.random.random()))
        for pod in live[workload.replicas :]:
            self.delete(pod)

    def _schedule(self):
        pods = self.snapshot.pods
        pending = [number for number, pod in enumerate(pods) if not pod.node]
        self.random.shuffle(pending)
        used = {node.name: Counter() for node in self.snapshot.nodes}
        for pod in pods:
            if pod.node:
                used[pod.node].update(self._takes(pod))
        for number in pending:
            pod = pods[number]
            scores = {node.name: self._score(pod, node, used[node.name]) for node in self.snapshot.nodes}
            if fitting := [name for name, score in scores.items() if score is not None]:
                best = max(fitting, key=scores.get)
                pods[number] = replace(pod, node=best, state="bound")
                used[best].update(self._takes(pod))

    def _takes(self, pod):
        return {**pod.shape.requests, "pods": 1, pod.shape.owner_name: 1}

    def _score(self, pod, node, used):
        workload, takes = self.workload_of(pod), self._takes(pod)
        left = [1 - (used[name] + takes[name]) / node.allocatable[name] for name in ("cpu", "memory", "pods")]
        effects = {taint.effect for taint in node.taints}
        if min(left) < 0 or "NoSchedule" in effects or workload.zone not in ("", node.labels[ZONE]):
            return None
        if workload.one_per_node and used[workload.name]:
            return None
        return left[0] + left[1] - 0.3 * used[workload.name] - 6 * len(effects) + self.random.uniform(0, 0.05)
