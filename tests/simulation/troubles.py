"""All that can go wrong. Each seed turns on a few of these, since all of them at once would hide faults."""

from functools import partial

from .aws import REGION
from .cluster import STARTUP_TAINT
from .network import LATEST_ARRIVAL
from .objects import HOSTNAME, INTERRUPTED, REMOVING
from .rules import LONGEST_LAG, LONGEST_WATCH_LAG

ZONES = tuple(REGION + letter for letter in "abc")
_ACTIONS = ("POST pods/eviction", "autoscaling:Set", "autoscaling:Launch", "autoscaling:Terminate")


class Troubles:
    """Each public method is one kind of trouble. All but `lasting_fault` is over at the time `end`."""

    def __init__(self, world, end):
        self._world, self._loop, self._random, self._end = world, world.loop, world.random, end
        self._aws, self._cluster, self._rules = world.aws, world.cluster, world.rules

    @classmethod
    def kinds(cls):
        return [name for name in vars(cls) if not name.startswith("_") and name != "kinds"]

    def _now_and_then(self, minutes, action):
        def strike():
            if self._loop.now < self._end:
                action()
                self._now_and_then(minutes, action)

        self._loop.after(self._random.expovariate(1 / (60 * minutes)), strike)

    def _for_a_while(self, minutes, text, begin, end):
        seconds = min(60 * self._random.choice(minutes), self._end - self._loop.now)
        self._loop.log(f"for {seconds:.0f} s, {text}")
        begin()
        self._loop.after(seconds, end)

    def _set(self, minutes, thing, name, value):
        """Unless it is set already."""
        if (before := getattr(thing, name)) != value and not before:
            text = f"{getattr(thing, 'name', 'the world')} has {name}={value}"
            self._for_a_while(minutes, text, lambda: setattr(thing, name, value), lambda: setattr(thing, name, before))

    def _spoil(self, minutes, key, defect):
        """Unless it is spoilt already."""
        if key not in (defects := self._cluster.defects):
            text = f"new nodes of {key} have the defect: {defect}"
            self._for_a_while(minutes, text, lambda: defects.update({key: defect}), lambda: defects.pop(key, None))

    def _sell_out(self, minutes, what):
        if what not in (gone := self._aws.sold_out):
            self._for_a_while(minutes, f"{what} is sold out", lambda: gone.add(what), lambda: gone.discard(what))

    def _on_calls(self, chance, fate, *, at_actions=None, where=lambda call: True):
        """Writes that evict or resize are rare, and matter most. So they may have a higher chance."""

        def hook(call):
            odds = at_actions if at_actions and call.is_write and call.name.startswith(_ACTIONS) else chance
            if self._random.random() < odds and self._loop.now < self._end and where(call):
                fate(call)

        self._world.network.hooks.append(hook)

    def _pick(self, things):
        things = list(things)
        return [self._random.choice(things)] if things else []

    def _group(self):
        return self._random.choice([each for each in self._aws.groups.values() if not each.is_deleted])

    def _workloads(self, *kinds):
        return self._pick(each for each in self._cluster.workloads.values() if each.kind in kinds)

    # AWS's answers

    def lagging_reads(self):
        random, most = self._random, self._random.choice([3, 9, 9, 20, LONGEST_LAG])
        self._world.aws_api.lags_apart = random.random() < 0.2
        self._world.aws_api.lag = random.choice(
            [
                lambda: most,
                lambda: random.uniform(0, most),
                lambda: LONGEST_LAG if random.random() < 0.05 else random.uniform(0, 3),
            ]
        )

    def throttling(self):
        self._on_calls(
            0.05, lambda call: setattr(call, "status", 429), at_actions=0.4, where=lambda call: call.is_for_aws
        )

    def server_errors(self):
        def fail(call):
            call.status, call.takes_effect_anyway = 500, call.is_write and self._random.random() < 0.5

        self._on_calls(0.01, fail, at_actions=0.1)

    def lost_calls(self):
        self._on_calls(
            0.002, lambda call: self._delay(call, self._random.choice(["there", "back"]), None), at_actions=0.1
        )

    def late_calls(self):
        self._on_calls(
            0.002, lambda call: self._delay(call, "there", self._random.uniform(1, LATEST_ARRIVAL)), at_actions=0.1
        )

    def slow_answers(self):
        self._on_calls(0.01, lambda call: self._delay(call, "back", self._random.uniform(0.5, 7)), at_actions=0.2)

    def slow_credentials(self):
        def signing_time(operation):
            is_slow = self._loop.now < self._end and self._random.random() < (
                0.003 if "Describe" in operation else 0.15
            )
            return self._random.uniform(0.5, 50) if is_slow else 0

        self._world.aws_api.signing_time = signing_time

    def _delay(self, call, way, seconds):
        setattr(call, way, seconds)
        if not call.is_for_aws:
            self._rules.slow = self._loop.now

    def missing_rights(self):
        denied = []
        actions = ["LaunchInstances", "DescribeInstanceRefreshes", "DescribeInstances", "SetDesiredCapacity"]
        actions += ["TerminateInstanceInAutoScalingGroup", "DescribeLaunchTemplateVersions", "pods/status"]
        actions += ["SetInstanceProtection"]
        self._on_calls(
            1, lambda call: setattr(call, "status", 403), where=lambda call: call.name.endswith(tuple(denied))
        )

        def deny():
            action = self._random.choice(actions)
            self._for_a_while(
                [1, 10], f"{action} is denied", lambda: denied.append(action), lambda: denied.remove(action)
            )

        self._now_and_then(20, deny)

    def denied_fleets(self):
        self._now_and_then(30, lambda: self._set([5, 30], self._world.aws_api, "is_fleet_denied", True))

    def slow_launches(self):
        def fleet_time():
            return self._random.uniform(0, LATEST_ARRIVAL) * (self._loop.now < self._end) * self._random.randint(0, 1)

        self._world.aws_api.fleet_time = fleet_time

    # AWS's own acts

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

    # Nodes

    def slow_boots(self):
        self._cluster.boot_time = self._random.choice([(60, 300), (300, 1100)])
        self._loop.after(self._end, setattr, self._cluster, "boot_time", (30, 60))

    def defective_nodes(self):
        def spoil():
            defect = self._random.choice(
                ["never joins", "never ready", "small", "tainted", "late labels", "late memory"]
            )
            self._spoil([5, 30, 600], self._group().name, defect)

        self._now_and_then(25, spoil)

    def cut_off_zone(self):
        """Instances are launched there, and never join."""
        self._now_and_then(30, lambda: self._spoil([30, 600], self._random.choice(self._group().zones), "never joins"))

    def late_resources(self):
        for group in self._aws.groups.values():
            group.widgets = 2
            for instance in group.live:
                instance.node.widgets = 2
        self._cluster.deploy("app-with-widgets", cpu=100, widgets=1)
        self._cluster.plugin_time = self._random.choice([(3, 20), (30, 120)])
        defects = ["late resource", "late resource", "no resource"]
        self._now_and_then(10, lambda: self._spoil([20, 600], self._group().name, self._random.choice(defects)))

    def blinks(self):
        def blink():
            for node in self._pick(node for node in self._cluster.nodes.values() if node.is_ready and node.has_opened):
                if self._cluster.has_startup_taint and self._random.random() < 0.5:
                    self._cluster.taint(node, STARTUP_TAINT)  # its network agent starts again
                    self._loop.after(20, self._cluster.taint, node, STARTUP_TAINT, "")
                else:
                    self._cluster.cut_off(node, 0)
                    self._loop.after(self._random.choice([5, 30, 90]), self._cluster.reconnect, node)

        self._now_and_then(2, blink)

    def dead_nodes(self):
        def fail():
            for node in self._pick(node for node in self._cluster.nodes.values() if node.is_ready and node.has_opened):
                self._cluster.cut_off(node)

        self._now_and_then(20, fail)

    def outage(self):
        """Of a zone or of all nodes. They return one by one."""

        def recover(node):
            is_back = not node.is_ready and node.instance.state == "InService" and REMOVING not in node.taints
            self._rules.recovered = (
                self._loop.now if is_back and self._loop.now - node.changed > 600 else self._rules.recovered
            )
            self._cluster.reconnect(node)

        def begin():
            zones = self._random.choice([ZONES, ZONES, self._group().zones[:1]])
            nodes = [
                node for node in self._cluster.nodes.values() if node.zone in zones and node.is_up and node.has_opened
            ]
            seconds, gap = 60 * self._random.choice([3, 22, 25]), self._random.choice([1, 5, 20])
            self._rules.outage = self._loop.now
            self._loop.log(f"{len(nodes)} nodes are cut off for {seconds} s")
            for number, node in enumerate(nodes):
                self._cluster.cut_off(node)
                self._loop.after(seconds + gap * number, recover, node)

        self._loop.between(0, self._end - 1800, begin)

    def annotated_nodes(self):
        def keep(call):
            for node in self._pick(node for node in self._cluster.nodes.values() if REMOVING in node.taints):
                self._loop.log(f"{node.name} is annotated to stay")
                self._cluster.keep(node)

        self._on_calls(0.0005, keep, at_actions=0.05)

    # Kubernetes

    def slow_bindings(self):
        scheduler = self._cluster.scheduler
        scheduler.provisioning_time = self._random.choice([(10, 60), (60, 900)])
        scheduler.nominates_while_binding = self._random.random() < 0.7
        scheduler.binding_time = (5, 120) if scheduler.nominates_while_binding else None
        self._loop.after(self._end, setattr, scheduler, "binding_time", None)

    def hidden_refusals(self):
        def refuse():
            for workload in self._workloads("Deployment"):
                self._set([3, 20], workload, "is_refused", True)

        self._now_and_then(25, refuse)
        self._loop.after(self._end + 1, self._cluster.scheduler.wake)

    def another_scheduler(self):
        """Its queue is closed."""
        queued = self._cluster.deploy("queued", replicas=0, cpu=1100, scheduler="volcano", is_refused=True)
        self._loop.between(0, self._end / 2, self._cluster.scale, queued, self._random.randint(1, 6))
        self._loop.after(self._end, setattr, queued, "is_refused", False)
        self._loop.after(self._end + 1, self._cluster.scheduler.wake)

    def webhooks(self):
        def deny():
            for workload in self._workloads("Deployment", "StatefulSet"):
                self._set([1, 5, 15], workload, self._random.choice(["is_denied", "is_held"]), True)

        def retry():
            for workload in self._cluster.workloads.values():
                self._cluster.sync(workload)
            self._loop.after(30, retry)

        self._now_and_then(10, deny)
        retry()

    def bad_watches(self):
        server = self._world.api_server
        server.watch_lag = lambda: self._random.choice([0, 0, self._random.uniform(0, LONGEST_WATCH_LAG)])
        self._now_and_then(2, server.drop_watches)
        self._now_and_then(5, lambda: setattr(server, "compacted", self._cluster.version))

    # Workloads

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

    # Runs

    def older_state(self):
        """The state comes from a release that kept no record of the groups' sizes, nor of unready nodes."""

        def rewrite():
            if all(self._loop.now - group.history[-1][0] > 2 * LONGEST_LAG for group in self._aws.groups.values()):
                self._world.api_server.drop_from_state("sizes", "unready")
                self._rules.recovered = -1e9  # no later run can know when nodes came back

        self._loop.between(0, self._end, rewrite)

    def kills(self):
        def kill(call):
            self._loop.after(self._random.choice([0, 0.1]), self._world.kill, call.run)
            call.there = self._random.choice([None, call.there])

        self._on_calls(0.001, kill, at_actions=0.08)

    def stops(self):
        def stop(call):
            call.run.stop(seconds := self._random.choice([5, 50, 120, 280, 400]))
            if seconds < 30:  # to the run, it is like a slow answer
                self._rules.slow = self._loop.now
            for workload in self._workloads("Deployment") if call.is_write else ():  # life goes on meanwhile
                self._loop.between(0, seconds / 2, self._cluster.scale, workload, min(30, workload.replicas + 8))

        self._on_calls(0.001, stop, at_actions=0.1)
        # One mishap invites another.
        self._on_calls(0, stop, at_actions=0.4, where=lambda call: call.status or call.back is None)

    def lost_locks(self):
        self._on_calls(0.0005, lambda call: self._world.api_server.delete_lease(), at_actions=0.03)

    def pauses(self):
        server = self._world.api_server

        def pause(call):
            self._for_a_while([0.3, 2], "there is a pause", server.pause, lambda: server.pause(False))

        self._on_calls(0.0005, pause, at_actions=0.08, where=lambda call: self._rules.paused is None)
