"""Terminates empty nodes one by one, each after a fresh reading of its group, its Node and its pods."""

from __future__ import annotations

import time
from collections.abc import Iterable

from ..._aws import capacity
from ..._aws.client import AwsError
from ..._aws.groups import read_groups
from ..._kube.nodes import read_node
from ..._libraries import msgspec
from ..._scaling.down.taints import CLOSED
from ..._scaling.down.vacating import annotated, group_objection
from ..._scaling.down.verdicts import LEAVING, SIZE_RULES, Drain, Verdict
from ..._scaling.fleet.managed import ManagedGroup, ended_instances, manage
from ..._scaling.model.groups import Instance
from .drains import Drains
from .writer import Writer

# The groups' reading is good for this long, and the next pass must not wait for many slow terminations.
_MOST_SECONDS = 20


def terminate_round(drains: Drains, empty: list[Drain]) -> None:
    """Zones must stay even whichever drains end first, and whichever terminations fail."""
    writer, deadline = drains.writer, time.monotonic() + _MOST_SECONDS
    groups = read_again(writer, (drain.member.group for drain in empty))
    queue = list(empty)
    while queue and time.monotonic() < deadline:
        objections = ((drain, _objection(groups.get(drain.member.group.name), drain)) for drain in queue)
        drain, objection = next((pair for pair in objections if not _is_uneven(pair[1])), (None, None))
        if drain is None:
            return _wait_for_other_zones(drains, queue, groups)
        queue.remove(drain)
        if objection := objection or _node_objection(drains, drain):
            drains.reopen(drain, objection)
        elif _terminate(drains, drain) and not drain.is_replaced:
            group, instance = groups[drain.member.group.name], drain.instance
            group.resize(instance.zone, -1, -instance.weight, is_working=instance.id in group.working)
    return None


def read_again(writer: Writer, planned: Iterable[ManagedGroup]) -> dict[str, ManagedGroup]:
    """The groups as they are now, by name."""
    plan, earlier, groups = writer.plan, {group.name: group for group in planned}, {}
    for fresh in read_groups(writer.aws, earlier):
        groups[fresh.name], was = manage(fresh, plan.fleet.policy, plan.state), earlier[fresh.name]
        working = {each.id for each in fresh.instances if each.state != "leaving"} & was.working
        working -= ended_instances(plan.state)
        groups[fresh.name].count_working(each for each in was.group.instances if each.id in working)
    return groups


def last_objection(group: ManagedGroup | None, planned: Instance, *, is_replaced: bool) -> Verdict | None:
    """Why the instance may not be terminated after all, by a fresh reading of its group."""
    for instance in group.group.instances if group else ():
        if group and instance.id == planned.id and instance.state != "leaving":
            # AWS states no weight in a group that counts vCPUs or memory.
            objection = group_objection(group, msgspec.structs.replace(instance, weight=planned.weight))
            return None if is_replaced and objection and objection.code in SIZE_RULES else objection
    return LEAVING


def _objection(group: ManagedGroup | None, drain: Drain) -> Verdict | None:
    return last_objection(group, drain.instance, is_replaced=drain.is_replaced)


def _is_uneven(objection: Verdict | None) -> bool:
    return objection is not None and objection.code == "zone_balance"


def _wait_for_other_zones(drains: Drains, uneven: list[Drain], groups: dict[str, ManagedGroup]) -> None:
    still_draining = {drain.member.group for drain in drains.active if drain not in uneven}
    for drain in uneven:
        if drain.member.group in still_draining:
            drains.wait(drain, "it is empty, and waits for a node of another zone to go first")
        elif objection := _objection(groups[drain.member.group.name], drain):
            drains.reopen(drain, objection)


def _node_objection(drains: Drains, drain: Drain) -> Verdict | None:
    node = read_node(drains.writer.kube, drain.node)
    if node is None or node.instance_id != drain.instance.id or CLOSED not in node.taints:
        return Verdict("changed", "someone opened or deleted the node during its drain", "Wait for the next pass.")
    return annotated(node)


def _terminate(drains: Drains, drain: Drain) -> bool:
    writer, removal = drains.writer, drains.removal(drain)
    removal.sent, removal.tries = writer.kube.now(), removal.tries + 1
    writer.commit()
    # The last look comes as late as it can: a pod that names its node ignores the taint.
    if drains.look([drain]).get(drain) != []:
        removal.sent, removal.tries = 0, removal.tries - 1
        return False
    writer.lease.check()
    try:
        capacity.terminate(writer.aws, drain.instance.id, is_replaced=drain.is_replaced)
    except AwsError as error:
        if not error.is_final:
            advice = f"The next pass terminates {drain.node} only if it is still in service."
            raise AwsError(f"{error} {advice}", error.code) from error
        verdict = Verdict("terminate_refused", str(error).rstrip("."), "Mend what AWS objects to.")
        drains.fail(drain, verdict, is_error=True)
        return False
    removal.done = True
    drains.end(drain, drain.outcome)
    return True
