"""Builds the fleet from a snapshot: the nodes that are there, those on their way, and those that could be bought."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from ..._libraries import msgspec
from ..._options.scale import Policy
from ..machines.learning import believed, learn
from ..machines.templates import as_started, as_template, is_starting, template
from ..model.groups import Instance
from ..model.labels import HOSTNAME, REMOVAL_TAINT, UNNEEDED_TAINT
from ..model.nodes import Node
from ..model.pods import Pod, Shape, demand
from ..model.snapshot import Snapshot
from ..model.state import State
from ..scheduler.cluster import Cluster
from .daemons import load_daemons
from .fleet import Fleet, Member
from .launches import Launches, track
from .managed import ManagedGroup, ended_instances, manage
from .membership import judge_groups
from .orders import Delivered, Review

# After this long, a node that is not working is taken to have broken down rather than never to have started.
_NEVER_READY_FOR = 3600


def survey(snapshot: Snapshot, policy: Policy, state: State, spare: Collection[Shape] = ()) -> Fleet:
    """Brings what `state` says of the groups up to date."""
    return _Survey(snapshot, policy, state, spare).fleet()


class _Survey:
    def __init__(self, snapshot: Snapshot, policy: Policy, state: State, spare: Collection[Shape]) -> None:
        self.snapshot, self.policy, self.state, self.spare = snapshot, policy, state, spare
        self.limit, self.ended = policy.max_node_provision_time, ended_instances(state)
        self.groups = [manage(group, policy, state) for group in snapshot.groups]
        self.nodes = [_without_our_taints(node) for node in snapshot.nodes]
        # A Node object can outlive its kubelet's registration under another name; the ready one counts.
        by_readiness = sorted(enumerate(self.nodes), key=lambda pair: pair[1].ready)
        self.index_of = {node.instance_id: index for index, node in by_readiness if node.instance_id}
        by_name: dict[str, list[Pod]] = defaultdict(list)
        for pod in snapshot.pods:
            by_name[pod.node].append(pod)
        self.residents, self.unbound = [by_name[node.name] for node in self.nodes], by_name[""]
        self.starting: set[int] = set()
        self.settling: dict[int, str] = {}

    def fleet(self) -> Fleet:
        snapshot, real = self.snapshot, len(self.nodes)
        foreign = judge_groups(snapshot, self.state, self.index_of, self.limit)
        launches = {group: self._examine(group, foreign.get(group.name, "")) for group in self.groups}
        missed = (shape for group in self.groups if group.miss for shape in group.miss.daemons)
        shapes = {*(pod.shape for pod in snapshot.pods), *snapshot.daemon_sets, *self.spare, *missed}
        cluster = Cluster(self.nodes, shapes, snapshot.volumes, snapshot.namespace_labels)
        cluster.exists[real:] = cluster.open[real:] = False
        cluster.open[:real] = [node.ready and node.instance_id not in self.ended for node in self.nodes[:real]]
        fleet = Fleet(cluster, self.policy, self.state, self.groups, residents=self.residents, arriving=self.starting)
        fleet.settling, fleet.foreign = self.settling, foreign
        fleet.node_count, fleet.cores = real, sum(node.cores for node in self.nodes[:real])
        self._load_pods(cluster)
        for group in self.groups:
            self._enrol(fleet, group)
        load_daemons(fleet, snapshot.daemon_sets)
        for group in self.groups:
            if group.blanks and group.name not in foreign:
                self._expect(fleet, group, launches[group])
        return fleet

    def _joined(self, group: ManagedGroup) -> list[tuple[Instance, int]]:
        return [(each, self.index_of[each.id]) for each in group.group.instances if each.id in self.index_of]

    def _examine(self, group: ManagedGroup, foreign: str) -> Launches:
        """Finds out what the group's next node would be, and what became of its last ones."""
        templates = self._templates(group)
        in_service = [each for each in group.group.instances if each.state != "leaving" and each.id not in self.ended]
        joined = {self.index_of[each.id]: each for each in in_service if each.id in self.index_of}
        self._find_starting(group, joined, templates)
        started = {at: each for at, each in joined.items() if at not in self.starting and at not in group.never_ready}
        group.count_working(each for at, each in started.items() if self.nodes[at].ready)

        unjoined = [each for each in in_service if each.id not in self.index_of and not foreign]
        newest = max((self.nodes[at].created for at in started if self.nodes[at].ready), default=0)
        failed = [self.nodes[at] for at in group.never_ready]
        launches = track(group.group, unjoined, failed, newest, self.snapshot, self.state, self.limit)
        group.problem = foreign or group.problem or launches.problem
        group.trial, group.lost, group.may_replace = launches.trial, launches.lost, launches.may_replace

        is_arriving = bool(launches.booting or launches.unfilled or self.starting.intersection(joined))
        if group.name in self.state.orders or group.name in self.state.misses:
            self._review(group, templates, started, is_arriving=is_arriving)
        is_arriving = is_arriving or not self.settling.keys().isdisjoint(joined)
        group.trial_size = group.desired + (0 if is_arriving else group.weight)
        for zone, expected in templates.items():
            group.blanks[zone] = len(self.nodes)
            came = group.miss and group.miss.node
            self.nodes.append(as_template(group.group, came, expected) if came else expected)
        return launches

    def _templates(self, managed: ManagedGroup) -> dict[str, Node]:
        """The node that the group is expected to launch in each zone."""
        group, taints, model, templates = managed.group, self.policy.startup_taints, None, {}
        nodes = [self.nodes[index] for instance, index in self._joined(managed)]
        if seen := learn(group, nodes, self.state.seen.get(group.name), taints, self.snapshot.now):
            self.state.seen[group.name], model = seen, believed(group, seen)
            if any(each.effect != "PreferNoSchedule" for each in set(seen.node.taints).difference(model.taints)):
                managed.priority = -math.inf  # its next node may have that taint after all
        for zone in group.zones:
            if node := template(group, model, zone, taints):
                name = f"(new node of {group.name} in {zone})"
                templates[zone] = msgspec.structs.replace(node, name=name, labels=node.labels | {HOSTNAME: name})
        if not templates:
            managed.problem = managed.problem or "nothing is known of the node that it would launch"
        return templates

    def _find_starting(self, group: ManagedGroup, joined: dict[int, Instance], templates: dict[str, Node]) -> None:
        """A node that is still starting is modelled as what it is about to become."""
        backoff = self.state.backoff.get(group.name)
        for index, instance in joined.items():
            node, age = self.nodes[index], self.snapshot.now - self.nodes[index].created
            if age >= self.limit + _NEVER_READY_FOR and not (backoff and node.name in backoff.causes):
                continue
            expected = templates.get(instance.zone)
            has_worked = any(not pod.shape.daemon for pod in self.residents[index])
            if is_starting(node, expected, self.policy.startup_taints) or not (node.ready or has_worked):
                if age >= self.limit and not has_worked:
                    group.never_ready.append(index)
                elif age < self.limit and expected and node.name not in self.state.removals:
                    self._start(index, expected)

    def _start(self, index: int, expected: Node) -> None:
        self.starting.add(index)
        self.nodes[index] = as_started(self.nodes[index], expected)

    def _review(
        self, group: ManagedGroup, templates: dict[str, Node], started: dict[int, Instance], *, is_arriving: bool
    ) -> None:
        review = Review(group, templates, self.snapshot, self.state, self.limit)
        delivered = [Delivered(self.nodes[at], each.zone, self.residents[at]) for at, each in started.items()]
        review.run(delivered, self._waiting, is_arriving=is_arriving)
        for index, instance in started.items():
            if (name := self.nodes[index].name) in review.settling and name not in self.state.removals:
                self.settling[index] = review.settling[name]
                self._start(index, templates[instance.zone])

    @cached_property
    def _waiting(self) -> dict[Shape, str]:
        pods = (pod for pod in self.unbound if pod.state == "unschedulable" and not (pod.deleted or pod.shape.daemon))
        demands = {shape: demand(shape) for shape in {*(pod.shape for pod in pods), *self.spare}}
        return dict(sorted(demands.items(), key=lambda pair: pair[1]))

    def _load_pods(self, cluster: Cluster) -> None:
        cutoff: float = self.policy.expendable_pods_priority_cutoff
        # Expendable pods take no room only because others can push them out.
        if any(not pod.shape.preempts and pod.shape.priority >= cutoff for pod in self.snapshot.pods):
            cutoff = -math.inf
        pods, indices = [], []
        for index, residents in enumerate(self.residents):
            # What was evicted must not stand in the way of its own replacement.
            is_draining = self.nodes[index].name in self.state.removals
            holding = [
                pod
                for pod in residents
                if (pod.shape.priority >= cutoff or pod.shape.daemon)
                and not (is_draining and pod.deleted and not pod.shape.replaced_once_gone)
            ]
            pods += holding
            indices += [index] * len(holding)
        cluster.load(pods, indices)

    def _enrol(self, fleet: Fleet, group: ManagedGroup) -> None:
        for instance, index in self._joined(group):
            fleet.members[index] = member = fleet.member(group, instance)
            self.state.joined[instance.id] = self.snapshot.now
            if instance.state == "leaving" or instance.id in self.ended:
                fleet.cluster.open[index] = False
            else:
                fleet.cost += member.price

    def _expect(self, fleet: Fleet, group: ManagedGroup, launches: Launches) -> None:
        """Counts the capacity that has no node."""
        cores = self.nodes[next(iter(group.blanks.values()))].cores
        for instance in launches.lost:
            fleet.tally(fleet.member(group, instance), cores, 1)
        for instance in launches.booting:
            fleet.tally(member := fleet.member(group, instance), cores, 1)
            fleet.expect(member)
        for __ in range(-(-launches.unfilled // group.weight)):
            fleet.tally(member := Member(group, group.next_zones()[0], group.price), cores, 1)
            fleet.expect(member)
            group.resize(member.zone, 1, 0)


def _without_our_taints(node: Node) -> Node:
    """The state, not the taint, says which nodes are closed."""
    others = tuple(taint for taint in node.taints if taint.key not in (REMOVAL_TAINT, UNNEEDED_TAINT))
    return node if len(others) == len(node.taints) else msgspec.structs.replace(node, taints=others)
