"""What the scripted tests share."""

from tests.simulation.objects import REMOVING

SET, LAUNCH = "autoscaling:SetDesiredCapacity", "autoscaling:LaunchInstances"
TERMINATE, EVICT = "autoscaling:TerminateInstanceInAutoScalingGroup", "POST pods/eviction"
READ_GROUPS, SAVE, TAINT = "autoscaling:DescribeAutoScalingGroups", "PUT configmaps", "PATCH nodes"
AT_ONCE = {"scale_down_unneeded_time": "0s", "scale_down_delay_after_add": "0s"}
ALL_AT_ONCE = AT_ONCE | {"scale_down_step_percentage": 1}
FAILS_AFTERWARDS = {"status": 500, "takes_effect_anyway": True}


def fate(**changes):
    return lambda call: vars(call).update(changes)


def recorded(world, *names):
    """A list that gains each such call as it is sent."""
    calls = []
    world.network.hooks.append(lambda call: call.name in names and calls.append(call))
    return calls


def told(world, text):
    """When the story says so."""
    return [at for at, line in world.loop.trace if text in line]


def busy_group(world, nodes=2, **settings):
    """Each pod of the returned workload fills a node."""
    web = world.cluster.deploy("web", world.aws.add_group("workers", nodes, **settings), cpu=1500)
    return world.aws.groups["workers"], web


def grow(world, workload, replicas):
    world.cluster.scale(workload, replicas)
    world.wait(1)


def one_to_drain(world, pods=2, spare=1, **workload):
    """Returns a node, and the workload that it holds. The `spare` nodes are empty, and have to stay."""
    [node] = world.aws.add_group("workers", 1)
    world.aws.add_group("base", spare, min=spare)
    world.options |= AT_ONCE
    return node, world.cluster.deploy("web", [node] * pods, **{"cpu": 300} | workload)


def empty_node(world, **settings):
    """One that is due for removal. An earlier pass has stored a state."""
    world.aws.add_group("base", 1, min=1)
    [node] = world.aws.add_group("workers", 1, **settings)
    world.make_pass()
    world.options |= AT_ONCE
    return node


def after_taint(world, action, seconds=0.5):
    """After the plan, and before the drain looks again."""
    world.network.before(TAINT, lambda call: world.loop.after(seconds, action))


def decision(result, node):
    return next((each["action"], each["code"]) for each in result["nodes"] if each["name"] == node.name)


def is_open(node):
    return node.instance.state == "InService" and REMOVING not in node.taints
