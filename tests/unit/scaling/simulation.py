"""A cluster and its groups that live through time. Its nodes and its scheduler share no code with the product."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from msgspec.structs import replace

from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.labels import Taint, Toleration, equal_to
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.pods import Pod, PodAffinityTerm
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.well_known import HOSTNAME
from tests.unit.scaling.world import World, app, pod_class

ZONE, EBS_ZONE = "topology.kubernetes.io/zone", "topology.ebs.csi.aws.com/zone"
NOT_READY = Taint("node.kubernetes.io/not-ready", "NoSchedule")
# Fields of the shapes of pods that must never be evicted.
IMMOVABLE = {
    "protected": {"protected_by": "karpenter.sh/do-not-disrupt=true"},
    "local": {"local_volumes": ("data",)},
    "bare": {"owner_kind": ""},
    "unmodelled": {"custom_scheduler": "other"},
    "job": {"owner_kind": "Job", "runs_to_completion": True},
}
# Ways in which a group's new nodes may differ from the old ones, and from all that AWS says of them.
DEFECTS = {
    "taint": lambda node: replace(node, taints=(*node.taints, Taint("example.test/new", "NoSchedule"))),
    "disk pressure": lambda node: replace(node, taints=(Taint("node.kubernetes.io/disk-pressure", "NoSchedule"),)),
    "cordon": lambda node: replace(node, cordoned=True),
    "no EBS label": lambda node: replace(node, labels={k: v for k, v in node.labels.items() if k != EBS_ZONE}),
    "small": lambda node: replace(node, allocatable=node.allocatable | {"cpu": node.allocatable["cpu"] // 2}),
    "never ready": lambda node: replace(node, ready=False, taints=(NOT_READY,)),
    "never joins": lambda node: None,
}


@dataclass
class Workload:
    name: str
    cpu: int
    memory: int
    replicas: int
    kind: str = "deployment"
    selector: dict | None = None
    one_per_node: bool = False
    max_unavailable: int | None = None
    seconds_to_start: int = 0
    seconds_to_stop: int = 0
    # Of a Job's pods, each of which lowers `replicas` when it ends.
    seconds_to_finish: int = 0
    # Its template names this node, and nothing that nodefit reads says so.
    node_name: str = ""
    # The labels of the nodes that it prefers, and the topology key over which it prefers to be apart.
    prefers: dict | None = None
    apart: str = ""
    # Its scheduler may be set up to ignore them, and nothing that nodefit reads says so.
    heeds_soft_taints: bool = True

    def __post_init__(self):
        fields = {"owner_kind": "StatefulSet"} if self.kind == "stateful" else dict(IMMOVABLE.get(self.kind, {}))
        if self.selector:
            fields["node_terms"] = (equal_to(self.selector),)
        if self.one_per_node:
            fields["anti_affinity"] = (PodAffinityTerm(app(self.name), HOSTNAME),)
        if self.prefers:
            fields["preferred_nodes"] = ((50, equal_to(self.prefers)),)
        fields["preferred_apart"] = (self.apart,) if self.apart else ()
        self.pod_class = pod_class(self.name, f"{self.cpu}m", f"{self.memory}Mi", **fields)


class Simulation(World):
    def __init__(self, random):
        super().__init__()
        self.random, self.workloads, self.launches = random, {}, 0
        # Groups, and zones, in which AWS cannot launch.
        self.failing, self.full_zones = set(), set()
        self.seconds_to_join = 60
        # By group.
        self.defects = {}
        # What a webhook makes of each DaemonSet's pods, by its name.
        self.admitted = {}
        self._joins_at, self._bound_at = {}, {}

    def workload_of(self, pod):
        return self.workloads[pod.pod_class.owner_name]

    def on(self, node):
        return [pod for pod in self.snapshot.pods if pod.node == node and not pod.pod_class.daemon]

    def named(self, name):
        return next((node for node in self.snapshot.nodes if node.name == name), None)

    def ready(self, workload):
        return sum(pod.pod_class is workload.pod_class and pod.ready and not pod.deleted for pod in self.snapshot.pods)

    def allowed(self, workload):
        """Disruptions that its budget allows."""
        return max(0, self.ready(workload) - (workload.replicas - workload.max_unavailable))

    def add_agent(self, cpu, admitted_cpu=None):
        """A DaemonSet that tolerates everything."""
        self.daemon_set("agent", f"{cpu}m", tolerations=(Toleration(operator="Exists"),))
        template = self.snapshot.daemon_sets[-1]
        self.admitted["agent"] = replace(template, requests=template.requests | {"cpu": admitted_cpu or cpu})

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

    def launch(self, name, zone):
        instance = self.instance(name, zone=zone)
        self._joins_at[instance.id] = self.snapshot.now + self.random.uniform(0, self.seconds_to_join)
        self.launches += 1
        return instance.id

    def break_down(self, name):
        """The kubelet stops answering. Its pods are deleted, but nothing ends them."""
        self.edit_node(name, ready=False, ready_changed=self.snapshot.now, taints=(*self.named(name).taints, NOT_READY))
        for pod in self.on(name):
            self.snapshot.pods.remove(pod)
            self.snapshot.pods.append(replace(pod, ready=False, deleted=self.snapshot.now + 30))

    def skew(self, name):
        """AZRebalance terminates an instance when this is above 1."""
        group = self.find(name)
        counts = [sum(each.zone == zone for each in group.instances) for zone in group.zones]
        return max(counts) - min(counts)

    def wait(self, seconds):
        super().wait(seconds)
        snapshot = self.snapshot
        dead = {node.name for node in snapshot.nodes if not node.ready}
        snapshot.pods = [
            pod
            for pod in snapshot.pods
            if pod.node in dead or not (0 < pod.deleted <= snapshot.now or self._finishes(pod))
        ]
        for group in snapshot.groups:
            self._fill(group.name)
        self._run_daemons()
        for workload in self.workloads.values():
            self._replicate(workload)
        self._schedule()
        snapshot.pods = [self._started(pod) for pod in snapshot.pods]
        snapshot.budgets = []
        for workload in self.workloads.values():
            if workload.max_unavailable is not None:
                self.budget(workload.name, self.allowed(workload))

    def _running_for(self, pod):
        return self.snapshot.now - self._bound_at.setdefault(pod.uid, self.snapshot.now)

    def _started(self, pod):
        is_due = pod.node and not pod.ready and self._running_for(pod) >= self.workload_of(pod).seconds_to_start
        return replace(pod, ready=True) if is_due else pod

    def _finishes(self, pod):
        if pod.pod_class.daemon or not (pod.node and (workload := self.workload_of(pod)).seconds_to_finish):
            return False
        is_done = self._running_for(pod) >= workload.seconds_to_finish
        workload.replicas = max(0, workload.replicas - is_done)
        return is_done

    def _fill(self, name):
        """AWS launches into the emptiest zone that has capacity."""
        desired, now = self.find(name).desired, self.snapshot.now
        zones = [zone for zone in self.find(name).zones if zone not in self.full_zones]
        self.snapshot.launch_failures.pop(name, None)
        while sum(each.weight for each in self.find(name).instances) < desired:
            if name in self.failing or not zones:
                self.snapshot.launch_failures[name] = "There is no capacity"
                break
            in_zone = Counter(each.zone for each in self.find(name).instances)
            self.launch(name, min(zones, key=lambda zone: (in_zone[zone], self.random.random())))
            self.edit_group(name, desired=desired)
        for instance in self.find(name).instances:
            if self._joins_at.get(instance.id, now + 1) <= now:
                del self._joins_at[instance.id]
                self.node(name, instance, created=now)
                if name in self.defects:
                    self.snapshot.nodes += filter(None, [DEFECTS[self.defects[name]](self.snapshot.nodes.pop())])

    def _run_daemons(self):
        for name, admitted in self.admitted.items():
            has_one = {pod.node for pod in self.snapshot.pods if pod.pod_class.owner_name == name}
            for node in self.snapshot.nodes:
                if node.name not in has_one:
                    pod = f"{name}-{node.name}"
                    self.snapshot.pods.append(Pod(pod, admitted, pod, self.snapshot.now, node.name))

    def _replicate(self, workload):
        """A StatefulSet replaces a pod only once it has gone."""
        mine = (pod for pod in self.snapshot.pods if pod.pod_class is workload.pod_class)
        counted = [pod for pod in mine if not pod.deleted or workload.kind == "stateful"]
        for _ in range(workload.replicas - len(counted)):
            name, state = f"{workload.name}-{next(self._numbers)}", "bound" if workload.node_name else "unschedulable"
            pod = Pod(name, workload.pod_class, name, self.snapshot.now, workload.node_name, state, ready=False)
            self.snapshot.pods.append(pod)
        live = sorted((pod for pod in counted if not pod.deleted), key=lambda pod: (not pod.node, self.random.random()))
        for pod in live[workload.replicas :]:
            self.delete(pod)

    def _schedule(self):
        pods = self.snapshot.pods
        pending = [number for number, pod in enumerate(pods) if not pod.node]
        self.random.shuffle(pending)
        used = defaultdict(Counter)
        for pod in pods if pending else ():
            used[pod.node].update(self._takes(pod))
        for number in pending:
            pod = pods[number]
            scores = {node.name: self._score(pod, node, used[node.name]) for node in self.snapshot.nodes}
            if fitting := [node for node in self.snapshot.nodes if scores[node.name] is not None]:
                # The scheduler counts a node's soft taints, as a share of the most that a fitting node has.
                soft = {node.name: len(node.taints) * self.workload_of(pod).heeds_soft_taints for node in fitting}
                most = max(1, *soft.values())
                best = max(soft, key=lambda name: scores[name] - 6 * soft[name] / most)
                pods[number] = replace(pod, node=best, state="bound")
                used[best].update(self._takes(pod))

    def _takes(self, pod):
        return {**pod.pod_class.requests, "pods": 1, pod.pod_class.owner_name: 1}

    def _score(self, pod, node, used):
        workload, takes = self.workload_of(pod), self._takes(pod)
        left = [1 - (used[name] + takes[name]) / node.allocatable[name] for name in ("cpu", "memory", "pods")]
        effects = {taint.effect for taint in node.taints}
        if min(left) < 0 or "NoSchedule" in effects or node.cordoned:
            return None
        if not (workload.selector or {}).items() <= node.labels.items() or (
            workload.one_per_node and used[workload.name]
        ):
            return None
        score = left[0] + left[1] - min(4, 0.3 * used[workload.name]) + self.random.uniform(0, 0.05)
        # The scheduler gives taints a weight of 3, and both kinds of affinity 2. Here each unit of weight is worth 2.
        is_preferred = workload.prefers and workload.prefers.items() <= node.labels.items()
        return score + 4 * bool(is_preferred) - 4 * self._is_beside_a_replica(workload, node)

    def _is_beside_a_replica(self, workload, node):
        replicas = (pod for pod in self.snapshot.pods if pod.pod_class is workload.pod_class and pod.node)
        domains = (self.named(pod.node).labels[workload.apart] for pod in replicas if not pod.deleted)
        return bool(workload.apart) and node.labels[workload.apart] in domains
