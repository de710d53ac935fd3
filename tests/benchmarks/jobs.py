"""Time and memory of deploy, tags, doctor and rendering, when nothing has to change."""

import argparse
import json
from functools import partial

from .clusters import large
from .conditions import steady_sandbox
from .measure import medians, once

_RENDERING = "kubernetes_version='1.31', cluster_name='prod', region='eu-west-1'"


def commands(box):
    def playbook(name):
        return ["ansible-playbook", name, f"-enodefit_cluster_name={box.cluster_name}"]

    def task(name, **fields):
        path = box.folder / f"{name}.json"
        path.write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [fields]}]))
        return playbook(path)

    lookup = {"manifests": f"{{{{ query('nodefit.autoscaler.render', 'manifests', {_RENDERING}) }}}}"}
    render = ["manifests", "--kubernetes-version=1.31", "--cluster-name=prod", "--region=eu-west-1"]
    return {
        "empty playbook": task("empty", set_fact={"nothing": 0}),
        "deploy playbook": playbook("nodefit.autoscaler.deploy"),
        "asg_tags task": task("tags", **{"nodefit.autoscaler.asg_tags": {"cluster_name": box.cluster_name}}),
        "doctor playbook": playbook("nodefit.autoscaler.doctor"),
        "doctor command": ["nodefit", "doctor", "--cluster-name", box.cluster_name],
        "render lookup": task("lookup", set_fact=lookup),
        "render command": ["nodefit", "render", *render],
    }


def report(box, timed, runs):
    for name, result in medians({name: partial(once, box, each) for name, each in timed.items()}, runs).items():
        print(f"  {name:16} {result}", flush=True)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args(argv)
    for groups, nodes in ((12, 0), (100, 0), (0, 1000)):
        print(f"{nodes:,} nodes and {nodes * 31:,} pods" if nodes else f"{groups} groups", flush=True)
        with steady_sandbox() as box:
            box.add_system_group(managed=True)
            for number in range(groups):
                box.add_group(f"workers-{number}", managed=True)
            if nodes:
                box.add_group("roomy", "r5.4xlarge", min=1, desired=1, managed=True)
            timed = commands(box)
            once(box, timed["deploy playbook"])
            if nodes:
                large(box, nodes)
            report(box, timed, arguments.runs)
