"""Carries a plan out, and corrects it to say what really happened."""

from __future__ import annotations

from collections import Counter

from ..._aws.batches import concurrently
from ..._kube.draining import set_our_taints
from ..._scaling.taints import wanted_taints
from .announce import announce
from .buy import buy
from .drain import Drainer
from .writer import Writer


def act(writer: Writer) -> None:
    plan = writer.plan
    purchases, plan.purchases, drainer = plan.purchases, Counter(), Drainer(writer)
    writer.commit()
    # Nodes are reopened before any is bought.
    changes = wanted_taints(plan.snapshot, plan.state)
    concurrently(lambda node: set_our_taints(writer.kube, node, changes[node]), changes)
    if purchases:
        buy(writer, purchases)
    if plan.drains:
        drainer.run()
    told = plan.state.explained
    announce(writer)
    if plan.drains or plan.state.explained != told:
        writer.commit()
