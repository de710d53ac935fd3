"""An AWS account: its groups, their instances, and what Auto Scaling does by itself.

The behaviours are those of the Amazon EC2 Auto Scaling User Guide and its API reference. The times are guesses.
"""

import itertools
from collections import Counter
from dataclasses import dataclass, field

REGION = "us-east-1"
# vCPUs, MiB, network interfaces and addresses on each.
TYPES = {
    "m5.large": (2, 8192, 3, 10),
    "m5.xlarge": (4, 16384, 4, 15),
    "c5.xlarge": (4, 8192, 4, 15),
    "c5.2xlarge": (8, 16384, 4, 15),
}


@dataclass(eq=False)
class Group:
    name: str
    type: str = "m5.large"
    zones: tuple = (f"{REGION}a",)
    min: int = 0
    max: int = 60
    weight: int = 1
    rebalances: bool = False
    is_eks: bool = False
    is_spot: bool = False
    # Half on-demand and half spot, which LaunchInstances does not support.
    is_mixed: bool = False
    desired: int = 0
    instances: list = field(default_factory=list)
    activities: list = field(default_factory=list)
    refreshing_since: float | None = None
    is_deleted: bool = False
    # What it looked like from each time on.
    history: list = field(default_factory=list)
    # When anyone but nodefit last raised its size, lowered it, or started or ended one of its instances.
    raised_by_others: float = -1e9
    lowered_by_others: float = -1e9
    disturbed: float = -1e9
    is_due: bool = False

    @property
    def live(self):
        return [each for each in self.instances if each.state in ("Pending", "InService")]

    def counts(self):
        found = Counter(each.zone for each in self.live)
        return {zone: found[zone] for zone in self.zones}

    def skew(self):
        return max(self.counts().values()) - min(self.counts().values())


@dataclass(eq=False)
class Instance:
    id: str
    group: Group
    zone: str
    launched: float
    state: str = "Pending"
    is_protected: bool = False
    is_ended_by_us: bool = False
    node: object = None

    @property
    def hostname(self):
        return f"node-{self.id[2:].lstrip('0')}"


class Aws:
    def __init__(self, loop, cluster):
        self._loop, self._cluster, self._numbers = loop, cluster, itertools.count(1)
        self.groups, self.instances = {}, {}
        # Instances that the account may have, and the zones and types that EC2 has no capacity for.
        self.quota, self.sold_out = 1000, set()
        self.shifted_zone = ""
        self.last_failed_launch = -1e9

    def add_group(self, name, nodes=0, age=86400, **settings):
        """Returns its nodes, which have been ready for `age` seconds."""
        self.groups[name] = group = Group(name, **settings)
        group.desired = nodes * group.weight
        for zone in itertools.islice(itertools.cycle(group.zones), nodes):
            self._new_instance(group, zone, self._loop.now - age - 60).state = "InService"
        self.changed(group)
        group.history[0] = (-1e9, *group.history[0][1:])
        return [self._cluster.add_node(each, age) for each in group.instances]

    def changed(self, group):
        states = [(each, each.state, each.is_protected) for each in group.instances]
        group.history.append((self._loop.now, (group.desired, group.min, group.max), states, group.is_deleted))
        if not group.is_due:
            group.is_due = True
            self._loop.between(1, 8, self._reconcile, group)

    def resize(self, group, desired=None, least=None, most=None):
        """As a person or another program does. The desired capacity follows the limits."""
        before, now = group.desired, self._loop.now
        group.min, group.max = group.min if least is None else least, group.max if most is None else most
        group.desired = min(group.max, max(group.min, before if desired is None else desired))
        self._loop.log(f"someone makes {group.name} {group.desired} ({group.min} to {group.max}), from {before}")
        group.raised_by_others = now if group.desired > before else group.raised_by_others
        group.lowered_by_others = now if group.desired < before else group.lowered_by_others
        group.disturbed = now
        self.changed(group)

    def delete(self, group):
        group.is_deleted = True
        self.resize(group, 0, 0, 0)

    def launch(self, group, zone):
        """Returns the instance, or the code and the message of the failure."""
        if sum(len(each.live) for each in self.groups.values()) >= self.quota:
            failure = "VcpuLimitExceeded", "You have requested more vCPU capacity than your current vCPU limit allows."
        elif zone in self.sold_out or group.type in self.sold_out:
            failure = "InsufficientInstanceCapacity", f"We currently do not have sufficient capacity in {zone}."
        else:
            instance = self._new_instance(group, zone, self._loop.now)
            self._loop.log(f"AWS launches {instance.hostname} of {group.name} in {zone}")
            group.activities.append((self._loop.now, f"Launching a new EC2 instance: {instance.id}", ""))
            self._loop.between(5, 20, self._put_in_service, instance)
            self._cluster.boot(instance)
            self.changed(group)
            return instance
        self.last_failed_launch = group.disturbed = self._loop.now
        return failure

    def terminate(self, instance, why=""):
        """`why` is given unless nodefit asked for it."""
        if instance.state in ("Pending", "InService"):
            group, instance.state, instance.is_ended_by_us = instance.group, "Terminating", not why
            if why:
                self._loop.log(f"AWS ends {instance.hostname} of {group.name}: {why}")
                group.disturbed = self._loop.now
            group.activities.append((self._loop.now, f"Terminating EC2 instance: {instance.id}", ""))
            self._loop.between(0, 4, self._cluster.power_off, instance)
            self._loop.between(10, 60, self._drop, instance)
            self.changed(group)

    def open_zones(self, group):
        """During a zonal shift, EKS keeps its own groups out of the zone."""
        return [zone for zone in group.zones if not (group.is_eks and zone == self.shifted_zone)]

    def is_rebalancing(self, group):
        return group.rebalances and not (group.is_eks and self.shifted_zone)

    def _new_instance(self, group, zone, launched):
        instance = Instance(f"i-{next(self._numbers):017}", group, zone, launched)
        self.instances[instance.id] = instance
        group.instances.append(instance)
        return instance

    def _put_in_service(self, instance):
        if instance.state == "Pending":
            instance.state = "InService"
            self.changed(instance.group)

    def _drop(self, instance):
        instance.state = "Terminated"
        instance.group.instances.remove(instance)
        self.changed(instance.group)

    def _reconcile(self, group):
        """It stays due, and tries again each minute, for as long as it cannot do its work."""
        while len(group.live) * group.weight < group.desired and self._launch_anywhere(group):
            pass
        while len(group.live) * group.weight - group.weight >= group.desired and (victim := self._victim(group)):
            self.terminate(victim, "the group is above its desired capacity")
        if len(group.live) * group.weight < group.desired:
            self._loop.after(60, self._reconcile, group)
        elif group.rebalances and group.skew() > 1:
            self._loop.between(20, 90, self._rebalance, group)
        else:
            group.is_due = False

    def _launch_anywhere(self, group):
        """Into the emptiest zone that has capacity."""
        counts, failure = group.counts(), ("", "No zone of the group is open.")
        for zone in sorted(self.open_zones(group), key=lambda zone: (counts[zone], self._loop.random.random())):
            if isinstance(failure := self.launch(group, zone), Instance):
                return True
        group.activities.append((self._loop.now, "Launching a new EC2 instance.", failure[1]))
        self.last_failed_launch = self._loop.now
        return False

    def _rebalance(self, group):
        """It launches first, and then ends an instance of the fullest zone without a drain."""
        counts = group.counts()
        victim = self.is_rebalancing(group) and group.skew() > 1 and self._victim(group)
        if victim and isinstance(self.launch(group, min(counts, key=counts.get)), Instance):
            group.disturbed = self._loop.now
            self._loop.after(20, self.terminate, victim, "AZRebalance")
        self._loop.after(21, self._reconcile, group)

    def _victim(self, group):
        counts, free = group.counts(), [each for each in group.live if not each.is_protected]
        return max(free, key=lambda each: counts[each.zone], default=None)
