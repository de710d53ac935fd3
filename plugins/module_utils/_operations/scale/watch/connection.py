"""The port `Watch`, on a real API server."""

from __future__ import annotations

import math
import time
from dataclasses import replace

from ...._aws.cloud import AwsCloud
from ...._kube.cache import CachedCluster
from ...._kube.client import Kube
from ...._kube.steering import Steering
from ...._model.nodes import Node
from ...._model.pods import Pod
from ...._options.scale import ScaleOptions
from ...._planner.plan import Plan
from ...._ports import Ports
from ..connect import connect
from .timers import seconds_to_next_pass
from .triggers import Triggers, node_urgency, pod_urgency


class KubeWatch:
    """It connects when the first pass asks for its ports, so that a failure is that pass's."""

    cluster: CachedCluster
    since: float

    def __init__(self, options: ScaleOptions, end: float, *, may_steer: bool) -> None:
        """`end` is the monotonic time at which the run is over."""
        self._options, self._end, self._may_steer = options, end, may_steer
        self._kube: Kube | None = None
        self._cloud = AwsCloud(options)
        self.triggers = Triggers()
        # The monotonic time at which the last plan needs another pass.
        self.timer = math.inf

    def ports(self) -> Ports:
        """For one pass. Each takes the lock anew, so that other runs get their turn."""
        kube = self._kube = self._kube or self._start()
        return replace(connect(self._options, kube), cloud=self._cloud, watch=self)

    def stop(self) -> None:
        if self._kube:
            for part in (self._steering, self.cluster.nodes, self.cluster.pods):
                part.stop()

    def recover(self, *, had_plan: bool) -> None:
        """Follows a failed pass. The credentials may have been rotated, and an older plan is not to be kept up."""
        self._cloud.reconnect()
        if self._kube and not had_plan:
            self._steering.steer({})

    @property
    def failure(self) -> Exception | None:
        """Why changes go unnoticed, if they do."""
        return self.cluster.pods.failure() or self.cluster.nodes.failure()

    def can_steer(self) -> bool:
        return self._steering.is_allowed and not self.failure

    def follow(self, plan: Plan) -> None:
        self._steering.steer(plan.nominations)
        self.timer = time.monotonic() + plan.snapshot.now + seconds_to_next_pass(plan) - self._now()

    def interrupts(self, seconds: float) -> bool:
        until = time.monotonic() + seconds
        return self.triggers.wait(min(until, self._end), only_urgent=True) or until >= self._end

    def _start(self) -> Kube:
        kube = Kube(self._options)
        self._now, self.since = kube.now, kube.now()
        self.cluster = CachedCluster(kube, self._options.namespace, self._on_node, self._on_pod)
        self._steering = Steering(kube, self.cluster, self._options.timings)
        self.cluster.pods.start()
        self.cluster.nodes.start()
        if self._may_steer:
            self._steering.start()
        return kube

    def _on_node(self, before: Node | None, after: Node | None) -> None:
        if urgency := node_urgency(before, after):
            self._steering.hurry()
        self.triggers.note(urgency)

    def _on_pod(self, before: Pod | None, after: Pod | None) -> None:
        if pod := after or before:
            self._steering.check(pod.uid)
        self.triggers.note(pod_urgency(before, after))
