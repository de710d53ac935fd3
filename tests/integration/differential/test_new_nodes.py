"""A pass must buy a node exactly when the real scheduler would put the pod on it, beside its DaemonSets' pods."""

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._units import parse_quantity
from tests.integration.differential import oracle
from tests.integration.differential.settings import FIRST_SEED, NEW_NODES
from tests.integration.differential.specs import REQUIRED, Dice, expression
from tests.integration.scaling import make_pass
from tests.sandbox.workloads import IMAGE

LABELS = {"pool": ["blue", "green"], "disk": ["ssd", "hdd"]}
TAINT = {"key": "dedicated", "value": "batch", "effect": "NoSchedule"}
SMALL = {"cpu": ["50m", "0.1", "125m"], "memory": ["64Mi", "100M", "0.1Gi"]}
PORTS = range(9100, 9107)


def add_defaults(box, dice):
    box.add_namespace("agents")
    limits = [{"type": "Container", dice.choice(["default", "defaultRequest"]): {"cpu": "30m", "memory": "40Mi"}}]
    for name, spec in {"defaults": {"limits": limits}, "empty": {}}.items():
        box.kube.create("/api/v1/namespaces/agents/limitranges", {"metadata": {"name": name}, "spec": spec})
    runtime_class = {"metadata": {"name": "heavy"}, "handler": "heavy", "overhead": {"podFixed": dice.pick(SMALL)}}
    box.kube.create("/apis/node.k8s.io/v1/runtimeclasses", runtime_class | {"scheduling": {"tolerations": [TAINT]}})


def add_daemon_set(box, dice, port):
    def container(name):
        return {"name": name, "image": IMAGE, "resources": {dice.choice(["requests", "limits"]): amounts()}}

    def amounts():
        # A request above a LimitRange's default limit would be refused.
        return {} if namespace == "agents" and dice.chance(0.5) else dice.pick(SMALL, 0.8)

    namespace, host_network = dice.choice(["kube-system", "agents"]), dice.chance(0.3)
    ports = [{"containerPort": port} | ({} if host_network else {"hostPort": port})]
    term = {"matchExpressions": [expression(dice, LABELS)]}
    init = [container("init") | dice.maybe(0.5, restartPolicy="Always")]
    spec = {
        "containers": [container("main") | {"ports": ports}],
        "hostNetwork": host_network,
        "tolerations": dice.choice([[{"operator": "Exists"}], [TAINT], [TAINT], []]),
        **dice.maybe(0.35, runtimeClassName="heavy", initContainers=init),
        **dice.maybe(0.2, nodeSelector=dice.pick(LABELS, 0.6)),
        **dice.maybe(0.2, affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}),
    }
    if dice.chance(0.2):
        spec["resources"] = {dice.choice(["requests", "limits"]): {"cpu": "300m", "memory": "300Mi"}}
    for each in (*spec["containers"], *init) if namespace == "agents" else ():
        each["resources"].setdefault("limits", each["resources"].get("requests"))
    box.add_daemonset(f"agent-{port}", namespace=namespace, **spec)


def room(box, node, resource):
    """What the admitted pods leave, worked out apart from the model. It only aims the probes."""

    def request(holder):
        return parse_quantity(resource, holder.get("resources", {}).get("requests", {}).get(resource, "0"))

    def total(spec):
        [main], init = spec["containers"], spec.get("initContainers", [{}])[0]
        containers = request(main) + request(init) if "restartPolicy" in init else max(request(main), request(init))
        return (request(spec) or containers) + parse_quantity(resource, spec.get("overhead", {}).get(resource, "0"))

    used = sum(total(pod["spec"]) for pod in box.pods(node=node["metadata"]["name"]))
    return parse_quantity(resource, node["status"]["allocatable"][resource]) - used


def add_probes(box, node):
    """Each is at the edge of fitting, on one side or the other."""
    cpu, memory = room(box, node, "cpu"), room(box, node, "memory")
    common = {"schedulerName": oracle.SCHEDULER, "tolerations": [TAINT]}
    # `room` rounds each container up to whole bytes, so it can fall short by a few.
    for name, (more_cpu, more_memory) in {"full": (0, 0), "cpu": (1, 0), "memory": (0, 8)}.items():
        box.add_pod(name, f"{cpu + more_cpu}m", memory + more_memory, **common)
    for port in PORTS:
        box.add_pod(f"port-{port}", container={"ports": [{"containerPort": port, "hostPort": port}]}, **common)


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + NEW_NODES))
def test_nodes_are_bought_for_just_the_pods_that_the_scheduler_then_accepts(box, seed):
    dice = Dice(seed)
    box.add_group("pool", desired=1, max=20, labels=dice.pick(LABELS), taints=[TAINT] * dice.chance(0.6))
    add_defaults(box, dice)
    for port in PORTS:
        add_daemon_set(box, dice, port)
    box.settle()
    make_pass(box, prices={"pool": 1})  # learns what the group's nodes are like
    add_probes(box, *box.nodes())
    box.resize("pool", 0)
    assert not any(oracle.verdicts(box).values())

    result = make_pass(box, prices={"pool": 1})
    box.settle()

    accepted = oracle.verdicts(box)
    assert accepted["full"]
    refused = {f"default/Pod/{name}" for name, nodes in accepted.items() if not nodes}
    assert {"default/Pod/cpu", "default/Pod/memory"} <= refused
    assert {each["workload"] for each in result["pending"]} == refused
