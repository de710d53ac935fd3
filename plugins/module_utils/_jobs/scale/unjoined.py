"""Terminates the instances that never joined the cluster, after a fresh reading of their groups and of the nodes."""

from __future__ import annotations

from ..._aws import capacity
from ..._aws.client import AwsError
from ..._kube.nodes import read_nodes
from ..._scaling.down.failed_launches import Termination, node_of
from .terminate import last_objection, read_again
from .writer import Writer

# The readings are good for this many terminations. The next pass sees to the rest.
_MOST = 20


def terminate_unjoined(writer: Writer, planned: list[Termination]) -> None:
    plan = writer.plan
    groups, nodes = read_again(writer, (each.member.group for each in planned)), read_nodes(writer.kube)
    for each in planned[:_MOST]:
        group, instance = groups.get(each.member.group.name), each.instance
        has_joined = node_of(instance.id, plan.snapshot.addresses[instance.id], nodes)
        if not group or has_joined or last_objection(group, instance, is_replaced=each.is_replaced):
            continue
        plan.state.terminated[instance.id] = writer.kube.now()
        writer.commit()
        try:
            capacity.terminate(writer.aws, instance.id, is_replaced=each.is_replaced)
        except AwsError as error:
            if not error.is_final:
                raise
            writer.errors.append(f"The instance {instance.id} never joined, and was not terminated. {error}")
            continue
        plan.terminations.append(each)
        if not each.is_replaced:
            group.resize(instance.zone, -1, -instance.weight)
