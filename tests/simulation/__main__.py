"""Runs seeds on every core, and lists the breaches. With one seed, it prints that seed's whole story."""

import argparse
import os
import sys
import time
from collections import Counter, defaultdict
from multiprocessing import Pool

from ansible_collections.nodefit.autoscaler.plugins.module_utils._runtime import tune

from .seeds import CALM_SECONDS, TROUBLE_SECONDS, live

HOURS = (TROUBLE_SECONDS + CALM_SECONDS) / 3600


def outcome(seed):
    rules = live(seed).rules
    return seed, rules.breaches, rules.counts


def main():
    parser = argparse.ArgumentParser(prog="make simulate ARGS=", description=__doc__)
    parser.add_argument("--seed", type=int, help="replay this seed")
    parser.add_argument("--first", type=int, default=0, help="the first seed (default: 0)")
    parser.add_argument("--hours", type=float, default=1000, help="of cluster time, in all (default: 1000)")
    arguments = parser.parse_args()
    tune()
    if arguments.seed is not None:
        world = live(arguments.seed)
        print(world.story())
        return bool(world.rules.breaches)
    seeds = range(arguments.first, arguments.first + round(arguments.hours / HOURS))
    started, counts, broken = time.monotonic(), Counter(), defaultdict(list)
    with Pool(len(os.sched_getaffinity(0))) as pool:
        for seed, breaches, done in pool.imap(outcome, seeds):
            counts += done
            for breach in {each.rule: each for each in reversed(breaches)}.values():
                broken[breach.rule].append(seed)
                print(
                    f"seed {seed} at {breach.at // 60:.0f}:{breach.at % 60:02.0f}, {breach.rule}: {breach.detail}",
                    flush=True,
                )
    print(
        f"{len(seeds) * HOURS:.0f} hours in {time.monotonic() - started:.0f} s:",
        *(f"{count} {what}," for what, count in counts.items()),
    )
    for rule, found in sorted(broken.items()):
        print(
            f"{rule}: broken in {len(found)} of {len(seeds)} seeds. Replay one: make simulate ARGS='--seed {found[0]}'"
        )
    print("No rule was broken." * (not broken))
    return bool(broken)


sys.exit(main())
