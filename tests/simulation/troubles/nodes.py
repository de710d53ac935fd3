"""What goes wrong with nodes."""

from ..cluster import STARTUP_TAINT
from ..objects import REMOVING
from .base import ZONES, Troubles


class Nodes(Troubles):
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
