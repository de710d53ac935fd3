"""Finds the zones that an EKS zonal shift has closed. It cordons their nodes, and expects them back when it ends."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ..._model.nodes import Node
from ..._model.well_known import INTERRUPTION_TAINT_PREFIX, UPGRADE_TAINT_KEYS, ZONAL_SHIFT_TAINT_KEY
from ..._options.timings import Timings
from ..reasons import NodeDecision, ReasonCode

# These taints tell of another reason for a cordon.
_OTHER_CAUSES = (INTERRUPTION_TAINT_PREFIX, *UPGRADE_TAINT_KEYS)


def shifted_zones(nodes: Iterable[Node], now: float, timings: Timings) -> frozenset[str]:
    """Without the taint, one cordoned node is more likely a person's work. So are cordons all over the cluster."""
    shifted, cordons = set(), defaultdict(list)
    for node in nodes:
        if zone := node.zone:
            if node.taints and any(taint.key == ZONAL_SHIFT_TAINT_KEY for taint in node.taints):
                shifted.add(zone)
            if node.cordoned and any(taint.key.startswith(_OTHER_CAUSES) for taint in node.taints):
                continue
            if node.cordoned or (node.instance_id and now - node.created > timings.cordoned_within):
                cordons[zone].append(node.cordoned)
    for zone, own in cordons.items():
        others = [each for other in cordons if other != zone for each in cordons[other]]
        if len(own) > 1 and all(own) and 2 * sum(others) < len(others):
            shifted.add(zone)
    return frozenset(shifted)


def why_shifted(zone: str) -> str:
    return f"the nodes of {zone} are cordoned, as in a zonal shift"


def shift_blocker(zones: frozenset[str]) -> NodeDecision | None:
    """The other zones may need all their room, so no node goes anywhere."""
    remedy = "Wait for the shift to end. If there is none, uncordon one of those nodes, or end them yourself."
    return NodeDecision(ReasonCode.ZONAL_SHIFT, why_shifted(min(zones)), remedy) if zones else None
