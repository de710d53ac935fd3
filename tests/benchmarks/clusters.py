"""The clusters that a pass is timed on. Each function fills an empty sandbox."""

import random

from tests.benchmarks.loads import PRICES


def large(box, nodes=1000, rules=lambda name, number: {}):
    """Full nodes of 30 pods, in 650 workloads for each 1,000 nodes, and as many pending pods as nodes."""
    add_groups(box)
    with box.bulk() as load:
        fill(load, add_nodes(box, nodes), 30, "520m", rules)
        add_backlog(load, nodes, 20, rules)


def idle(box, nodes=10):
    """10 nodes with nothing to do."""
    add_groups(box)
    with box.bulk() as load:
        fill(load, add_nodes(box, nodes), 30, "520m")


def constrained(box):
    """As large, with anti-affinity or topology spread on every pod."""

    def rules(name, number):
        selector = {"labelSelector": {"matchLabels": {"app": name}}}
        if number % 2:
            term = selector | {"topologyKey": "kubernetes.io/hostname"}
            return {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}
        spread = {"topologyKey": "topology.kubernetes.io/zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
        return {"topologySpreadConstraints": [selector | spread]}

    large(box, rules=rules)


def backlog(box):
    """30 full nodes, and 8,000 pending pods of 500 shapes."""
    add_groups(box)
    with box.bulk() as load:
        fill(load, add_nodes(box, 30), 30, "520m")
        add_backlog(load, 8000, 500)


def shrink(box):
    """1,000 half-empty nodes of 15 pods."""
    add_groups(box)
    with box.bulk() as load:
        fill(load, add_nodes(box, 1000), 15, "520m")


def groups(box):
    """300 groups, 100 full nodes and 300 pending pods."""
    add_groups(box, copies=25)
    with box.bulk() as load:
        fill(load, add_nodes(box, 100), 30, "520m")
        add_backlog(load, 300, 20)


def huge(box):
    """As large, with 5,000 nodes and 150,000 pods."""
    large(box, 5000)


CLUSTERS = {each.__name__: each for each in (idle, large, constrained, backlog, shrink, groups, huge)}


def add_groups(box, copies=1):
    for copy in range(copies):
        for instance_type in PRICES:
            box.add_group(f"{instance_type.replace('.', '-')}-{copy}", instance_type, max=2000, zones="abc")


def add_nodes(box, count, least=0):
    box.add_group("running", "m5.4xlarge", min=least, max=count, desired=count, zones="abc")
    return [instance.hostname for instance in box.instances("running")]


def fill(load, nodes, each, cpu, rules=lambda name, number: {}):
    """Each workload takes the next run of nodes, so that no node has two of its pods unless there are few nodes."""
    places, workloads = nodes * each, max(1, len(nodes) * 65 // 100)
    for number in range(workloads):
        name, share = (
            f"app-{number}",
            places[len(places) * number // workloads : len(places) * (number + 1) // workloads],
        )
        load.add(name, share, cpu, "1Gi", namespace=f"team-{number % 20}", **rules(name, number))


def add_backlog(load, pods, shapes, rules=lambda name, number: {}):
    chance = random.Random(pods)
    for number in range(shapes):
        name, size = f"new-{number}", (f"{chance.randrange(400, 3000, 10)}m", f"{chance.randrange(256, 6144, 16)}Mi")
        load.add(name, (), *size, pending=pods // shapes, **rules(name, number))
