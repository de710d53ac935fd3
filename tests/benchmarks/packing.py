"""The bill, the purchases and the planning time for bursts and days, in memory. It takes minutes and no sandbox."""

import math
import time
from collections import Counter
from functools import cache
from statistics import mean, stdev

from msgspec.structs import replace

from ansible_collections.nodefit.autoscaler.plugins.module_utils._units import MIB
from tests.unit.scaling.running import Running
from tests.unit.scaling.simulation import NOT_READY, Workload
from tests.unit.scaling.world import AT_ONCE, World

from . import loads
from .cost import seed_arguments
from .day import all_apps, draw_day
from .floor import floor, fluid_floor

ARRIVALS = ("steered", "together", "one by one", "shuffled")
_RESOURCES = ("cpu", "memory", "pods")
_MOST_PURCHASES, _MOST_PASSES = 10, 100


class _Cluster(Running):
    """Has the benchmarks' groups. Days use the simulation's scheduler, and bursts use `schedule`."""

    def __init__(self, seed, **options):
        super().__init__(seed, prices=loads.PRICES, **options)
        self.seconds_to_join = 0
        for name in loads.TYPES:
            self.group(name, name, max=500)
        self.add_agent(loads.DAEMON[0])

    def cost(self):
        return sum(loads.PRICES[group.name] * group.desired for group in self.snapshot.groups)

    def schedule(self, queue):
        """Binds these pods in order, by the default scores. Returns those that fit nowhere."""
        self._run_daemons()
        used, left = {node.name: Counter() for node in self.snapshot.nodes}, []
        for pod in filter(lambda pod: pod.node, self.snapshot.pods):
            used[pod.node].update(self._takes(pod))
        for pod in queue:
            takes, scores = self._takes(pod), {}
            for node in self.snapshot.nodes:
                shares = [(used[node.name][each] + takes[each]) / node.allocatable[each] for each in _RESOURCES]
                if max(shares) <= 1:
                    scores[node.name] = int(100 - 50 * sum(shares[:2])) + int(100 - 50 * abs(shares[0] - shares[1]))
            if not scores:
                left.append(pod)
                continue
            if pod.pod_class.owner_kind == "ReplicaSet":
                replicas = {name: each[pod.pod_class.owner_name] for name, each in used.items()}
                in_zone = sum(replicas.values()) * math.log(3) + 4
                crowds = {name: round(replicas[name] * math.log(len(scores) + 2) + 2 + in_zone) for name in scores}
                least, most = min(crowds.values()), max(crowds.values())
                scores = {name: scores[name] + 2 * (100 * (most + least - crowds[name]) // most) for name in scores}
            pod.node, pod.state = max(scores, key=lambda name: scores[name] + self.random.random()), "bound"
            used[pod.node].update(takes)
        return left


@cache
def _rooms():
    world = World()
    for name in loads.TYPES:
        world.group(name, name, nodes=1)
    allocatable = (node.allocatable for node in world.snapshot.nodes)
    sizes = ((each["cpu"], each["memory"] // MIB, each["pods"]) for each in allocatable)
    return {
        name: [amount - taken for amount, taken in zip(size, loads.DAEMON, strict=True)]
        for name, size in zip(loads.TYPES, sizes, strict=True)
    }


@cache
def _least(seed):
    return floor(loads.workload(seed)[1], _rooms(), loads.PRICES)


def burst(seed, arrival):
    """The bill over the floor once all pods run, the purchases, and the CPU time of the first plan."""
    world, queue, times = _Cluster(seed), [], []
    world.snapshot.can_steer = arrival == "steered"
    for app in loads.workload(seed)[1]:
        kind = "Job" if app.is_job else "ReplicaSet"
        queue += world.pods(app.name, app.replicas, f"{app.cpu}m", f"{app.memory}Mi", owner_kind=kind)
    while queue:
        if len(times) == _MOST_PURCHASES:
            raise RuntimeError(f"This pod is still pending: {queue[0]}")
        for place, pod in enumerate(queue):
            pod.queued = place
        began = time.process_time()
        bought = list(Counter(world.bought(prices=loads.PRICES, scale_down_enabled=False)).elements())
        times.append(time.process_time() - began)
        world.random.shuffle(bought)
        if arrival == "shuffled":
            world.random.shuffle(queue)
        instances = [(group, world.instance(group)) for group in bought]
        world.snapshot.now += 30
        for group, instance in instances:
            node = world.node(group, instance, created=world.snapshot.now)
            if arrival == "steered":
                world.edit_node(node, ready=False, taints=(NOT_READY,))
            elif arrival == "one by one":
                queue = world.schedule(queue)
        if arrival == "steered":
            for pod, node in world.plan(prices=loads.PRICES, scale_down_enabled=False).nominations.items():
                pod.node, pod.state = node, "bound"
            world.snapshot.nodes = [replace(node, ready=True, taints=()) for node in world.snapshot.nodes]
        queue = world.schedule([pod for pod in queue if not pod.node])
        world.snapshot.now += 60
    return world.cost() / _least(seed), len(times), times[0]


def day(seed, consolidate):
    """The bill over the floor, the evictions for each pod and step, the purchases, and the CPU time of the passes."""
    world, steps = _Cluster(seed, consolidate=consolidate, **AT_ONCE), list(map(all_apps, draw_day(seed)))
    world.workloads = {app.name: Workload(app.name, app.cpu, app.memory, 0) for app in steps[0]}
    costs, purchases, seconds = [], 0, 0
    for apps in steps:
        for app in apps:
            world.workloads[app.name].replicas = app.replicas
        world.wait(600)
        for _ in range(_MOST_PASSES):
            began = time.process_time()
            result = world.referee.make_pass()
            seconds += time.process_time() - began
            purchases += bool(result["summary"]["nodes_bought"] and not result["replacement"])
            world.wait(1)  # the groups launch
            world.wait(119)
            if not (result["changed"] or result["replacement"] or world.on("")):
                break
        else:
            raise RuntimeError(f"The cluster is still changing after {_MOST_PASSES} passes: {result}")
        costs.append(world.cost())
    # The first night only sets the cluster up.
    least = sum(fluid_floor(apps, _rooms(), loads.PRICES) for apps in steps[1:])
    pods = sum(app.replicas for apps in steps[1:] for app in apps)
    return sum(costs[1:]) / least, world.referee.counts["evicted"] / pods, purchases, seconds


def _print(label, names, rows):
    columns = zip(names, zip(*rows, strict=True), strict=True)
    print(f"{label:12}", *(f"{name} {mean(each):.3f} ± {stdev(each):.3f}" for name, each in columns), sep="  ")


def main(argv=None):
    parser = seed_arguments(__doc__, 64)
    parser.add_argument("--days", type=int, default=12)
    arguments = parser.parse_args(argv)
    first = arguments.first_seed
    print("Means and standard deviations")
    for arrival in ARRIVALS:
        rows = [burst(seed, arrival) for seed in range(first, first + arguments.workloads)]
        _print(arrival, ("bill", "purchases", "seconds"), rows)
    for label, consolidate in (("day", False), ("consolidated", True)):
        rows = [day(seed, consolidate) for seed in range(first, first + arguments.days)]
        _print(label, ("bill", "evictions", "purchases", "seconds"), rows)
