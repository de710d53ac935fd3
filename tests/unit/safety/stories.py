"""What the tests share that follow a cluster for many minutes."""

MINUTE, HOUR = 60, 3600
PROTECT = "autoscaling:SetInstanceProtection"


def until(world, condition, seconds):
    """Waits for the condition, for at most that long. Returns whether it came true."""
    end = world.loop.now + seconds
    while not condition() and world.loop.now < end:
        world.wait(1)
    return bool(condition())


def is_served(*workloads):
    return lambda: all(len(each.ready) == each.replicas for each in workloads)


def live(world):
    return [each for group in world.aws.groups.values() for each in group.live]


def launched(world):
    """Every instance that the scene did not begin with."""
    return [each for each in world.aws.instances.values() if each.launched >= 0]


def most_at_once(instances, since=0):
    moments = [since, *(each.launched for each in instances if each.launched > since)]
    return max(sum(each.launched <= at < (each.ended or 1e9) for each in instances) for at in moments)


def largest_size(group):
    return max(desired for _, (desired, *_), *_ in group.history)


def plans(world):
    """The results of the passes that got as far as a plan."""
    return [result for result in world.results if result.get("summary")]


def complaints(world):
    """All that passes have said of what goes wrong."""
    lines = set()
    for result in plans(world):
        lines.update(result["warnings"], [result["msg"]] * bool(result.get("failed")))
        lines.update(each["reason"] for each in (*result.get("retries", ()), *result["pending"]))
        lines.update(reason for each in result["pending"] for reason in each["reasons"].values())
    return "\n".join(sorted(lines))


def admitted_waste(world):
    """The instances that some result has called wasted."""
    return {name for result in plans(world) for each in result["retries"] for name in each["wasted"]}


def interrupt(world, node, taint, seconds=120):
    """Returns a list, which gains the pods that are still on the node when AWS ends it."""
    lost = []

    def end():
        lost.extend(pod for pod in node.pods if pod.deleted is None)
        world.aws.terminate(node.instance, "a spot interruption")

    world.cluster.taint(node, taint)
    world.loop.after(seconds, end)
    return lost
