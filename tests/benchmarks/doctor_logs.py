"""Times `nodefit doctor --logs` on 100 MB logs of several kinds: python -m tests.benchmarks.doctor_logs"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.unit.doctor.messages import FAULTS, HEALTHY, forbidden

SIZE = 100_000_000
LIMIT_SECONDS = 10
# Over the memory for a log of one line.
LIMIT_GROWTH_MIB = 30
CAUSE = "F0502 10:11:12.131415 1 main.go:42] Failed to create AWS Manager: MissingRegion\n"


def klog(entries):
    for number, entry in enumerate(entries):
        yield f"{entry[0]}0502 10:11:12.{number % 10**6:06} 1 main.go:42] {entry[2:]}\n"


def every_fault():
    return klog(itertools.cycle(fault[2] for fault in FAULTS))


def logs():
    """Each one's lines and encoding."""
    blockers = (f"I pod with local storage present: cache-{number}" for number in itertools.count())
    return {
        "one line": ([], "utf-8"),
        "healthy": (klog(itertools.cycle(HEALTHY)), "utf-8"),
        "healthy, UTF-16": (klog(itertools.cycle(HEALTHY)), "utf-16"),
        "one denial on every line": (klog(itertools.repeat("E " + forbidden("list", "pods", ""))), "utf-8"),
        "a new pod on every line": (klog(blockers), "utf-8"),
        "a new unknown error on every line": (
            klog(f"E The tide is out at pier {n:x}" for n in itertools.count()),
            "utf-8",
        ),
        "every fault in turn": (every_fault(), "utf-8"),
        "every fault, JSON": ((json.dumps({"msg": line}) + "\n" for line in every_fault()), "utf-8"),
        "every fault, no newlines": ((line.replace("\n", " ") for line in every_fault()), "utf-8"),
        "no whitespace": (itertools.repeat("x" * 1000), "utf-8"),
    }


def write(path, lines, encoding):
    with path.open("w", encoding=encoding) as file:
        remaining = SIZE // (2 if encoding == "utf-16" else 1)
        for line in lines:
            if (remaining := remaining - file.write(line)) <= 0:
                break
        file.write(CAUSE)


def measure(path):
    """Seconds, CPU seconds and peak MiB of a run that finds the cause at the log's end."""
    command = [Path(sys.executable).with_name("nodefit"), "doctor", "--logs", path, "--output", "json"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    if b"region-missing" not in output:
        raise SystemExit(f"The cause was not found: {output[:200]}")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak


def main(argv=None):
    argparse.ArgumentParser(description=__doc__).parse_args(argv)
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, (lines, encoding) in logs().items():
            write(Path(folder, "log"), lines, encoding)
            figures[name] = seconds, cpu, peak = measure(Path(folder, "log"))
            print(f"{name:36}{seconds:6.1f} s{cpu:6.1f} s of CPU{peak:6.0f} MiB", flush=True)
    most_memory = figures["one line"][2] + LIMIT_GROWTH_MIB
    if any(seconds > LIMIT_SECONDS or peak > most_memory for seconds, _, peak in figures.values()):
        raise SystemExit(f"A log took more than {LIMIT_SECONDS} s or {most_memory:.0f} MiB.")


if __name__ == "__main__":
    main()
