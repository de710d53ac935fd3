"""The bill for a day on the usual EKS cluster: with add-ons and a mesh, and with bare pods."""

import math
import random

from .consolidation import until_steady
from .cost import own_sandbox, seed_arguments

_SERVICES, _STEPS = 16, 12


def draw_day(seed):
    """For each service: its CPU and memory, and its replicas at each step. The night has a fifth of the noon's load."""
    rng, services = random.Random(seed), []
    for _ in range(_SERVICES):
        cpu, peak, shift = rng.choice((200, 250, 300, 500, 750, 1000)), rng.randint(4, 20), rng.uniform(-1, 1)
        shares = (0.6 - 0.4 * math.cos(2 * math.pi * (step + shift) / _STEPS) for step in range(_STEPS))
        services.append((cpu, cpu * rng.choice((1, 2, 3, 4)), [max(2, round(peak * share)) for share in shares]))
    return services


def live(box, services, *, bare):
    """Returns the node-hours and the evictions. A bare pod requests as much as a meshed pod and its sidecar."""
    box.reset()
    box.add_usual_cluster("m5.xlarge", bare=bare, max=100)
    for number, (cpu, memory, _) in enumerate(services):
        name, is_meshed = f"app-{number}", number % 4 == 0
        if is_meshed and not bare:
            box.add_meshed_deployment(name, 0, f"{cpu}m", f"{memory}Mi")
        else:
            box.add_deployment(name, 0, f"{cpu + 100 * is_meshed}m", f"{memory + 128 * is_meshed}Mi")
    hours = evictions = 0
    for step in range(_STEPS):
        for number, (*_, replicas) in enumerate(services):
            box.scale_deployment(f"app-{number}", replicas[step])
        box.settle()
        evictions += until_steady(box)[0]
        box.rebalance()
        hours += 24 // _STEPS * box.sizes()["general"]
    if box.casualties:
        raise RuntimeError(f"Pods died undrained: {box.casualties}")
    return hours, evictions


def main(argv=None):
    arguments, rows = seed_arguments(__doc__, 4).parse_args(argv), []
    print("      bare pods              add-ons and a mesh\nseed  node-hours  evictions  node-hours  evictions  ratio")
    with own_sandbox() as box:
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.workloads):
            rows.append([*live(box, draw_day(seed), bare=True), *live(box, draw_day(seed), bare=False)])
            _print(seed, rows[-1])
    _print("all", [sum(column) for column in zip(*rows, strict=True)])


def _print(label, row):
    print(f"{label:>4}  {row[0]:10}  {row[1]:9}  {row[2]:10}  {row[3]:9}  {row[2] / row[0]:5.3f}", flush=True)
