"""Time of an unchanged deploy with 12 groups, in turns with another way to deploy."""

import argparse
import json
from functools import partial

from .conditions import steady_sandbox
from .measure import medians, once

GROUPS = [f"workers-{number}" for number in range(12)]


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="a program that deploys another way; it gets -e with asg_names")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args(argv)
    # Two, since a deploy refuses to run beside the peer's install.
    with steady_sandbox() as ours, steady_sandbox() as theirs:
        for box in (ours, theirs):
            box.add_system_group(managed=True)
            for name in GROUPS:
                box.add_group(name, managed=box is ours)  # amazon.aws fails on the group of an EKS node group
        deploy = ["ansible-playbook", "nodefit.autoscaler.deploy", f"-enodefit_cluster_name={ours.cluster_name}"]
        peer = [arguments.peer, "-e", json.dumps({"asg_names": GROUPS})]
        results = medians({"nodefit": partial(once, ours, deploy), "peer": partial(once, theirs, peer)}, arguments.runs)
    for name, result in results.items():
        print(f"{name:8} {result}")
    print(f"ratio    {results['nodefit'].seconds / results['peer'].seconds:6.2f}")
