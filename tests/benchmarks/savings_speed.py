"""Time and memory of `nodefit savings` at 1,000 nodes and 30,000 pods, from a live read."""

import argparse
import random
from pathlib import Path

from .clusters import large
from .conditions import steady_sandbox
from .measure import once

# The share of the nodes' CPU that is requested.
USAGE = {"quarter": 0.25, "half": 0.5, "three-quarters": 0.75}
_NODES, _PODS_EACH, _WORKLOADS = 1000, 30, 650


def wasteful(box, usage):
    """Workloads of seeded sizes. One in fifty keeps data on its nodes."""
    rng = random.Random(15)
    for instance_type in ("c5.2xlarge", "r5.xlarge", "m5.large"):
        box.add_group(instance_type, instance_type, max=2000, zones="abc")
    box.add_group("running", "m5.4xlarge", max=_NODES, desired=_NODES, zones="abc")
    places = [instance.hostname for instance in box.instances("running")] * _PODS_EACH
    with box.bulk() as load:
        for number in range(_WORKLOADS):
            share = places[len(places) * number // _WORKLOADS : len(places) * (number + 1) // _WORKLOADS]
            cpu = round(16_000 * usage / _PODS_EACH * rng.uniform(0.4, 1.6))
            volumes = [{"name": "cache", "emptyDir": {}}] * (number % 50 == 0)
            load.add(f"app-{number}", share, f"{cpu}m", f"{rng.choice((256, 512, 1024))}Mi", volumes=volumes)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cluster", action="append", choices=[*USAGE, "full"], help="default: all")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save each snapshot and page there")
    arguments = parser.parse_args(argv)
    for name in arguments.cluster or [*USAGE, "full"]:
        with steady_sandbox(scheduler=False, controllers=()) as box:
            if name in USAGE:
                wasteful(box, USAGE[name])
            else:
                large(box)
            command = ["nodefit", "savings", "--cluster-name", box.cluster_name]
            if arguments.keep:
                box.run(["nodefit", "snapshot", str(arguments.keep / f"{name}.json"), *command[2:]])
                command += ["--report", str(arguments.keep / f"{name}.html")]
            print(f"{name:15} {once(box, command)}", flush=True)
