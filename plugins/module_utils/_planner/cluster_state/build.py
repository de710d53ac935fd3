"""Builds the cluster state from a snapshot: the nodes that are there, those on their way, and each group's template."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

from ..._libraries import msgspec
from ..._model.groups import Instance
from ..._model.nodes import Node
from ..._model.pods import Pod, PodClass, demand_key
from ..._model.snapshot import Snapshot
from ..._model.state import State
from ..._model.well_known import GPU_LABEL, GROUP_LABEL, HOSTNAME, OUR_TAINT_KEYS
from ..._options.scale import Policy
from ..prices import PriceList
from ..scale_down.eviction_rules import EvictionRules
from ..scheduler.model import SchedulerModel
from ..templates.learning import observe_nodes, trusted_node
from ..templates.templates import as_started, as_template, is_starting, template_node
from .cluster_state import ClusterState, Member
from .daemons import load_daemons
from .launches import Launches, check_launches
from .limits import Totals
from .membership import prove_groups
from .orders import OrderReview, StartedNode
from .planned_group import PlannedGroup
from .readiness import has_started, unready_nodes
from .zonal_shift import shifted_zones, why_shifted

# After this long, a node that does not work is taken to have broken down, and not to have failed to start.
_NEVER_READY_FOR = 3600


def build_cluster_state(snapshot: Snapshot, policy: Policy, state: State, headroom: Iterable[Pod] = ()) -> ClusterState:
    return _Builder(snapshot, policy, state, {pod.pod_class for pod in headroom}).build()


class _Builder:
    def __init__(self, snapshot: Snapshot, policy: Policy, state: State, headroom: Collection[PodClass]) -> None:
        self.snapshot, self.policy, self.state, self.headroom = snapshot, policy, state, headroom
        self.ended = state.ended_instances
        self.groups = [PlannedGroup(group, policy, state) for group in snapshot.groups]
        self.nodes = [_without_our_taints(node) for node in snapshot.nodes]
        # An instance may have two Node objects, if its kubelet has registered under another name. The ready one counts.
        by_readiness = sorted(enumerate(self.nodes), key=lambda pair: pair[1].ready)
        self.index_of = {instance_id: index for index, node in by_readiness if (instance_id := node.instance_id)}
        by_node: dict[str, list[Pod]] = defaultdict(list)
        for pod in snapshot.pods:
            by_node[pod.node].append(pod)
        self.bound_pods, self.unbound = [by_node[node.name] for node in self.nodes], by_node[""]
        self.starting: set[int] = set()
        self.settling: dict[int, str] = {}
        # The names of the nodes that have never worked.
        self.unstarted: set[str] = set()
        self.shifted = shifted_zones(snapshot.nodes, snapshot.now)

    def build(self) -> ClusterState:
        snapshot, policy, state = self.snapshot, self.policy, self.state
        provision_time = max(
            each.max_node_provision_time for each in (policy, *(group.policy for group in self.groups))
        )
        proofs = prove_groups(snapshot, self.index_of, provision_time)
        launches = {group: self._examine(group, proofs.foreign.get(group.name, "")) for group in self.groups}
        model, prices = self._scheduler_model(), PriceList(policy.prices, state.prices)
        cluster = ClusterState(snapshot, policy, state, model, self.groups, proofs, prices, self.bound_pods)
        cluster.upcoming, cluster.settling = self.starting, self.settling
        cluster.totals = Totals(len(snapshot.nodes), sum(node.cores for node in snapshot.nodes))
        for group in self.groups:
            self._add_members(cluster, group)
        managed = {self.nodes[index].name for index in cluster.members}
        cluster.unready = unready_nodes(snapshot, policy, managed, self.unstarted)
        cluster.shifted_zones = self.shifted
        load_daemons(cluster)
        for group in self.groups:
            if group.templates and group.name not in proofs.foreign:
                _add_launches(cluster, group, launches[group])
        cluster.usage = model.usage()
        return cluster

    def _examine(self, group: PlannedGroup, foreign: str) -> Launches:
        """Finds out what the group's next node would be, and what became of its last ones."""
        templates = self._templates(group)
        in_service = [each for each in group.observed.in_service if each.id not in self.ended]
        joined = {self.index_of[each.id]: each for each in in_service if each.id in self.index_of}
        self._find_starting(group, joined, templates)
        started = {at: each for at, each in joined.items() if at not in self.starting and at not in group.never_ready}
        group.set_working(each for at, each in started.items() if self.nodes[at].ready)

        unjoined = [each for each in in_service if each.id not in self.index_of and not foreign]
        last_success = max((self.nodes[at].created for at in started if self.nodes[at].ready), default=0)
        never_ready = [self.nodes[at] for at in group.never_ready]
        launches = check_launches(group, unjoined, never_ready, last_success, self.snapshot)
        group.problem = foreign or group.problem or launches.problem
        group.trial, group.never_joined, group.may_replace = launches.trial, launches.never_joined, launches.may_replace
        group.shortfall, group.backoff = launches.shortfall, launches.backoff

        has_upcoming = bool(launches.booting or launches.unfilled or self.starting.intersection(joined))
        if group.orders or group.misses:
            self._review_orders(group, templates, started, has_upcoming=has_upcoming)
        has_upcoming = has_upcoming or not self.settling.keys().isdisjoint(joined)
        group.trial_size = group.desired + (0 if has_upcoming else group.weight)
        for zone, template in templates.items():
            group.templates[zone] = len(self.nodes)
            real = group.miss and group.miss.node
            self.nodes.append(as_template(group.observed, real, template) if real else template)
        self._close_shifted_zones(group)
        return launches

    def _close_shifted_zones(self, group: PlannedGroup) -> None:
        group.shifted_zones = self.shifted.intersection(group.templates)
        for zone in group.shifted_zones:
            self.nodes[group.templates[zone]] = msgspec.structs.replace(
                self.nodes[group.templates[zone]], cordoned=True
            )
        if group.templates and group.shifted_zones == group.templates.keys():
            group.problem = group.problem or why_shifted(min(group.shifted_zones))

    def _templates(self, planned: PlannedGroup) -> dict[str, Node]:
        """The node that the group is expected to launch in each zone."""
        group, startup_taints, trusted, templates = planned.observed, self.policy.startup_taints, None, {}
        nodes = [self.nodes[index] for instance, index in self._joined(planned)]
        planned.observed_node = observe_nodes(group, nodes, planned.observed_node, startup_taints, self.snapshot.now)
        if planned.observed_node:
            trusted = trusted_node(group, planned.observed_node)
            doubtful = set(planned.observed_node.node.taints).difference(trusted.taints)
            if any(taint.effect != "PreferNoSchedule" for taint in doubtful):
                planned.priority = -math.inf  # its next node may have that taint after all
        for zone in group.zones:
            if node := template_node(group, trusted, zone, startup_taints):
                name = f"(new node of {group.name} in {zone})"
                templates[zone] = msgspec.structs.replace(node, name=name, labels=node.labels | {HOSTNAME: name})
        if not templates:
            planned.problem = planned.problem or "nothing is known of the node that it would launch"
        return templates

    def _find_starting(self, group: PlannedGroup, joined: dict[int, Instance], templates: dict[str, Node]) -> None:
        """Sorts out the nodes that are still starting, and those that have failed to start."""
        provision_time = group.policy.max_node_provision_time
        for index, instance in joined.items():
            node = self.nodes[index]
            age = self.snapshot.now - max(node.created, instance.warm_start)
            is_known_failure = group.backoff and node.name in group.backoff.causes
            if age >= provision_time + _NEVER_READY_FOR and not is_known_failure:
                continue
            template = templates.get(instance.zone)
            has_worked = any(not pod.pod_class.daemon for pod in self.bound_pods[index])
            if is_starting(node, template, self.policy.startup_taints) or not (node.is_open or has_worked):
                if not (has_worked or has_started(node, instance, self.snapshot)):
                    self.unstarted.add(node.name)
                is_opening = node.ready and not node.is_open
                if age >= provision_time and node.name in self.unstarted and not is_opening:
                    group.never_ready.append(index)
                elif age < provision_time and template and node.name not in self.state.removals:
                    self._count_as_started(index, template)

    def _review_orders(
        self, group: PlannedGroup, templates: dict[str, Node], started: dict[int, Instance], *, has_upcoming: bool
    ) -> None:
        review, draining = OrderReview(group, templates, self.snapshot), self.state.removals
        nodes = [StartedNode(self.nodes[at], each.zone, self.bound_pods[at]) for at, each in started.items()]
        review.run(nodes, self._pending_demands, draining, has_upcoming=has_upcoming)
        for index, instance in started.items():
            if (name := self.nodes[index].name) in review.settling and name not in draining:
                self.settling[index] = review.settling[name]
                self._count_as_started(index, templates[instance.zone])

    def _count_as_started(self, index: int, template: Node) -> None:
        self.starting.add(index)
        self.nodes[index] = as_started(self.nodes[index], template)

    def _joined(self, group: PlannedGroup) -> list[tuple[Instance, int]]:
        return [(each, self.index_of[each.id]) for each in group.observed.instances if each.id in self.index_of]

    @cached_property
    def _pending_demands(self) -> dict[PodClass, str]:
        pending = {pod.pod_class for pod in self.unbound if pod.state == "unschedulable" and pod.is_unbound}
        return dict(
            sorted(((each, demand_key(each)) for each in pending.union(self.headroom)), key=lambda pair: pair[1])
        )

    def _scheduler_model(self) -> SchedulerModel:
        snapshot, real = self.snapshot, len(self.snapshot.nodes)
        pod_classes = {pod.pod_class for pod in snapshot.pods}.union(snapshot.daemon_sets, self.headroom)
        pod_classes.update(daemon for group in self.groups if group.miss for daemon in group.miss.daemons)
        nodes = self._labelled_for_headroom() if self.headroom else self.nodes
        model = SchedulerModel(nodes, pod_classes, snapshot.volumes, snapshot.namespace_labels)
        model.exists[real:] = model.schedulable[real:] = False
        model.schedulable[:real] = [node.ready and node.instance_id not in self.ended for node in self.nodes[:real]]
        model.load(*self._pods_that_take_room())
        return model

    def _labelled_for_headroom(self) -> list[Node]:
        """The nodes, with the labels that the stand-ins for headroom select by."""
        members = ((group, [*group.templates.values(), *dict(self._joined(group)).values()]) for group in self.groups)
        group_of = {index: group.name for group, indices in members for index in indices}
        labels = (
            {GROUP_LABEL: group_of.get(index, ""), GPU_LABEL: str(node.has_accelerators).lower()}
            for index, node in enumerate(self.nodes)
        )
        return [
            msgspec.structs.replace(node, labels=node.labels | own)
            for node, own in zip(self.nodes, labels, strict=True)
        ]

    def _pods_that_take_room(self) -> tuple[list[Pod], list[int]]:
        """With the index of each one's node."""
        rules = EvictionRules(self.snapshot, self.policy, ())
        cutoff = rules.expendable_below({pod.pod_class for pod in self.snapshot.pods})
        pods, indices = [], []
        for index, bound in enumerate(self.bound_pods):
            # An evicted pod must not stand in the way of its own replacement.
            is_draining = self.nodes[index].name in self.state.removals
            holding = [
                pod
                for pod in bound
                if (pod.pod_class.priority >= cutoff or pod.pod_class.daemon)
                and not (is_draining and pod.deleted and not pod.pod_class.is_replaced_once_gone)
            ]
            pods += holding
            indices += [index] * len(holding)
        return pods, indices

    def _add_members(self, cluster: ClusterState, group: PlannedGroup) -> None:
        for instance, index in self._joined(group):
            cluster.members[index] = member = cluster.member(group, instance)
            if instance.state == "leaving" or instance.id in self.ended:
                cluster.model.schedulable[index] = False
            else:
                cluster.totals = cluster.totals.plus(Totals(cost=member.price))


def _add_launches(cluster: ClusterState, group: PlannedGroup, launches: Launches) -> None:
    """Counts the capacity that has no node."""
    booting = set(launches.booting)
    for instance in (*launches.never_joined, *launches.booting):
        member = cluster.member(group, instance)
        cluster.totals = cluster.totals.plus(cluster.next_node(group)._replace(cost=member.price))
        if instance in booting:
            cluster.expect(member)
    for __ in range(math.ceil(launches.unfilled / group.weight)):
        zone = next(iter(group.next_zones() or group.templates))
        cluster.totals = cluster.totals.plus(cluster.next_node(group))
        cluster.expect(Member(group, zone, group.price))
        group.resize(zone, 1, 0)


def _without_our_taints(node: Node) -> Node:
    """The state says which nodes are being drained. The taints only follow it."""
    others = tuple(taint for taint in node.taints if taint.key not in OUR_TAINT_KEYS)
    return node if len(others) == len(node.taints) else msgspec.structs.replace(node, taints=others)
