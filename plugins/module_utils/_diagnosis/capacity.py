"""Why pods wait and idle nodes stay, in the scaling model's own words, and what became of launches."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from .._scaling.model.snapshot import Snapshot
from .._scaling.planner import Plan
from .._scaling.up.scale_up import Waiting
from .._units import format_duration
from .commands import command, on_group
from .findings import Finding, finding, some

# Many times an autoscaler's loop, or the minute between passes.
_PATIENCE = 300
_MOST_WORKLOADS = 20
# By the codes of the model's verdicts.
_BLOCKERS = (
    "budget",
    "overlapping_budgets",
    "no_controller",
    "custom_controller",
    "system_pod",
    "local_storage",
    "pinned",
)
_WISHES = ("protected", "annotated")
_PASSING = ("timer", "unneeded", "step_limit", "recent_purchase", "starting", "leaving", "budget_in_use", "replacing")


def launches(snapshot: Snapshot, provision_time: float) -> Iterator[Finding]:
    for name, message in snapshot.launch_failures.items():
        fix = (
            "Act on AWS's message. For lack of capacity, add instance types, zones or a fallback group; for a limit, "
            f"raise the quota. {on_group('describe-scaling-activities', name)} shows every attempt."
        )
        yield finding("launch-failed", [message], f"AWS fails to launch instances for {name}.", fix)
    for group in snapshot.groups:
        ages = {each.id: snapshot.now - snapshot.launched.get(each.id, snapshot.now) for each in group.instances}
        if lost := {name: age for name, age in ages.items() if age > provision_time}:
            boot_log = command("aws", "ec2", "get-console-output", "--instance-id", next(iter(lost)))
            yield finding(
                "instances-unregistered",
                (f"{name} was launched {format_duration(age)} ago and has no node." for name, age in lost.items()),
                f"Instances of {group.name} never became nodes: {some(lost)}.",
                f"Read the boot log with {boot_log}. Check the user data, the route to the API server, and that the "
                "cluster admits the instance's role.",
            )


def pending_pods(plan: Plan, ignored: Collection[str]) -> Iterator[Finding]:
    """`ignored` are pods, as NAMESPACE/NAME, that other checks speak for."""
    waiting = sorted(
        (each for each in plan.waiting if str(each.pods[0]) not in ignored), key=lambda each: -len(each.pods)
    )
    limited = {(group.name, plan.fleet.limit(group)) for group in plan.fleet.groups}
    yield from (_unplaceable(each, limited) for each in waiting[:_MOST_WORKLOADS])
    if rest := waiting[_MOST_WORKLOADS:]:
        evidence = (f"{each.pods[0].workload}: {each.reason}." for each in rest)
        yield finding("pod-pending", evidence, f"{len(rest)} more workloads get no node.")
    explained, now = {pod for each in plan.waiting for pod in each.pods}, plan.snapshot.now
    overdue = [
        pod
        for pod in plan.snapshot.pods
        if pod.state == "unschedulable" and pod not in explained and now - pod.created > _PATIENCE
    ]
    if overdue and plan.purchases:
        evidence = (f"{pod} is {format_duration(now - pod.created)} old and has no node." for pod in overdue)
        summary = f"Pods wait although a node of {some(plan.purchases)} would take them: {some(map(str, overdue))}."
        yield finding("pods-waiting", evidence, summary)


def _unplaceable(waiting: Waiting, limited: set[tuple[str, str]]) -> Finding:
    """`limited` pairs groups with why they cannot grow. If that is all that stops one, the pods are not at fault."""
    pods = waiting.pods
    return finding(
        "pod-pending" if limited.isdisjoint(waiting.by_group.items()) else "pods-waiting",
        [f"Pending: {some(map(str, pods))}.", *(f"{group}: {reason}." for group, reason in waiting.by_group.items())],
        f"{pods[0].workload} gets no node: {waiting.reason}.",
        # Without a reason for each group, the pod has asked for no node, as with a scheduling gate.
        "" if waiting.by_group else "Nothing, if that is intended.",
        None if waiting.by_group else "info",
    )


def limits(plan: Plan) -> Iterator[Finding]:
    reasons = {pair for each in plan.waiting for pair in each.by_group.items()}
    for group in plan.snapshot.groups:
        is_wanted = any(name == group.name and "maximum size" in reason for name, reason in reasons)
        if is_wanted or group.min_size < group.max_size <= group.desired:
            larger = on_group("update-auto-scaling-group", group.name, "--max-size", str(2 * group.max_size or 1))
            yield finding(
                "group-at-maximum",
                [f"{group.name} has a size of {group.desired} and a maximum of {group.max_size}."],
                f"{group.name} is too small for the pods that wait."
                if is_wanted
                else f"{group.name} is at its maximum.",
                f"Raise the maximum: {larger}. A maximum in `--nodes` wins over the group's own.",
                None if is_wanted else "info",
            )
    if capped := sorted(f"{name}: {reason}." for name, reason in reasons if "_total" in reason):
        yield finding("cluster-at-limit", capped)


def idle_nodes(plan: Plan, threshold: float) -> list[dict[str, str]]:
    """Each node whose CPU and memory requests are under that share, with why it is still there."""
    shares = plan.usage[:2].max(axis=0)
    verdicts = (
        (node, plan.verdicts[node.name]) for at, node in enumerate(plan.snapshot.nodes) if shares[at] < threshold
    )
    return [
        {"name": node.name, "code": verdict.code, "reason": verdict.reason, "remedy": verdict.remedy}
        for node, verdict in verdicts
        if verdict.code not in _PASSING
    ]


def blocked_nodes(plan: Plan, idle: list[dict[str, str]], ignored: Collection[str]) -> Iterator[Finding]:
    """Of the idle nodes, those that only a pod or an annotation keeps. The autoscaler's own is expected to stay."""
    nodes = plan.snapshot.nodes
    hosts = {pod.node for pod in plan.snapshot.pods if str(pod) in ignored}
    spare = {
        nodes[index].name
        for index, member in plan.fleet.members.items()
        if len(nodes) > max(index, 1) and member.group.group.desired > member.group.min_size
    }
    by_remedy: dict[tuple[str, str], list[dict[str, str]]] = {}
    for node in idle:
        if node["code"] in (*_BLOCKERS, *_WISHES) and node["name"] in spare and node["name"] not in hosts:
            by_remedy.setdefault((node["code"], node["remedy"]), []).append(node)
    for (code, remedy), kept in by_remedy.items():
        yield finding(
            "node-stays" if code in _WISHES else "scale-down-blocked",
            (f"{node['name']}: {node['reason']}." for node in kept),
            f"The idle node {some(node['name'] for node in kept)} stays: {kept[0]['reason']}.",
            remedy,
        )
