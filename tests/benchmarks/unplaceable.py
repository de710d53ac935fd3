"""Plans and reports many workloads that fit in no group, at one size and at ten times that size."""

import argparse
import json
import time

from tests.unit.scaling.world import World


def crowded(workloads, groups):
    """Each workload is too large, in its own way, for every group."""
    world = World()
    for number in range(groups):
        world.group(f"group-{number}", ("m5.large", "c5.xlarge", "r5.2xlarge")[number % 3], zones="abc")
    for number in range(workloads):
        world.pods(f"app-{number}", 3, cpu=f"{64_000 + number}m")
    return world


def main(arguments):
    parser = argparse.ArgumentParser(prog="make bench ARGS='unplaceable'", description=__doc__)
    parser.add_argument("--workloads", type=int, default=200)
    parser.add_argument("--groups", type=int, default=20)
    options = parser.parse_args(arguments)
    crowded(1, 1).result()  # loads the libraries
    for factor in (1, 10):
        workloads, groups = options.workloads * factor, options.groups * factor
        world, started = crowded(workloads, groups), time.process_time()
        size = len(json.dumps(world.result()))
        print(
            f"{workloads} workloads, {groups} groups: {time.process_time() - started:.2f} s of CPU, {size / 1e6:.2f} MB"
        )
