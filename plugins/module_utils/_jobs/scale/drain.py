"""Drains nodes side by side, and terminates each once it is empty."""

from __future__ import annotations

import time
from collections import defaultdict
from dataclasses import replace

from ..._aws import capacity
from ..._aws.batches import concurrently
from ..._aws.client import AwsError
from ..._aws.groups import read_groups
from ..._kube.client import KubeError
from ..._kube.draining import evict, set_our_taints
from ..._kube.nodes import read_node
from ..._kube.pods import PodReader
from ..._scaling.blockers import is_gone
from ..._scaling.managed import manage
from ..._scaling.pods import Pod
from ..._scaling.vacating import group_objection
from ..._scaling.verdicts import Drain, Verdict
from .writer import Writer

# The scheduler may have picked a node just before it was closed, and bind its pod a moment later.
SETTLE_SECONDS = 1.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 3.0
# Listing one node's pods costs the server nearly as much as listing all.
_FEW_NODES = 2
_CRITICAL_PRIORITY = 2_000_000_000


class Drainer:
    """A drain that outlasts `drain_wait` stays in the state, and a later pass goes on with it."""

    def __init__(self, writer: Writer) -> None:
        self._writer, self._plan, self._kube = writer, writer.plan, writer.kube
        self._active = list(writer.plan.drains)
        self._planned = {drain: drain.evictions for drain in self._active}
        for drain in self._active:
            drain.evictions = {}
            self._wait(drain, "it is closed to new pods")

    def run(self) -> None:
        deadline, pause = time.monotonic() + self._writer.options.drain_wait, _FIRST_PAUSE
        time.sleep(SETTLE_SECONDS)
        while True:
            remaining = self._read_remaining()
            self._writer.progress({drain.node: len(pods) for drain, pods in remaining.items()})
            self._evict({drain: pods for drain, pods in remaining.items() if pods})
            self._terminate([drain for drain, pods in remaining.items() if not pods])
            if not self._active or time.monotonic() >= deadline:
                return
            time.sleep(pause)
            pause = min(_LONGEST_PAUSE, pause * 1.5)

    def _read_remaining(self) -> dict[Drain, list[Pod]]:
        """What has yet to leave each node. A node is reopened if it has a pod that the plan did not reckon with."""
        reader, on_node, remaining = PodReader(self._kube), defaultdict(list), {}
        for node in [drain.node for drain in self._active] if len(self._active) <= _FEW_NODES else [""]:
            for pod in reader.read(node):
                on_node[pod.node].append(pod)
        for drain in list(self._active):
            pods = [pod for pod in on_node[drain.node] if pod.state == "bound" and not is_gone(pod, self._kube.now())]
            planned = {pod.uid for pod in self._planned[drain]}
            newcomers = [pod for pod in pods if not (pod.uid in planned or pod.deleted or pod.shape.daemon)]
            if objection := self._plan.blockers.immovable(pods):
                self._reopen(drain, objection)
            elif newcomers:
                self._reopen(drain, Verdict("needed", f"the pod {newcomers[0]} arrived as it was closed"))
            else:
                remaining[drain] = [pod for pod in pods if pod.uid in planned or not pod.shape.daemon]
        return remaining

    def _evict(self, remaining: dict[Drain, list[Pod]]) -> None:
        due = [(drain, pod) for drain, pods in remaining.items() for pod in self._due(drain, pods)]
        due.sort(key=lambda pair: -self._plan.fleet.cluster.size(pair[1].shape))
        for drain, pods in remaining.items():
            self._wait(drain, f"the pod {pods[0]} is terminating")
        if not due:
            return
        self._writer.lease.confirm()
        refusals: dict[Drain, tuple[Pod, KubeError]] = {}
        for (drain, pod), refusal in zip(due, concurrently(lambda pair: evict(self._kube, pair[1]), due), strict=True):
            if refusal:
                refusals.setdefault(drain, (pod, refusal))
            else:
                drain.evictions[pod] = self._planned[drain][pod]
                self._plan.state.removals[drain.node].progressed = self._kube.now()
        for drain, (pod, refusal) in refusals.items():
            self._refused(drain, pod, refusal)

    def _due(self, drain: Drain, pods: list[Pod]) -> list[Pod]:
        """Critical pods and daemons go last, since the others may need them to shut down."""
        first = {pod.uid for pod in pods if not pod.shape.daemon and pod.shape.priority < _CRITICAL_PRIORITY}
        running = {pod.uid for pod in pods if not pod.deleted and (pod.uid in first or not first)}
        return [pod for pod in self._planned[drain] if pod.uid in running]

    def _refused(self, drain: Drain, pod: Pod, refusal: KubeError) -> None:
        budgets = self._plan.blockers.budgets_of(pod.shape)
        causes = " ".join(cause.get("message", "") for cause in refusal.details.get("causes", ()))
        if refusal.status == 429 and "disruption budget" in str(refusal):
            reason = f"the budget {budgets[0].name if budgets else f'({causes})'} refuses to let the pod {pod} go"
            verdict = Verdict("budget", reason, "Add replicas, mend the unhealthy ones, or relax the budget.")
        else:
            verdict = Verdict("eviction_failed", f"the pod {pod} could not be evicted: {str(refusal).rstrip('.')}")
        waited = self._kube.now() - self._plan.state.removals[drain.node].progressed
        if refusal.status in (401, 403) or waited >= self._writer.options.max_pod_eviction_time:
            self._fail(drain, verdict)
        else:
            self._wait(drain, verdict.reason)

    def _terminate(self, empty: list[Drain]) -> None:
        ready = self._still_removable(empty) if empty else []
        if not ready:
            return
        removals = self._plan.state.removals
        for drain in ready:
            removals[drain.node].sent = self._kube.now()
        self._writer.commit()
        # The last look comes as late as it can: a pod that names its node ignores the taint.
        remaining = self._read_remaining()
        self._writer.lease.confirm()
        for drain in ready:
            if remaining.get(drain) == []:
                self._send(drain)
        self._writer.commit()

    def _still_removable(self, empty: list[Drain]) -> list[Drain]:
        """By a fresh reading of each node and group. Zones must stay even whichever drains end first."""
        names = sorted({drain.member.group.name for drain in empty})
        options, state = self._writer.options, self._plan.state
        groups = {group.name: manage(group, options, state) for group in read_groups(self._writer.aws, names)}
        nodes = dict(zip(empty, concurrently(lambda drain: read_node(self._kube, drain.node), empty), strict=True))
        ready = []
        for drain in empty:
            group, node = groups.get(drain.member.group.name), nodes[drain]
            instance = (
                next((each for each in group.group.instances if each.id == drain.instance.id), None) if group else None
            )
            if not (group and instance and node) or instance.state == "leaving":
                self._active.remove(drain)
                self._wait(drain, "its instance is leaving service")
            elif node.kept_by:
                self._reopen(drain, Verdict("annotated", f"it is annotated {node.kept_by}", "Remove the annotation."))
            elif (objection := group_objection(group, instance)) is None:
                group.resize(instance.zone, -1, -instance.weight)
                ready.append(drain)
            elif objection.code == "zone_balance" and len(self._active) > len(empty) - len(ready):
                self._wait(drain, "it is empty, and waits for a node of another zone to go first")
            else:
                self._reopen(drain, objection)
        return ready

    def _send(self, drain: Drain) -> None:
        try:
            capacity.terminate(self._writer.aws, drain.instance.id)
        except AwsError as error:
            if error.denied or error.is_answer:
                self._writer.errors.append(f"The node {drain.node} was not removed. {error}")
                self._fail(drain, Verdict("terminate_refused", str(error).rstrip(".")))
                return
            # It may have taken effect all the same. The next pass looks, and sends it again only if it has not.
            self._writer.commit()
            raise
        self._plan.state.removals[drain.node].done = True
        self._active.remove(drain)
        reason = "its pods fit elsewhere" if self._planned[drain] else "it is empty"
        self._plan.verdicts[drain.node] = Verdict("unneeded", reason, action="remove")

    def _wait(self, drain: Drain, reason: str) -> None:
        self._plan.verdicts[drain.node] = Verdict("draining", reason, action="drain")

    def _fail(self, drain: Drain, verdict: Verdict) -> None:
        self._plan.state.failed_drains[drain.node] = (self._kube.now(), verdict.reason)
        self._plan.warnings.append(f"The node {drain.node} was reopened: {verdict.reason}.")
        self._reopen(drain, verdict)

    def _reopen(self, drain: Drain, verdict: Verdict) -> None:
        del self._plan.state.removals[drain.node]
        self._active.remove(drain)
        self._writer.commit()
        set_our_taints(self._kube, drain.node, ())
        self._plan.verdicts[drain.node] = replace(verdict, action="reopen")
