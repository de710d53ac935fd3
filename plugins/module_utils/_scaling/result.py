"""A plan as the plain data that the module and the command return."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from .down.failed_launches import Termination
from .down.verdicts import Drain
from .fleet.managed import ManagedGroup
from .model.labels import ZONE
from .model.pods import Pod
from .planner import Plan

_PODS_SHOWN = 10
_EXPECTED = {
    "unschedulable": "there is room for it, or room has been bought",
    "untried": "the scheduler has not tried it yet",
    "nominated": "it waits for other pods to make way",
    "gated": "it has scheduling gates",
}


def result(plan: Plan) -> dict[str, Any]:
    """Carrying a plan out corrects it, so this serves both for what would be done and for what was."""
    removed = [drain for drain in plan.drains if plan.verdicts[drain.node].action == "remove"]
    terminated: list[Drain | Termination] = [*removed, *plan.terminations]
    ended = [each for each in terminated if not each.is_replaced]
    groups = [_group(plan, group, ended) for group in plan.fleet.groups]
    actions = Counter(verdict.action for verdict in plan.verdicts.values())
    bought = sum(group.price * plan.purchases[group.name] for group in plan.fleet.groups)
    change = bought - sum(drain.member.price for drain in ended)
    summary = {
        "nodes": len(plan.snapshot.nodes),
        "nodes_bought": sum(plan.purchases.values()),
        "nodes_removed": actions["remove"],
        "nodes_draining": actions["drain"],
        "nodes_reopened": actions["reopen"],
        "failed_launches_ended": len(plan.terminations),
        "pods_evicted": sum(len(drain.evictions) for drain in plan.drains),
        "pods_pending": sum(pod.state != "bound" for pod in plan.snapshot.pods),
        "pods_unplaceable": sum(pod.state != "spare" for waiting in plan.waiting for pod in waiting.pods),
    }
    changes = list(_changes(plan, groups))
    sizes = {key: {group["name"]: group[key] for group in groups} for key in ("before", "after")}
    return {
        "changed": bool(changes),
        "msg": message(summary, plan.paused),
        "paused": plan.paused,
        "windows": plan.windows,
        "summary": summary,
        "changes": changes,
        "cost": {"before": round(plan.cost, 4), "after": round(plan.cost + change, 4), "change": round(change, 4)},
        "groups": groups,
        "pending": [_pods(waiting.pods, waiting.reason) | {"reasons": waiting.by_group} for waiting in plan.waiting],
        "expected": _expected(plan),
        "nodes": list(_nodes(plan)),
        "failed_launches": [
            {"instance_id": each.instance.id, "group": each.member.group.name, "replaced": each.is_replaced}
            for each in plan.terminations
        ],
        "replacement": _replacement(plan),
        "diff": sizes,
        "warnings": plan.warnings,
    }


def idle_result(why: str, **details: Any) -> dict[str, Any]:
    """For a pass that never got as far as a plan."""
    keys = ("windows", "changes", "groups", "pending", "expected", "nodes", "failed_launches", "warnings")
    lists: dict[str, list[Any]] = {key: [] for key in keys}
    return {
        "changed": False,
        "msg": why,
        "paused": "",
        "summary": {},
        "cost": {},
        "replacement": {},
        **lists,
        **details,
    }


def _pods(pods: list[Pod], reason: str) -> dict[str, Any]:
    shown = [str(pod) for pod in pods[:_PODS_SHOWN]]
    return {"workload": pods[0].workload, "count": len(pods), "pods": shown, "reason": reason}


def _expected(plan: Plan) -> list[dict[str, Any]]:
    """Every pod that has no node and is not among the pending."""
    fleet, reported = plan.fleet, {pod for waiting in plan.waiting for pod in waiting.pods}
    groups = {pod: fleet.members[at].group.name for at in fleet.arriving for pod in fleet.cluster.pods[at]}
    alike: dict[tuple[str, str], list[Pod]] = defaultdict(list)
    for pod in plan.snapshot.pods:
        if pod.state != "bound" and pod not in reported and not (pod.deleted or pod.shape.daemon):
            reason = f"a node of {groups[pod]} is on its way" if pod in groups else _EXPECTED[pod.state]
            alike[pod.workload, reason].append(pod)
    return [_pods(sorted(alike[key], key=str), key[1]) for key in sorted(alike)]


def _group(plan: Plan, managed: ManagedGroup, removed: list[Drain | Termination]) -> dict[str, Any]:
    group = managed.group
    given_back = sum(drain.instance.weight for drain in removed if drain.member.group is managed)
    return {
        "name": group.name,
        "before": group.desired,
        "after": group.desired + plan.purchases[group.name] * managed.weight - given_back,
        "min": managed.min_size,
        "max": managed.max_size,
        "zones": list(group.zones),
        "instance_types": [machine.type for machine in group.launch.machines] if group.launch else [],
        "price": round(managed.price, 4),
        "price_source": managed.price_source,
        "problem": managed.problem,
    }


def _nodes(plan: Plan) -> Iterator[dict[str, Any]]:
    evictions = {drain.node: drain.evictions for drain in plan.drains}
    usage = plan.usage.round(3).T.tolist()
    for index, node in enumerate(plan.snapshot.nodes):
        member, verdict = plan.fleet.members.get(index), plan.verdicts[node.name]
        yield {
            "name": node.name,
            "group": member.group.name if member else "",
            "zone": member.zone if member else node.labels.get(ZONE, ""),
            "instance_id": node.instance_id,
            "usage": dict(zip(("cpu", "memory", "pods"), usage[index], strict=True)),
            "action": verdict.action,
            "code": verdict.code,
            "reason": verdict.reason,
            "remedy": verdict.remedy,
            "evictions": [
                {"pod": str(pod), "destination": to, "only_replica": plan.blockers.is_only_replica(pod)}
                for pod, to in evictions.get(node.name, {}).items()
            ],
        }


def _replacement(plan: Plan) -> dict[str, Any]:
    swap = plan.state.replacement
    return {"stage": swap.stage, "nodes": swap.old, "by": swap.new, "saving": round(swap.saving, 4)} if swap else {}


def _changes(plan: Plan, groups: list[dict[str, Any]]) -> Iterator[str]:
    for group in groups:
        if count := plan.purchases[group["name"]]:
            yield f"buy {counted(count, 'node')} in {group['name']}: size {group['before']} to {group['after']}"
    for each in plan.terminations:
        verb = "replace" if each.is_replaced else "terminate"
        yield f"{verb} {each.instance.id} in {each.member.group.name}: it never joined the cluster"
    for name, verdict in sorted(plan.verdicts.items()):
        if verdict.action != "keep":
            yield f"{verdict.action} {name}: {verdict.reason}"


def message(summary: dict[str, int], paused: str, *, dry_run: bool = False) -> str:
    parts = [
        (planned if dry_run else done).format(counted(summary[key], noun))
        for key, noun, planned, done in (
            ("nodes_bought", "node", "add {}", "{} added"),
            ("nodes_removed", "node", "remove {}", "{} removed"),
            ("failed_launches_ended", "failed instance", "terminate {}", "{} terminated"),
            ("nodes_draining", "node", "drain {}", "{} draining"),
            ("nodes_reopened", "node", "reopen {}", "{} reopened"),
            ("pods_unplaceable", "pod", "leave {} pending", "{} left pending"),
        )
        if summary[key]
    ]
    because = f", since {paused}" * bool(paused)
    if dry_run:
        steps = " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))
        return f"Dry run: a pass would {steps or 'do nothing'}{because}."
    return f"{', '.join(parts) or 'Nothing to do'}{because}."


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
