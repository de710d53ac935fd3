"""The time from a pod's creation to the request for its node."""

import argparse
import contextlib
import random
import subprocess
import threading
import time
from statistics import median

from tests.sandbox import faults

from . import clusters, peer
from .conditions import steady_sandbox

_REQUESTS = ("autoscaling:SetDesiredCapacity", "autoscaling:LaunchInstances")
# Cluster Autoscaler's scan interval. A wait of up to this long puts each pod at a random point of a scan.
_LONGEST_WAIT = 10


@contextlib.contextmanager
def scheduled(box):
    """As cron would run it: every minute, for 55 s."""
    stopped, runs = threading.Event(), []
    command = ["nodefit", "scale", "--cluster-name", box.cluster_name, "--watch", "55s", "--quiet"]

    def cron():
        while not runs or not stopped.wait(60):
            runs.append(box.spawn(command, stdout=subprocess.DEVNULL, stderr=None))

    threading.Thread(target=cron, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
        for run in runs:
            run.terminate()
            run.wait()


def reactions(box, label, trials, seed):
    """Each pod fills a node. It comes once the node for the one before has been requested."""
    dice, requests, seconds = random.Random(seed), [], []
    box.clear_faults()
    box.fault(
        faults.before(lambda call: requests.append(time.perf_counter())),
        lambda call: call.name in _REQUESTS,
        times=None,
    )
    for number in range(trials + 1):
        time.sleep(dice.uniform(0, _LONGEST_WAIT))
        requests.clear()
        name, created = f"{label}-{number}", time.perf_counter()
        box.add_pod(name, "15", "1Gi")
        seconds.append(box.wait(lambda: requests, 300)[0] - created)
    return seconds[1:]  # the first may have met the autoscaler's start


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, action="append", help="with 30 pods each; default: 10 and 1000")
    parser.add_argument("--trials", type=int, default=15)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--peer", help="also measure this Cluster Autoscaler binary")
    arguments = parser.parse_args(argv)
    autoscalers = {"nodefit": scheduled}
    if arguments.peer:
        autoscalers["peer"] = lambda box: peer.cluster_autoscaler(box, arguments.peer, {})
    for nodes in arguments.nodes or (10, 1000):
        for name, start in autoscalers.items():
            with steady_sandbox(controllers=()) as box:
                clusters.idle(box, nodes)
                # Cluster Autoscaler learns of new instances once a minute. Nodes that join sooner would mislead it.
                box.hold_nodes()
                with start(box):
                    seconds = reactions(box, name, arguments.trials, arguments.seed)
            print(
                f"{nodes:5} nodes, {name:8}: median {median(seconds):5.2f} s, worst {max(seconds):5.2f} s", flush=True
            )
