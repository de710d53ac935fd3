"""Time and memory of a dry run, beside a bare read of the pod list."""

import argparse
import sys
from functools import partial

from .clusters import CLUSTERS
from .conditions import steady_sandbox
from .measure import medians, once
from .peer import start_to_plan

# One request, and the answer is thrown away undecoded.
_BARE_READ = """
import ssl, sys, urllib.request
url, token, ca = sys.argv[1:]
request = urllib.request.Request(url + "/api/v1/pods", headers={"Authorization": "Bearer " + token})
with urllib.request.urlopen(request, context=ssl.create_default_context(cafile=ca)) as response:
    while response.read(1 << 20):
        pass
"""


def measure(box, runs, peer):
    command = ["nodefit", "scale", "--dry-run", "--cluster-name", box.cluster_name]
    playbook = ["ansible-playbook", "nodefit.autoscaler.scale", "--check", f"-enodefit_cluster_name={box.cluster_name}"]
    bare = [sys.executable, "-c", _BARE_READ, box.server_url, box.kube.token, box.ca_cert]
    plan = box.run([*command, "--output", "json"]).json()
    print(f"  plan: {plan['msg']}")
    measurers = {
        name: partial(once, box, each)
        for name, each in (("bare read", bare), ("command", command), ("playbook", playbook))
    }
    if peer and plan["summary"]["nodes_bought"]:
        measurers["peer"] = partial(start_to_plan, box, peer)
    results = medians(measurers, runs)
    for name, result in results.items():
        print(f"  {name:10} {result} {result.seconds / results['bare read'].seconds:6.2f} x the bare read", flush=True)
    box.audit_kube()
    box.calls.clear()
    box.run(command)
    print(f"  calls: {len(box.kube_calls)} to Kubernetes, {len(box.aws_calls)} to AWS")


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cluster", action="append", choices=CLUSTERS, help="default: all")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--peer", help="also measure this Cluster Autoscaler binary")
    arguments = parser.parse_args(argv)
    for name in arguments.cluster or CLUSTERS:
        print(f"{name}: {CLUSTERS[name].__doc__}", flush=True)
        # Without them, nothing changes between runs or competes for the cores.
        with steady_sandbox(scheduler=False, controllers=()) as box:
            CLUSTERS[name](box)
            measure(box, arguments.runs, arguments.peer)
