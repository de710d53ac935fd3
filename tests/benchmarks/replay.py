"""Records a load on the tests' simulation, and replays it: how long that takes, and how near the cost comes."""

import argparse
import gzip
import json
import math
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.unit.scaling.recording import Recording

_SERVICES, _DAY = 60, 24 * 60


def record(folder, seed, days, nodes):
    """Each service follows the day with noise. It changes size about every ten minutes, so each minute differs."""
    rng, world = random.Random(seed), Recording(folder, seed)
    world.group("general", "m5.2xlarge", nodes=nodes // 2, max=10 * nodes, zones="abc")
    world.group("compute", "c5.2xlarge", max=10 * nodes, zones="abc")
    world.add_agent(100)
    services = {}
    for number in range(_SERVICES):
        cpu = rng.choice((100, 200, 250, 300, 500, 750, 1000))
        services[f"app-{number}"] = (rng.uniform(0.3, 1.7) * nodes * 7000 / _SERVICES / cpu, rng.uniform(-90, 90))
        world.deploy(f"app-{number}", 0, cpu, max_unavailable=2 if number % 4 == 0 else None)
    for minute in range(round(days * _DAY)):
        for name, (mean, shift) in services.items():
            if not minute or rng.random() < 0.1:
                share = 1 - 0.4 * math.cos(2 * math.pi * (minute + shift) / _DAY)
                world.workloads[name].replicas = max(2, round(mean * share * rng.uniform(0.9, 1.1)))
        world.minutes()


def repeated(folder, times, into):
    """Copies a record so that each copy follows the last. It takes far less time than recording."""
    files = [
        list(map(json.loads, gzip.decompress(path.read_bytes()).splitlines())) for path in sorted(folder.glob("*.gz"))
    ]
    seconds = files[-1][-1]["at"] - files[0][1]["at"] + 60
    into.mkdir()
    for number, (header, *passes) in enumerate(files * times):
        shifted = (each | {"at": each["at"] + number // len(files) * seconds} for each in passes)
        text = "".join(f"{json.dumps(line)}\n" for line in (header, *shifted))
        (into / f"history-{number + 1:08}.jsonl.gz").write_bytes(gzip.compress(text.encode()))
    return into


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1000])
    parser.add_argument("--days", type=float, default=7)
    parser.add_argument(
        "--repeat", type=int, metavar="TIMES", help="Also replay that many copies of the days in a row."
    )
    parser.add_argument("--nodes", type=int, default=100, help="About how many there are on average.")
    parser.add_argument("--keep", metavar="DIR", help="Keep the recordings here, and use those that it has.")
    arguments = parser.parse_args(argv)
    print("seed  passes  nodes   MiB  CPU s   recorded $  replayed $  error   waiting pod-minutes  evictions  launches")
    with tempfile.TemporaryDirectory() as scratch:
        for seed in arguments.seeds:
            folder = Path(arguments.keep or scratch, f"{seed}-{arguments.days}-{arguments.nodes}")
            if not folder.exists():
                record(folder, seed, arguments.days, arguments.nodes)
            _replay(seed, folder)
            if arguments.repeat:
                _replay(seed, repeated(folder, arguments.repeat, Path(scratch, f"{seed}-repeated")))


def _replay(seed, folder):
    command = [Path(sys.executable).with_name("nodefit"), "replay", folder, "--output", "json"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    real, replayed = result["recorded"], result["replays"][0]
    size, nodes = sum(path.stat().st_size for path in folder.iterdir()) / 2**20, real["series"]["nodes"]
    counts = "  ".join(
        f"{real[key]:.0f} -> {replayed[key]:.0f}" for key in ("waiting_pod_minutes", "evictions", "launches")
    )
    print(
        f"{seed:4}  {real['passes']:6}  {sum(nodes) / len(nodes):5.0f}  {size:4.1f}  {seconds:5.1f}  "
        f"{real['cost']:11.2f}  {replayed['cost']:10.2f}  {replayed['cost'] / real['cost'] - 1:+5.1%}  {counts}",
        flush=True,
    )
