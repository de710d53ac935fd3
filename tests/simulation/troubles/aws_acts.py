"""What AWS does by itself, and what people do to its groups."""

from ..objects import INTERRUPTED
from .base import ZONES, Troubles


class AwsActs(Troubles):
    def keen_rebalancing(self):
        self._aws.rebalances_at_once = True

    def protected_instances(self):
        for instance in self._group().live[::2]:
            self._aws.protect(instance)
            self._loop.after(self._end, self._aws.protect, instance, False)

    def new_versions(self):
        """A bad version is mended by another."""

        def release():
            self._aws.release(group := self._group())
            if self._random.random() < 0.4:
                self._cluster.defects[group.name, group.version] = self._random.choice(["never joins", "tainted"])
                seconds = min(self._random.choice([600, 2400]), self._end - self._loop.now)
                self._loop.after(seconds, self._aws.release, group)

        self._now_and_then(35, release)

    def lasting_fault(self):
        """One zone, type or group stays broken for good."""

        def strike():
            group = self._group()
            if self._random.random() < 0.5:
                what = self._random.choice([group.zones[0], group.type, (group.type, group.zones[0])])
                self._loop.log(f"{what} is sold out for good")
                keep = lambda: self._aws.sold_out.add(what)  # noqa: E731
            else:
                what = self._random.choice([group.zones[0], group.type, group.name])
                self._loop.log(f"new nodes of {what} never join, for good")
                keep = lambda: self._cluster.defects.update({what: "never joins"})  # noqa: E731
            keep()
            self._loop.after(self._end - self._loop.now + 0.001, keep)  # the end of another trouble may have mended it

        self._loop.between(0, self._end - 600, strike)

    def quota(self):
        self._loop.log(f"the account may have {len(self._cluster.nodes) + 3} instances")
        self._aws.quota = len(self._cluster.nodes) + 3
        self._loop.between(0, self._end, setattr, self._aws, "quota", 1000)

    def no_capacity(self):
        def sell_out():
            group = self._group()
            self._sell_out([2, 15, 600], self._random.choice([*ZONES, group.type, (group.type, group.zones[0])]))

        self._now_and_then(25, sell_out)

    def spot_notices(self):
        def interrupt():
            for node in self._pick(self._cluster.nodes.values()):
                self._loop.log(f"{node.name} gets a spot notice")
                self._cluster.taint(node, INTERRUPTED)
                self._loop.after(120, self._aws.terminate, node.instance, "a spot interruption")

        self._now_and_then(15, interrupt)

    def scarce_spot(self):
        """Some pods are tied to spot. Each new spot node is at risk at once, or there is none to be had."""
        self._aws.add_group("spot", 1, zones=ZONES[:2], max=6, is_spot=True)
        self._cluster.deploy("tied", replicas=2, needs_spot=True)

        def strike():
            if self._random.random() < 0.5:
                self._sell_out([10, 40], "spot")
            else:
                self._spoil([10, 40], "spot", "at risk")
            for instance in self._pick(each for each in self._aws.groups["spot"].live if each.node):
                self._cluster.taint(instance.node, INTERRUPTED)
                self._loop.after(120, self._aws.terminate, instance, "a spot interruption")

        self._now_and_then(25, strike)

    def upgrades(self):
        def refresh():
            self._set([3, 10], group := self._group(), "refreshing_since", self._loop.now)
            for number, instance in enumerate(group.live[:3]):
                self._loop.after(60 * number + 30, self._aws.terminate, instance, "an instance refresh")

        self._now_and_then(40, refresh)

    def zonal_shift(self):
        def shift(zone):
            self._rules.shifted, self._aws.shifted_zone = self._loop.now if zone else None, zone
            self._cluster.shift(zone)

        def begin():
            if not self._aws.shifted_zone:
                zone = self._random.choice(self._group().zones)
                self._for_a_while([5, 25], f"{zone} is shifted", lambda: shift(zone), lambda: shift(""))

        self._now_and_then(30, begin)

    def edits_of_groups(self):
        def edit():
            group, random = self._group(), self._random
            size = max(0, group.desired + group.weight * random.choice([-2, -1, 1, 3]))
            if random.random() < 0.1 and sum(not each.is_deleted for each in self._aws.groups.values()) > 1:
                self._aws.delete(group)
            else:
                self._aws.resize(group, **random.choice([{"desired": size}, {"least": min(size, 3 * group.weight)}]))

        self._now_and_then(12, edit)
