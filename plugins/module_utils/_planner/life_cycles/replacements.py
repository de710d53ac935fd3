"""Follows each replacement while its new nodes come. Scale-down begins one, and drains the old nodes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from ..._libraries import msgspec
from ..._model.groups import NodeGroup
from ..._model.state import NodeRequest, Replacement, Retry
from .retries import Retries
from .survey import Survey


def advance_replacements(
    survey: Survey, requests: Sequence[NodeRequest], removed: Collection[str], retries: Retries
) -> Iterator[Replacement]:
    if not (stored := survey.snapshot.state.replacements):
        return
    groups = {node.name: group for group in survey.snapshot.groups for node in survey.nodes_of(group)}
    for replacement in stored:
        own = [each for each in requests if each.at == replacement.at]
        has_failed = any(each.stage == "failed" for each in own)
        stage = replacement.stage
        if stage in ("buying", "ready"):
            is_short = len(own) < sum(replacement.new.values())
            stage = "failed" if has_failed or is_short else "buying" if any(r.is_on_its_way for r in own) else "ready"
        if replacement.reason == "cost":
            yield msgspec.structs.replace(replacement, stage=stage)
        elif (old := replacement.old[0]) in groups and old not in removed:
            is_overdue = stage == "ready" and survey.now - max(each.since for each in own) >= survey.provision_time
            if is_overdue or any(each.failure not in (None, "capacity") for each in own):
                retries.strike(failure_of(replacement, groups[old]))
            elif stage != "failed":  # a purchase that launched nothing is no try
                yield msgspec.structs.replace(replacement, stage=stage)


def failure_of(replacement: Replacement, group: NodeGroup) -> Retry:
    """An interruption cannot wait for what went wrong with another node, so its tries are counted by node."""
    reason = "new nodes have not let it go"
    if replacement.reason == "interruption":
        return Retry("replacement", reason, node=replacement.old[0])
    return Retry("replacement", reason, group.name, key=group.launch_key)
