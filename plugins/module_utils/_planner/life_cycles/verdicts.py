"""Judges a ready node by its outcome: did the pods that it was for get to run? The cause only says what to try next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from ..._libraries import msgspec
from ..._model.groups import Instance, NodeGroup
from ..._model.nodes import Node
from ..._model.pods import Pod, PodClass, load_key
from ..._model.state import NodeRequest, Retry
from ..._model.well_known import BUILT_IN_CONTROLLERS, HOSTNAME
from ..._units import format_duration
from ..scheduler.filters import misfit_reasons
from ..scheduler.model import SchedulerModel
from ..templates.learning import age_order
from ..templates.templates import as_started, as_template
from .retries import Retries
from .survey import Survey

# Each class of pod that does not fit, and why not.
_Misfits = dict[PodClass, str]


class Verdicts:
    def __init__(self, group: NodeGroup, survey: Survey, retries: Retries) -> None:
        self._group, self._survey, self._retries, self._now = group, survey, retries, survey.now
        self._templates, self._timings = survey.templates[group.name], survey.policy.timings

    def review_retries(self) -> None:
        """Ends the waits whose cause seems to have gone."""
        group, survey, retries = self._group, self._survey, self._retries
        for retry in retries:
            is_about_launches = retry.group == group.name and retry.key and not retry.load
            # A launch template that could not be read has not changed.
            if is_about_launches and group.launch.instance_types:
                retries.clear(None if retry.key in (group.launch_key, survey.fingerprint(group)) else retry)
        if (unsuited := retries.find("unsuited", group.name)) and unsuited.evidence:
            self._review_evidence(unsuited, unsuited.evidence)

    def judge(self, request: NodeRequest, instance: Instance, node: Node) -> NodeRequest | None:
        """A served node is judged again for a while, since a pod that comes late may preempt its pods."""
        survey, pods = self._survey, self._survey.workloads_on(node.name)
        running = {survey.demand_of(pod.pod_class) for pod in pods if not pod.deleted}.intersection(request.demands)
        if running and (retry := self._retries.find("unbound")):
            self._retries.update(retry, demands=tuple(each for each in retry.demands if each not in running))
        if request.stage == "failed":
            return request if self._is_wasted(request, pods) else None
        waiting = [each for key in sorted(request.demands) for each in survey.wanted.get(key, ())]
        if not running and self._templates and node.name not in survey.snapshot.state.removals:
            verdict = self._diagnose(request, instance, node, waiting) if waiting else self._missed(request, instance)
            if verdict:
                return verdict
        return msgspec.structs.replace(request, stage="served")

    def _diagnose(
        self, request: NodeRequest, instance: Instance, node: Node, waiting: list[PodClass]
    ) -> NodeRequest | None:
        """Pods that it was for still wait, and it runs none like them."""
        survey, pods = self._survey, self._survey.pods_on[node.name]
        daemons = [pod for pod in pods if pod.pod_class.daemon]
        if fitting := set(waiting).difference(self._misfits([node], pods, waiting)):
            return self._unbound(request, node, fitting)
        if len(misfits := self._misfits([node], daemons, waiting)) < len(waiting):
            return self._displaced(request, node, [each for each in waiting if each not in misfits])
        if self._is_settling(node) and (template := self._templates.get(instance.zone)):
            is_lasting = len(self._misfits([as_started(node, template)], daemons, waiting)) == len(waiting)
            if not is_lasting:
                return msgspec.structs.replace(request, stage="registered", reason=min(misfits.values()))
        elsewhere = [as_template(self._group, node, each) for each in self._templates.values()]
        if len(self._misfits(elsewhere, daemons, waiting)) < len(waiting):
            return self._missed(request, instance, waiting)
        reason = f"the new node {node.name} could not take its pod, since {min(misfits.values())}"
        failure = Retry("unsuited", reason, self._group.name, key=survey.fingerprint(self._group), evidence=node)
        return self._fail(request, msgspec.structs.replace(failure, daemons=_as_daemons(daemons)), waiting)

    def _unbound(self, request: NodeRequest, node: Node, fitting: Collection[PodClass]) -> NodeRequest | None:
        allowed, pending = self._timings.scheduler_retries_within, self._survey.pending
        if not (made := {each: pending[each] for each in fitting if each in pending}):
            return None
        if not (refused := [each for each in made if self._now - max(request.since, made[each]) >= allowed]):
            return msgspec.structs.replace(request, stage="ready") if self._now - request.since < allowed else None
        reason = f"the scheduler has not put its pod on the new node {node.name} within {format_duration(allowed)}"
        return self._fail(request, Retry("unbound", reason), refused)

    def _displaced(self, request: NodeRequest, node: Node, waiting: list[PodClass]) -> NodeRequest | None:
        """If pods that needed a node anyway have taken this one, it has helped."""
        pods = [pod for pod in self._survey.workloads_on(node.name) if not pod.deleted]
        strikes = min(map(_how_surely_for_its_node, pods), default=0)
        are_replicas = len({pod.workload for pod in pods}) < len(pods) and strikes < 2
        if not pods or are_replicas or any(pod.created < node.created or pod.state != "bound" for pod in pods):
            return None
        reason = f"the pod {pods[0]} came with the new node {node.name}, and took the room that was bought"
        failure = Retry("displaced", reason, strikes=strikes, daemons=_as_daemons(pods))
        return msgspec.structs.replace(self._fail(request, failure, waiting), load=_load(pods))

    def _missed(self, request: NodeRequest, instance: Instance, waiting: Sequence[PodClass] = ()) -> NodeRequest | None:
        """With no pod to tell, a node in another zone has missed only if its own zone was the emptier."""
        group, zone = self._group, request.zone
        if zone in ("", instance.zone) or request.stage == "served":
            return None
        counts, key = Counter(each.zone for each in group.in_service), self._survey.fingerprint(group)
        if not (waiting or counts[zone] < counts[instance.zone] - 1):
            return None
        skipped = f"{group.cloud} launched into other zones when {zone} was next"
        if group.zone_strategy == "reserved":  # such a node is paid for in any case
            reason = f"{skipped}, since the group fills its reservations first"
            self._retries.strike(Retry("reservation", reason, group.name, zone, key=key), request.at)
            return None
        reason = f"{skipped}, so that zone seems to have no capacity"
        return self._fail(request, Retry("zone", reason, group.name, zone, key=key), waiting)

    def _fail(self, request: NodeRequest, failure: Retry, waiting: Sequence[PodClass]) -> NodeRequest:
        demands = tuple(map(self._survey.demand_of, waiting))
        self._retries.strike(msgspec.structs.replace(failure, demands=demands), request.at)
        return msgspec.structs.replace(request, stage="failed", failure=failure.cause, load={})

    def _is_wasted(self, request: NodeRequest, pods: list[Pod]) -> bool:
        """A failed node is remembered until it is of use after all."""
        if request.failure != "displaced":
            return not pods
        # An operator's pod waits only while its node starts. One that waits for room is an ordinary one.
        is_starting = any(each.is_on_its_way for each in self._survey.snapshot.state.requests)
        are_ordinary = not is_starting and not request.load.keys().isdisjoint(map(load_key, self._survey.pending))
        is_drained = request.node in self._survey.snapshot.state.removals
        if is_drained or (request.load.keys() <= _load(pods).keys() and not are_ordinary):
            return True
        self._retries.clear(self._retries.find("displaced"))
        return False

    def _review_evidence(self, retry: Retry, evidence: Node) -> None:
        """The node may have recovered since, or a later one may have come out better."""
        survey = self._survey
        later = [node for node in survey.nodes_of(self._group) if age_order(node) >= age_order(evidence)]
        pods = (pod for node in later for pod in survey.pods_on[node.name])
        working = [node for node in later if node.is_open and node.name not in survey.snapshot.state.removals]
        if any(survey.demand_of(pod.pod_class) in retry.demands for pod in pods):
            self._retries.clear(retry)
        elif latest := max(working, key=age_order, default=None):
            # What someone has put on it since says nothing of the next one.
            taints = tuple(each for each in latest.taints if each in evidence.taints)
            node = msgspec.structs.replace(latest, taints=taints, cordoned=latest.cordoned and evidence.cordoned)
            daemons = [pod for pod in survey.pods_on[node.name] if pod.pod_class.daemon]
            self._retries.update(retry, evidence=node, daemons=_as_daemons(daemons))

    def _is_settling(self, node: Node) -> bool:
        is_fresh = self._now - max(node.created, node.ready_changed) < self._timings.node_settles
        return is_fresh and self._now - node.created < self._survey.policies[self._group.name].max_node_provision_time

    def _misfits(self, nodes: Sequence[Node], pods: Sequence[Pod], pod_classes: Collection[PodClass]) -> _Misfits:
        """The classes that would fit on none of these nodes if each ran these pods, whatever runs elsewhere."""
        snapshot, indices = self._survey.snapshot, list(range(len(nodes)))
        alone = {each: msgspec.structs.replace(each, affinity=(), spread=()) for each in pod_classes}
        known = {*alone.values(), *(pod.pod_class for pod in pods)}
        model = SchedulerModel(nodes, known, snapshot.volumes, snapshot.namespace_labels)
        model.load([pod for __ in indices for pod in pods], [index for index in indices for __ in pods])
        found = {each: misfit_reasons(model, alone[each], indices) for each in pod_classes}
        return {pod_class: reasons[0] for pod_class, reasons in found.items() if all(reasons)}


def _how_surely_for_its_node(pod: Pod) -> int:
    """In strikes: 3 if it can run nowhere else, 1 for a plain replica, and 2 for the rest."""
    pod_class = pod.pod_class
    if pod.pinned or any(pod.node in each.values for term in pod_class.node_terms for each in term):
        return 3
    is_one_for_each_node = pod_class.host_ports or any(
        each.topology_key == HOSTNAME for each in pod_class.anti_affinity
    )
    return 1 if pod_class.owner_kind in BUILT_IN_CONTROLLERS and not is_one_for_each_node else 2


def _as_daemons(pods: Sequence[Pod]) -> tuple[PodClass, ...]:
    """For a template node. Their volumes and their rules about other pods are not carried over."""
    cleared: dict[str, object] = dict.fromkeys(("claims", "own_claims", "affinity", "anti_affinity", "spread"), ())
    return tuple(msgspec.structs.replace(pod.pod_class, daemon=True, **cleared) for pod in pods if not pod.deleted)


def _load(pods: Sequence[Pod]) -> dict[str, int]:
    return dict(Counter(load_key(pod.pod_class) for pod in pods))
