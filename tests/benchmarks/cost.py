"""What the nodes cost once the real scheduler has placed every pod, over the least that they could."""

import argparse
import contextlib
import os
from statistics import mean

from tests.integration.scaling import make_pass
from tests.sandbox import Sandbox
from tests.sandbox.commands import foreign_variables

from . import loads, peer
from .floor import floor

_MOST_PASSES = 6


def as_raised(box, apps):
    """Each group's nodes join as soon as the group is raised."""
    return _until_placed(box, apps, contextlib.nullcontext)


def at_once(box, apps):
    """All nodes join together, after the pass."""
    return _until_placed(box, apps, box.hold_nodes)


def _until_placed(box, apps, hold):
    for passes in range(1, _MOST_PASSES + 1):
        with hold():
            make_pass(box, prices=loads.PRICES, scale_down_enabled=False)
        loads.settle(box, apps)
        if not box.pending():
            return passes
    raise RuntimeError(f"After {_MOST_PASSES} passes this pod is still pending: {box.pending()[0]}")


def cluster_autoscaler(box, apps, path):
    """Counts its purchases as passes. Each loop raises one group."""
    with peer.cluster_autoscaler(box, path, {"scale-down-enabled": "false", "scan-interval": "3s"}):
        while box.pending():
            box.wait(lambda: not box.pending(), timeout=600)
            loads.settle(box, apps)
    return sum(call.name == "autoscaling:SetDesiredCapacity" for call in box.aws_calls)


def unused_nodes(box):
    return len(box.nodes()) - len({pod["spec"].get("nodeName") for pod in box.pods(namespace="default")})


@contextlib.contextmanager
def own_sandbox():
    """With its variables, and no others of the kind, in this process's environment."""
    with Sandbox() as box:
        for name in foreign_variables():
            del os.environ[name]
        os.environ.update(box.env)
        yield box


def seed_arguments(description, count):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--workloads", type=int, default=count)
    return parser


def main(argv=None):
    parser = seed_arguments(__doc__, 12)
    parser.add_argument("--peer", help="measure this Cluster Autoscaler binary instead")
    arguments = parser.parse_args(argv)
    buyers = {"as raised": as_raised, "at once": at_once}
    if arguments.peer:
        buyers = {"peer": lambda box, apps: cluster_autoscaler(box, apps, arguments.peer)}
    results = {name: [] for name in buyers}
    print("seed  style  pods  buyer      cost/floor  passes  nodes  unused")
    with own_sandbox() as box:
        rooms = loads.measure_rooms(box)
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.workloads):
            style, apps = loads.workload(seed)
            least, pods = floor(apps, rooms, loads.PRICES), sum(app.replicas for app in apps)
            for name, buy in buyers.items():
                loads.start(box, apps)
                passes = buy(box, apps)
                ratio, unused = loads.cost(box) / least, unused_nodes(box)
                results[name].append((ratio, passes, unused))
                row = f"{seed:4}  {style:5}  {pods:4}  {name:9}  {ratio:10.3f}  {passes:6}  {len(box.nodes()):5}"
                print(f"{row}  {unused:6}", flush=True)
    for name, rows in results.items():
        ratios, passes, unused = zip(*rows, strict=True)
        print(
            f"{name}: {mean(ratios):.3f} x the floor on average and {max(ratios):.3f} at worst, "
            f"{mean(passes):.1f} passes on average and {max(passes)} at most, {sum(unused)} nodes unused"
        )


if __name__ == "__main__":
    main()
