"""The instance types that could stand in for a group's own: its generation's other families and sizes."""

from __future__ import annotations

import re
from itertools import product

from ..._libraries import msgspec
from ..._model.groups import NodeGroup
from ..._units import GIB
from .node_groups import as_node_group

# The generations that have all these families and sizes.
_TYPE = re.compile(r"([cmr])(5a?|[67][aig]|8g)\.\w+")
# GiB for each vCPU, and the on-demand price of a vCPU beside that of m. The prices are those of c5, m5 and r5.
_FAMILIES = {"c": (2, 0.085 / 0.096), "m": (4, 1.0), "r": (8, 0.126 / 0.096)}
# vCPUs, the pods that the network interfaces allow, and the addresses of each interface.
_SIZES = {"large": (2, 29, 10), "xlarge": (4, 58, 15), "2xlarge": (8, 58, 15), "4xlarge": (16, 234, 30)}
_ANY_SIZE = 10_000


def similar_groups(group: NodeGroup, prices: dict[str, float]) -> list[tuple[NodeGroup, float]]:
    """An empty copy of the group for each other type, with a price that is scaled from that of the group's own."""
    own = group.record.launch.instance_types if group.record.launch else ()
    known = [(each, match) for each in own if (match := _TYPE.fullmatch(each.type))]
    if not known:
        return []
    (model, match), similar = known[0], []
    vcpu_price = prices[model.type] / model.vcpus / _FAMILIES[match[1]][1]
    for (family, (gib, share)), (size, (vcpus, pods, addresses)) in product(_FAMILIES.items(), _SIZES.items()):
        name = f"{family}{match[2]}.{size}"
        if [name] != [each.type for each in own]:
            sizes = {"vcpus": vcpus, "memory": vcpus * gib * GIB, "max_pods": pods, "weight": 1}
            sizes |= {"addresses_per_interface": addresses, "active_vcpus": vcpus * model.active_vcpus // model.vcpus}
            instance_type = msgspec.structs.replace(model, type=name, **sizes)
            launch = msgspec.structs.replace(group.record.launch, instance_types=(instance_type,))
            empty = {"min_size": 0, "max_size": _ANY_SIZE, "desired": 0, "instances": (), "priced_out": ()}
            record = msgspec.structs.replace(group.record, name=f"{group.name}+{name}", launch=launch, **empty)
            similar.append((as_node_group(record), vcpu_price * share * vcpus))
    return similar
