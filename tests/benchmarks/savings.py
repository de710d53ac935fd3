"""How near `nodefit savings` comes to the cost that real passes then reach, on seeded clusters."""

import math
import random
from dataclasses import replace

from tests.sandbox.kube import pod_path
from tests.sandbox.usual_cluster import ZONE

from . import loads
from .cost import at_once, own_sandbox, seed_arguments
from .day import until_steady

_TOLERANCE = 0.05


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


def halved(box, seed):
    """Nodes of twelve types were added for a workload, and half of its pods have gone."""
    apps = [replace(app, is_job=False) for app in loads.workload(seed)[1]]
    loads.start(box, apps)
    at_once(box, apps)
    rng = random.Random(seed)
    return add_blockers(box, halve(box, apps, rng), rng)


def zonal(box, seed, times=1):
    """Two groups over three zones are too large for their workloads, of which some spread or keep apart."""
    rng, apps = random.Random(seed), []
    box.reset()
    for name in rng.sample([name for name in loads.TYPES if "4x" not in name], 2):
        box.add_group(name, name, max=100 * times, desired=rng.randint(6, 15) * times, zones="abc")
    box.add_daemonset("agent", "100m", "128Mi")
    for number in range(rng.randint(6, 12) * times):
        app = loads.App(
            f"app-{number}",
            rng.randint(2, 10) * math.isqrt(times),
            rng.randrange(100, 1000, 50),
            rng.randrange(128, 2048),
        )
        selector = {"labelSelector": {"matchLabels": {"app": app.name}}}
        spread = selector | {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
        apart = {
            "requiredDuringSchedulingIgnoredDuringExecution": [selector | {"topologyKey": "kubernetes.io/hostname"}]
        }
        rules = rng.choice(({}, {}, {"topologySpreadConstraints": [spread]}, {"affinity": {"podAntiAffinity": apart}}))
        box.add_deployment(app.name, app.replicas, f"{app.cpu}m", f"{app.memory}Mi", **rules)
        apps.append(app)
    box.settle()
    return add_blockers(box, apps, random.Random(seed))


def large(box, seed):
    """As zonal, with about 600 pods."""
    return zonal(box, seed, times=6)


def add_blockers(box, apps, rng):
    """Budgets of both kinds, pods that no controller replaces, and a minimum. Returns the apps."""
    for app in rng.sample(apps, min(2, len(apps))):
        box.add_pdb(app.name, maxUnavailable=rng.choice((0, 1, 1)))
    for number in range(rng.randint(0, 2)):
        box.add_pod(f"bare-{number}", "50m", "64Mi")
    name, size = max(sorted(box.sizes().items()), key=lambda pair: pair[1])
    box.aws("autoscaling").update_auto_scaling_group(AutoScalingGroupName=name, MinSize=rng.randint(0, size))
    box.settle()
    return apps


def main(argv=None):
    parser = seed_arguments(__doc__, 12)
    parser.add_argument("--consolidate", action="store_true")
    parser.add_argument("--zonal", action="store_true", help=zonal.__doc__)
    parser.add_argument("--large", action="store_true", help=large.__doc__)
    arguments, errors = parser.parse_args(argv), []
    command = ["nodefit", "savings", "-o", "json", *["--consolidate"] * arguments.consolidate]
    print("seed  pods      now  estimate     real   error  evictions: estimate  real")
    with own_sandbox() as box:
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.workloads):
            apps = (large if arguments.large else zonal if arguments.zonal else halved)(box, seed)
            estimate = box.run([*command, "--cluster-name", box.cluster_name]).json()
            evictions = until_steady(box, consolidate=arguments.consolidate)[0]
            cost, real = estimate["cost"], loads.cost(box)
            errors.append(cost["after"] / real - 1)
            print(
                f"{seed:4}  {sum(app.replicas for app in apps):4}  {cost['now']:7.3f}  {cost['after']:8.3f}"
                f"  {real:7.3f}  {errors[-1]:+6.1%}  {estimate['evictions']['after']:19}  {evictions:4}",
                flush=True,
            )
    within = sum(abs(error) <= _TOLERANCE for error in errors)
    print(f"{within} of {len(errors)} are within {_TOLERANCE:.0%}. The worst is {max(errors, key=abs):+.1%}.")
