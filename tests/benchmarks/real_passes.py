"""Times passes that really buy for 8,000 pods and drain 100 nodes, while each call to AWS takes its time."""

import argparse
import time
from collections import Counter
from statistics import median

from tests.sandbox import faults

from .clusters import add_backlog, add_groups, add_nodes, fill
from .conditions import steady_sandbox
from .measure import once

_FRONTS = {
    "command": lambda options: ["nodefit", "scale", *(f"--{k.replace('_', '-')}={v}" for k, v in options.items())],
    "playbook": lambda options: [
        *("ansible-playbook", "nodefit.autoscaler.scale"),
        *(f"-enodefit_{name}={value}" for name, value in options.items()),
    ],
}


def buy(box):
    """30 full nodes, and 8,000 pending pods of 500 kinds. The new nodes do not join."""
    _after_a_pass(box, nodes=30, least=30, pods=30, cpu="520m")
    with box.bulk() as load:
        add_backlog(load, 8000, 500)
    box.hold_nodes()
    return {}


def drain(box):
    """200 nodes of 10 pods in one group over three zones, of which 100 go."""
    _after_a_pass(box, nodes=200, least=100, pods=10, cpu="400m")
    timers = {"scale_down_unneeded_time": "0s", "scale_down_delay_after_add": "0s"}
    return timers | {"scale_down_step_percentage": 0.5, "drain_wait": "5m"}


SCENES = {each.__name__: each for each in (buy, drain)}


def _after_a_pass(box, nodes, least, pods, cpu):
    """As on a schedule, an earlier pass has stored the prices and proved that the groups are the cluster's."""
    add_groups(box)
    with box.bulk() as load:
        fill(load, add_nodes(box, nodes, least), pods, cpu)
    once(box, [*_FRONTS["command"]({"cluster_name": box.cluster_name}), "--no-scale-down"])


def _measure(scene, front, read_seconds, write_seconds):
    with steady_sandbox(**({"scheduler": False, "controllers": ()} if scene is buy else {})) as box:
        options = scene(box) | {"cluster_name": box.cluster_name}
        before, writes = sum(box.sizes().values()), []

        def delay(exchange):
            if exchange.call.write:
                writes.append(time.perf_counter())
            return faults.delay(write_seconds if exchange.call.write else read_seconds)(exchange)

        box.fault(delay, lambda call: call.api == "aws", times=None)
        box.calls.clear()
        started = time.perf_counter()
        result = once(box, _FRONTS[front](options))
        calls = Counter(call.write for call in box.aws_calls)
        assert not box.casualties
        print(
            f"  {front:9} {result}, {sum(box.sizes().values()) - before:+} nodes, {calls[False]} reads of AWS, "
            f"{calls[True]} writes from {writes[0] - started:.1f} to {writes[-1] - started:.1f} s",
            flush=True,
        )
        return result.seconds


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scene", action="append", choices=SCENES, help="default: all")
    parser.add_argument("--front", action="append", choices=_FRONTS, help="default: all")
    parser.add_argument("--runs", type=int, default=3)
    # These two are assumed. AWS publishes no latencies, and none was measured.
    parser.add_argument("--read", type=float, default=0.15, help="Seconds that a read of AWS takes.")
    parser.add_argument("--write", type=float, default=0.4, help="Seconds that a write takes.")
    arguments = parser.parse_args(argv)
    for name in arguments.scene or SCENES:
        print(f"{name}: {SCENES[name].__doc__}", flush=True)
        for front in arguments.front or _FRONTS:
            times = [_measure(SCENES[name], front, arguments.read, arguments.write) for _ in range(arguments.runs)]
            print(f"  {front:9} {median(times):6.2f} s is the median")
