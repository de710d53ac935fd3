"""Random pod specs. Values come from small sets, so that rules often meet and amounts often tie."""

import random

from tests.sandbox.workloads import IMAGE

HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
NODES = [f"node-{number}" for number in range(8)]
ZONES = ["us-east-1a", "us-east-1b", "us-east-1c"]
NAMESPACES = {"default": {}, "shop": {"team": "red"}, "lab": {"team": "blue"}}
NODE_LABELS = {
    ZONE: ZONES,
    "rack": ["r1", "r2", "r3", "r4", ""],
    "disk": ["ssd", "hdd"],
    "generation": ["3", "5", "05", "7", "1_0", "new", "99999999999999999999"],
}
POD_LABELS = {"app": ["web", "web", "db", "cache"], "version": ["v1", "v2"], "track": ["stable", "canary"]}
TAINTS = {"key": ["dedicated", "spot"], "value": ["", "a", "b"], "effect": ["NoSchedule", "NoExecute"]}
AMOUNTS = {
    "cpu": ["0", "250m", "0.25", "500m", "5e-1", "501m", "0.4999", "1", "1500m", "100u"],
    "memory": ["0", "256Mi", "512Mi", "0.5Gi", "1Gi", "1073741825", "1G", "1e9", "2Gi", "1500m"],
    "ephemeral-storage": ["0", "5Gi", "10Gi", "11G", "1.1Gi"],
    "hugepages-2Mi": ["64Mi", "128Mi"],
    "nvidia.com/gpu": ["0", "1", "2"],
}


class Dice(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def some(self, options, most=2):
        return self.sample(list(options), self.randint(1, min(most, len(options))))

    def several(self, make, most=2):
        return [make(self) for _ in range(self.randint(1, most))]

    def pick(self, choices, probability=1):
        """A value for each key that has this much luck."""
        return {key: self.choice(values) for key, values in choices.items() if self.chance(probability)}

    def maybe(self, probability, **fields):
        return {name: value for name, value in fields.items() if self.chance(probability)}


def resources(dice):
    amounts = dice.pick({name: AMOUNTS[name] for name in ("cpu", "memory")}, 0.6)
    if amounts:
        amounts |= dice.pick({name: values for name, values in AMOUNTS.items() if name not in ("cpu", "memory")}, 0.15)
    if dice.chance(0.2):
        return {"limits": amounts}
    limits = {name: amount for name, amount in amounts.items() if name.startswith(("hugepages", "nvidia"))}
    return {"requests": amounts, "limits": limits | dice.maybe(0.1, cpu="8")}


def containers(dice, with_ports):
    """The fields of a spec that hold containers."""
    free_ports = dice.sample([80, 443, 53], 3)
    host_network = dice.chance(with_ports / 3)

    def container(name, **fields):
        if free_ports and dice.chance(0.7 if host_network else with_ports):
            number = free_ports.pop()
            port = dice.pick({"protocol": ["TCP", "UDP"], "hostIP": ["0.0.0.0", "10.0.0.1", "10.0.0.2"]}, 0.5)
            fields["ports"] = [port | {"containerPort": number} | dice.maybe(0.8, hostPort=number)]
        return {"name": name, "image": IMAGE, "resources": resources(dice), **fields}

    return {
        "hostNetwork": host_network,
        "containers": [container(f"app-{number}") for number in range(dice.choice([1, 1, 1, 2]))],
        "initContainers": [
            container(f"init-{number}", **dice.maybe(0.5, restartPolicy="Always"))
            for number in range(dice.choice([0, 0, 0, 0, 1, 2, 3]))
        ],
    }


def pod_level_resources(dice):
    """Small containers, since the pod's amounts may not be below their sum."""
    amounts = dice.pick({"cpu": ["500m", "1", "2"], "memory": ["1Gi", "3Gi"]}, 0.7)
    small = {"requests": dice.maybe(0.6, cpu="250m", memory="256Mi", **{"ephemeral-storage": "5Gi"})}
    return {
        "resources": {dice.choice(["requests", "requests", "limits"]): amounts},
        "containers": [{"name": "app-0", "image": IMAGE, "resources": small}],
        "initContainers": [],
    }


def expression(dice, labels, operators=("In", "In", "NotIn", "Exists", "DoesNotExist")):
    key, operator = dice.choice(list(labels)), dice.choice(operators)
    return {"key": key, "operator": operator, "values": dice.some(labels[key]) if operator.endswith("In") else []}


def node_expression(dice):
    if dice.chance(0.25):
        return {"key": "generation", "operator": dice.choice(["Gt", "Lt"]), "values": [dice.choice("3567x")]}
    return expression(dice, NODE_LABELS | {HOSTNAME: NODES})


def node_term(dice):
    name = {"key": "metadata.name", "operator": dice.choice(["In", "NotIn"]), "values": [dice.choice(NODES)]}
    return dice.maybe(0.85, matchExpressions=dice.several(node_expression)) | dice.maybe(0.2, matchFields=[name])


def node_affinity(dice):
    return {REQUIRED: {"nodeSelectorTerms": dice.several(node_term, 3)}}


def toleration(dice):
    effect = dice.pick({"effect": [*TAINTS["effect"], "PreferNoSchedule"]}, 0.5)
    if dice.chance(0.5):
        keys = [*TAINTS["key"], "", "node.kubernetes.io/unschedulable"]
        return {"key": dice.choice(keys), "operator": "Exists"} | effect
    return dice.pick({name: TAINTS[name] for name in ("key", "value")}) | dice.maybe(0.5, operator="Equal") | effect


def pod_selector(dice):
    """Fields that select pods: null and empty selectors too, and keys that take the pod's own values."""
    if dice.chance(0.05):
        return {}
    by_app = {"matchLabels": dice.pick({"app": POD_LABELS["app"]})}
    by_expression = {"matchExpressions": [expression(dice, {name: POD_LABELS[name] for name in ("app", "track")})]}
    selector = dice.choices([by_app, by_expression, by_app | by_expression, {}], [6, 3, 1, 1.5])[0]
    return {"labelSelector": selector} | dice.maybe(0.25, matchLabelKeys=["version"])


def pod_term(dice):
    term = pod_selector(dice) | {"topologyKey": dice.choice([HOSTNAME, HOSTNAME, ZONE, "rack"])}
    if "matchLabelKeys" in term and dice.chance(0.4):
        term["mismatchLabelKeys"] = term.pop("matchLabelKeys")
    teams = {"matchExpressions": [expression(dice, {"team": ["red", "blue"]})]}
    scope = dice.maybe(0.4, namespaceSelector=dice.choice([{}, teams, teams, teams]))
    return term | scope | dice.maybe(0.2, namespaces=dice.some(NAMESPACES))


def pod_rules(dice, most=2):
    terms = dice.several(pod_term, most)
    if dice.chance(0.1):
        return {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": terms[0]}]}
    return {REQUIRED: terms}


def spread(dice, key):
    constraint = pod_selector(dice) | {"topologyKey": key, "maxSkew": dice.choice([1, 1, 1, 2])}
    if dice.chance(0.5):  # most pods, so that no domain is empty by chance
        constraint["labelSelector"] = {"matchExpressions": [{"key": "app", "operator": "Exists"}]}
    if dice.chance(0.1):
        return constraint | {"whenUnsatisfiable": "ScheduleAnyway"}
    policies = dice.pick(
        {"nodeAffinityPolicy": ["Honor", "Ignore"], "nodeTaintsPolicy": ["Honor", "Honor", "Ignore"]}, 0.7
    )
    return (
        constraint | policies | {"whenUnsatisfiable": "DoNotSchedule"} | dice.maybe(0.4, minDomains=dice.randint(2, 6))
    )


def resident(dice):
    """Few have anti-affinity, as one such pod can close a whole zone."""
    spec = containers(dice, with_ports=0.35) | dice.maybe(0.1, runtimeClassName="heavy")
    if dice.chance(0.3):
        spec["containers"], spec["initContainers"] = [{"name": "app-0", "image": IMAGE}], []
    affinity = dice.maybe(0.12, podAntiAffinity=pod_rules(dice, 1)) | dice.maybe(0.1, podAffinity=pod_rules(dice))
    return spec | {"affinity": affinity} | (pod_level_resources(dice) if dice.chance(0.08) else {})


def topics(dice):
    """What a probe asks for. Mostly one thing, since a rule shows only on nodes that no other rule rejects."""
    every = ["requests", "ports", "nodes", "affinity", "anti-affinity", "spread", "volumes"]
    odds = dice.choice([0.04, 0.04, 0.04, 0.35])
    return {dice.choice([*every, "requests", "spread", "spread", "volumes"])} | {t for t in every if dice.chance(odds)}


def probe(dice, wanted):
    spec = containers(dice, with_ports=0.8 if "ports" in wanted else 0)
    if "requests" in wanted:
        spec |= dice.maybe(0.2, runtimeClassName="heavy") | (pod_level_resources(dice) if dice.chance(0.2) else {})
    else:
        for container in (*spec["containers"], *spec["initContainers"]):
            container["resources"] = {"requests": dice.maybe(0.3, cpu="0", memory="0")}
    rules = {"affinity": "podAffinity", "anti-affinity": "podAntiAffinity"}
    spec["affinity"] = {field: pod_rules(dice) for topic, field in rules.items() if topic in wanted}
    if "nodes" in wanted:
        spec["affinity"] |= dice.maybe(0.85, nodeAffinity=node_affinity(dice))
        spec |= dice.maybe(0.3, nodeSelector=dice.pick(NODE_LABELS, 0.3))
    if "spread" in wanted:
        keys = dice.some([ZONE, HOSTNAME, "rack"], dice.choice([1, 1, 3]))
        spec["topologySpreadConstraints"] = [spread(dice, key) for key in keys]
        most_nodes = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": dice.sample(NODES, 5)}]}
        spec["affinity"] = (
            dice.maybe(0.5, nodeAffinity={REQUIRED: {"nodeSelectorTerms": [most_nodes]}}) | spec["affinity"]
        )
    tolerations = dice.maybe(0.6, tolerations=dice.several(toleration, 3))
    return spec | tolerations | dice.maybe(0.02, schedulingGates=[{"name": "example.test/quota"}])
