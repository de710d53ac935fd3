"""What the nodes cost, over the least that they could, after half of a running workload's pods have gone."""

import random
from dataclasses import replace
from statistics import mean

from tests.integration.scaling import shrink
from tests.sandbox.kube import pod_path

from . import loads
from .cost import at_once, own_sandbox, seed_arguments
from .floor import floor

_MOST_PASSES = 150


def halve(box, apps, rng):
    """Returns what is left. A ReplicaSet that shrinks deletes the pods of the lowest deletion cost."""
    pods = sorted(box.pods(namespace="default"), key=lambda pod: pod["metadata"]["name"])
    doomed = rng.sample(pods, len(pods) // 2)
    for pod in doomed:
        cheap = {"annotations": {"controller.kubernetes.io/pod-deletion-cost": "-1"}}
        box.kube.patch(pod_path(pod), {"metadata": cheap})
    box.settle()
    gone = [pod["metadata"]["labels"]["app"] for pod in doomed]
    left = [replace(app, replicas=app.replicas - gone.count(app.name)) for app in apps]
    for app in left:
        box.scale_deployment(app.name, app.replicas)
    box.settle()
    return left


def until_steady(box, **options):
    """The evictions, and the passes that changed something."""
    evictions = 0
    for passes in range(_MOST_PASSES):
        result = shrink(box, prices=loads.PRICES, **options)
        box.settle()
        evictions += result["summary"]["pods_evicted"]
        if not (result["changed"] or result["replacement"] or result["warnings"] or box.pending()):
            return evictions, passes
    raise RuntimeError(f"The cluster is still changing after {_MOST_PASSES} passes: {result}")


def main(argv=None):
    arguments = seed_arguments(__doc__, 8).parse_args(argv)
    results = {"without": [], "with": []}
    print("seed  style  pods  consolidation  cost/floor  evictions  passes")
    with own_sandbox() as box:
        rooms = loads.measure_rooms(box)
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.workloads):
            style, apps = loads.workload(seed)
            # Pods that no controller replaces are never evicted.
            apps = [replace(app, is_job=False) for app in apps]
            loads.start(box, apps)
            at_once(box, apps)
            apps = halve(box, apps, random.Random(seed))
            least, pods, evictions, passes = floor(apps, rooms, loads.PRICES), sum(app.replicas for app in apps), 0, 0
            # Consolidation begins only when nothing else is left to do, so the second run goes on from the first.
            for name, rows in results.items():
                evicted, made = until_steady(box, consolidate=name == "with")
                ratio, evictions, passes = loads.cost(box) / least, evictions + evicted, passes + made
                rows.append((ratio, evictions / pods))
                print(f"{seed:4}  {style:5}  {pods:4}  {name:13}  {ratio:10.3f}  {evictions:9}  {passes:6}", flush=True)
            if box.casualties:
                raise RuntimeError(f"Pods died undrained: {box.casualties}")
    for name, rows in results.items():
        ratios, evictions = zip(*rows, strict=True)
        print(
            f"{name} consolidation: {mean(ratios):.3f} x the floor on average and {max(ratios):.3f} at worst, "
            f"{mean(evictions):.2f} evictions for each pod"
        )


if __name__ == "__main__":
    main()
