"""The calls of a busy hour under the default schedule, and how soon nodes are requested. It runs on the simulation."""

import argparse
import math
from collections import Counter
from random import Random
from statistics import mean, median

from tests.simulation.objects import Pod
from tests.simulation.troubles import ZONES
from tests.simulation.world import World

_OWN_ZONE = "us-east-1f"


def services(world, dice):
    """Twelve Deployments that grow all through the hour. About once a second, one gains or loses a pod."""
    for name in ("m5.large", "m5.xlarge", "c5.xlarge"):
        world.aws.add_group(name, 3, type=name, zones=ZONES, max=200)
    sizes = [dice.choice([250, 500, 900]) for _ in range(12)]
    workloads = [
        world.cluster.deploy(f"web-{number}", replicas=3, cpu=cpu, max_unavailable=1 if number % 3 else None)
        for number, cpu in enumerate(sizes)
    ]

    def change():
        workload = dice.choice(workloads)
        world.cluster.scale(workload, max(1, workload.replicas + dice.choices([1, -1], [4, 3])[0]))
        world.loop.after(dice.uniform(0.8, 1.4), change)

    change()


def batches(world, dice):
    """Jobs in waves, some with volumes, beside a StatefulSet and a load balancer. Nodes go after two minutes."""
    world.options |= {"scale_down_unneeded_time": "2m", "scale_down_delay_after_add": "1m"}
    world.api_server.has_load_balancer = True
    for name in ("m5.xlarge", "c5.2xlarge"):
        world.aws.add_group(name, 2, type=name, zones=ZONES, max=200, is_eks=True)
    world.cluster.deploy("db", kind="StatefulSet", replicas=3, has_claims=True, max_unavailable=1)
    world.cluster.deploy("web", replicas=8, cpu=300)

    def submit():
        now = world.loop.now
        job = {"replicas": dice.randint(1, 8), "cpu": dice.choice([500, 1500, 3000]), "has_claims": dice.random() < 0.3}
        world.cluster.deploy(f"job-{now:.3f}", kind="Job", seconds_to_finish=dice.uniform(60, 400), **job)
        world.loop.after(dice.expovariate(1 / 15) * (1 if math.sin(now / 200) > 0 else 6), submit)

    submit()


LOADS = {"services": services, "batches": batches}


class Hour:
    """Reaction is timed with probes: pods that come about once a minute, and each need a node of a group of theirs."""

    def __init__(self, load, seed, seconds=3600, watch="65s"):
        self.calls, self.waits, self._probes, self._bound, nodes = Counter(), [], {}, set(), []
        with World(seed, prices={"probes": 10}) as world:
            self._world, self._publish, world.cluster.on_change = world, world.cluster.on_change, self._on_change
            world.network.hooks.append(lambda call: self.calls.update([call.name]))
            world.cluster.deploy("agent", kind="DaemonSet", cpu=50, memory=100, priority=2_000_001_000)
            world.aws.add_group("probes", zones=(_OWN_ZONE,), max=200)
            # With dice of their own, so that the load does not depend on what nodefit does.
            load(world, Random(seed))
            self._probe(world.cluster.deploy("probe", replicas=0, cpu=1800, zone=_OWN_ZONE, priority=1), Random(-seed))
            world.schedule(60, watch=watch)
            for _ in range(seconds // 10):
                world.wait(10)
                nodes.append(sum(len(group.live) for group in world.aws.groups.values() if group.name != "probes"))
        assert not world.rules.breaches, world.rules.breaches
        sizes = [(at, desired) for at, (desired, *_), *_ in world.aws.groups["probes"].history]
        self.reactions = [
            next((at for at, desired in sizes if desired > number), seconds) - created
            for number, created in enumerate(self._probes.values())
        ]
        self.passes, self.nodes = len(world.results), mean(nodes)
        self.aws = sum(count for name, count in self.calls.items() if ":" in name)
        self.kubernetes = self.calls.total() - self.aws

    def _probe(self, workload, dice):
        def add():
            self._world.cluster.scale(workload, workload.replicas + 1)
            self._probe(workload, dice)

        self._world.loop.after(dice.uniform(5, 115), add)

    def _on_change(self, thing, is_gone):
        self._publish(thing, is_gone)
        if not isinstance(thing, Pod) or thing.is_daemon:
            return
        if thing.workload.name == "probe":
            self._probes[thing] = thing.created
        elif thing.is_bound and thing not in self._bound:
            self._bound.add(thing)
            self.waits.append(self._world.loop.now - thing.created)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load", choices=LOADS, action="append", help="default: all")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(1000, 1004))
    parser.add_argument("--each-call", action="store_true", help="also count each kind of call")
    arguments = parser.parse_args(argv)
    for name in arguments.load or LOADS:
        hours = [Hour(LOADS[name], seed) for seed in arguments.seeds]
        calls, reactions = (
            sum((each.calls for each in hours), Counter()),
            [at for each in hours for at in each.reactions],
        )
        counts = {
            "passes": mean(each.passes for each in hours),
            "reads of groups": calls["autoscaling:DescribeAutoScalingGroups"] / len(hours),
            "reads of instances": calls["ec2:DescribeInstances"] / len(hours),
            "calls to AWS": mean(each.aws for each in hours),
            "calls to Kubernetes": mean(each.kubernetes for each in hours),
        }
        print(f"{name}: " + ", ".join(f"{count:,.0f} {what}" for what, count in counts.items()))
        print(
            f"  reaction of {len(reactions)} probes: median {median(reactions):.2f} s, "
            f"mean {mean(reactions):.2f} s, worst {max(reactions):.1f} s; "
            f"mean wait of other pods {mean(at for each in hours for at in each.waits):.1f} s; "
            f"{mean(each.nodes for each in hours):.1f} nodes",
            flush=True,
        )
        for call, count in calls.most_common() if arguments.each_call else ():
            print(f"  {count / len(hours):8,.0f} {call}")
