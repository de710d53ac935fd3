"""Whole-process time and peak memory, as medians."""

import sys
from dataclasses import astuple, dataclass
from statistics import median

# A child's peak memory starts from its parent's, so the program is started from a process that has next to none.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ)
_, status, usage = os.wait4(child, 0)
print(f"\\n{time.perf_counter() - started} {usage.ru_maxrss / 1024} {usage.ru_utime + usage.ru_stime}")
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Measure:
    seconds: float
    mebibytes: float
    cpu_seconds: float

    def __str__(self):
        return f"{self.seconds:6.2f} s {self.mebibytes:5.0f} MiB {self.cpu_seconds:6.2f} s of CPU"


def once(box, command, env=None):
    done = box.run([sys.executable, "-S", "-c", _LAUNCHER, *command], env)
    if done.returncode:
        raise RuntimeError(done.output)
    return Measure(*map(float, done.stdout.splitlines()[-1].split()))


def medians(measurers, runs):
    """Takes turns, so that all meet the same noise, after one round that warms the caches."""
    rounds = [{name: measure() for name, measure in measurers.items()} for _ in range(runs + 1)][1:]
    return {
        name: Measure(*map(median, zip(*(astuple(each[name]) for each in rounds), strict=True))) for name in measurers
    }
