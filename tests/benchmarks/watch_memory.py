"""The memory of one run that makes a day's worth of passes, one for each minute, while jobs come and go."""

import argparse
import re
from pathlib import Path

from . import clusters
from .conditions import steady_sandbox

_PASSES_AN_HOUR, _PODS_A_JOB = 60, 3


def main(argv=None):
    argparse.ArgumentParser(description=__doc__).parse_args(argv)
    with steady_sandbox(controllers=()) as box:
        clusters.idle(box)
        command = ["nodefit", "scale", "--cluster-name", box.cluster_name, "--interval", "0.01", "-o", "json"]
        with box.spawn([*command, "--scale-down-unneeded-time", "5s", "--scale-down-delay-after-add", "5s"]) as run:
            try:
                for minute in range(24 * _PASSES_AN_HOUR + 1):
                    box.kube.delete("/api/v1/namespaces/default/pods", labelSelector=f"job=job-{minute - 10}")
                    for number in range(_PODS_A_JOB):
                        box.add_pod(f"job-{minute}-{number}", f"{100 + minute % 900}m", labels={"job": f"job-{minute}"})
                    run.stdout.readline()
                    if minute % (4 * _PASSES_AN_HOUR) == 0:
                        kibibytes = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{run.pid}/status").read_text())[1]
                        print(f"after {minute:4} passes: {int(kibibytes) / 1024:.0f} MiB", flush=True)
            finally:
                run.kill()
