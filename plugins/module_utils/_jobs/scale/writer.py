"""What a pass needs in order to write."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from ..._aws.client import Aws
from ..._kube.client import Kube
from ..._kube.lease import Lease
from ..._kube.state import StateStore
from ..._options.scale import ScaleOptions
from ..._scaling.planner import Plan


@dataclass
class Writer:
    options: ScaleOptions
    kube: Kube
    aws: Aws
    lease: Lease
    store: StateStore
    plan: Plan
    # Told how many pods each draining node still has.
    progress: Callable[[dict[str, int]], None]
    # Failures that leave the rest of the plan worth carrying out.
    errors: list[str] = field(default_factory=list)

    def commit(self) -> None:
        """Comes before every action, so that the next pass can finish or undo it."""
        self.lease.confirm()
        self.store.write(self.plan.state)
