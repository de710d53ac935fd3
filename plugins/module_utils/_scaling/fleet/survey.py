"""Builds the fleet from a snapshot: the nodes that are there, those on their way, and those that could be bought."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable

from ..._libraries import msgspec
from ..._options.scale import Policy
from ..machines.templates import is_starting, remember, template
from ..model.groups import Instance
from ..model.labels import HOSTNAME, REMOVAL_TAINT, UNNEEDED_TAINT
from ..model.nodes import Node
from ..model.pods import Pod, Shape
from ..model.snapshot import Snapshot
from ..model.state import Seen, State
from ..scheduler.cluster import Cluster
from ..scheduler.filters import feasible
from .fleet import Fleet, Member
from .launches import track
from .managed import ManagedGroup, manage

# After this long, a node that is not working is taken to have broken down rather than never to have started.
_STILLBORN_FOR = 3600


def survey(snapshot: Snapshot, policy: Policy, state: State, spare: Iterable[Shape] = ()) -> Fleet:
    """Brings what `state` says of the groups up to date."""
    return _Survey(snapshot, policy, state).fleet(spare)


class _Survey:
    def __init__(self, snapshot: Snapshot, policy: Policy, state: State) -> None:
        self.snapshot, self.policy, self.state = snapshot, policy, state
        self.groups = [manage(group, policy, state) for group in snapshot.groups]
        self.nodes = [_without_our_taints(node) for node in snapshot.nodes]
        # A Node object can outlive its kubelet's registration under another name; the ready one counts.
        by_readiness = sorted(enumerate(self.nodes), key=lambda pair: pair[1].ready)
        self.index_of = {node.instance_id: index for index, node in by_readiness if node.instance_id}
        by_name: dict[str, list[Pod]] = defaultdict(list)
        for pod in snapshot.pods:
            by_name[pod.node].append(pod)
        self.residents = [by_name[node.name] for node in self.nodes]
        self.starting: set[int] = set()
        self.stillborn: dict[ManagedGroup, list[str]] = defaultdict(list)

    def fleet(self, spare: Iterable[Shape]) -> Fleet:
        snapshot, real = self.snapshot, len(self.nodes)
        for group in self.groups:
            self._add_blanks(group)
            self._find_starting(group)
        shapes = {*(pod.shape for pod in snapshot.pods), *snapshot.daemon_sets, *spare}
        cluster = Cluster(self.nodes, shapes, snapshot.volumes, snapshot.namespace_labels)
        cluster.exists[real:] = cluster.open[real:] = False
        ended = {name for name, removal in self.state.removals.items() if removal.done}
        cluster.open[:real] = [node.ready and node.name not in ended for node in self.nodes[:real]]
        fleet = Fleet(cluster, self.policy, self.state, self.groups, residents=self.residents, arriving=self.starting)
        fleet.node_count, fleet.cores = real, sum(node.cores for node in self.nodes[:real])
        self._load_pods(cluster)
        self._load_daemons(cluster)
        for group in self.groups:
            self._enrol(fleet, group)
        return fleet

    def _joined(self, group: ManagedGroup) -> list[tuple[Instance, int]]:
        return [(each, self.index_of[each.id]) for each in group.group.instances if each.id in self.index_of]

    def _add_blanks(self, managed: ManagedGroup) -> None:
        group, taints = managed.group, self.policy.startup_taints
        nodes = [self.nodes[index] for instance, index in self._joined(managed)]
        # A cordoned node may have been tainted for repair, so it is the model only for want of any other.
        if group.name not in self.state.seen and all(node.cordoned for node in nodes):
            nodes = [msgspec.structs.replace(node, cordoned=False) for node in nodes]
        if nodes and (model := remember(group, nodes, taints)) and group.launch:
            self.state.seen[group.name] = Seen(group.launch_key, model)
        seen = self.state.seen.get(group.name)
        model = seen.node if seen else None
        if seen and seen.launch_key != group.launch_key:  # a new image seldom changes what user data sets
            model = msgspec.structs.replace(seen.node, outdated=True)
        for zone in group.zones:
            if blank := template(group, model, zone, taints):
                name = f"(new node of {group.name} in {zone})"
                managed.blanks[zone] = len(self.nodes)
                self.nodes.append(msgspec.structs.replace(blank, name=name, labels=blank.labels | {HOSTNAME: name}))
        if not managed.blanks:
            managed.problem = managed.problem or "nothing is known of the node that it would launch"

    def _find_starting(self, group: ManagedGroup) -> None:
        """A node that is still starting is modelled as what it is about to become."""
        limit = self.policy.max_node_provision_time
        for instance, index in self._joined(group):
            node, age = self.nodes[index], self.snapshot.now - self.nodes[index].created
            if age >= limit + _STILLBORN_FOR or instance.state == "leaving" or node.name in self.state.removals:
                continue
            blank = self.nodes[group.blanks[instance.zone]] if instance.zone in group.blanks else None
            has_worked = any(not pod.shape.daemon for pod in self.residents[index])
            if is_starting(node, blank, self.policy.startup_taints) or not (node.ready or has_worked):
                if age >= limit and not has_worked:
                    self.stillborn[group].append(node.name)
                elif age < limit and blank:
                    self.starting.add(index)
                    self.nodes[index] = _started(node, blank)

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

    def _load_daemons(self, cluster: Cluster) -> None:
        blanks = [index for group in self.groups for index in group.blanks.values()]
        for shape in self.snapshot.daemon_sets:
            fits = feasible(cluster, shape)
            for index in (*blanks, *self.starting):
                owners = ((pod.shape.namespace, pod.shape.owner_name) for pod in cluster.pods[index])
                if fits[index] and (shape.namespace, shape.owner_name) not in owners:
                    cluster.place(Pod(shape.owner_name, shape), index)
        # Static pods come with the machine image, so a group with no node is expected to have another's.
        models = {group: joined[0][1] for group in self.groups if (joined := self._joined(group))}
        worker = next((index for index in models.values() if not self.nodes[index].is_control_plane), None)
        for group in self.groups:
            model = models.get(group, worker)
            for pod in self.residents[model] if model is not None else ():
                for index in group.blanks.values() if pod.shape.owner_kind == "Node" else ():
                    cluster.place(pod, index)

    def _enrol(self, fleet: Fleet, group: ManagedGroup) -> None:
        for instance, index in self._joined(group):
            fleet.members[index] = member = fleet.member(group, instance)
            removal = self.state.removals.get(self.nodes[index].name)
            if instance.state == "leaving" or (removal and removal.done):
                fleet.cluster.open[index] = False
            else:
                fleet.cost += member.price
        unjoined = [each for each in group.group.instances if each.state != "leaving" and each.id not in self.index_of]
        limit = self.policy.max_node_provision_time
        launches = track(group.group, unjoined, self.stillborn[group], self.snapshot, self.state, limit)
        group.problem = group.problem or launches.problem
        if not group.blanks:
            return
        cores = self.nodes[next(iter(group.blanks.values()))].cores
        for instance in unjoined:
            fleet.tally(member := fleet.member(group, instance), cores, 1)
            if instance in launches.booting:
                fleet.expect(member)
        for __ in range(-(-launches.unfilled // group.weight)):
            fleet.tally(member := Member(group, group.next_zones()[0], group.price), cores, 1)
            fleet.expect(member)
            group.resize(member.zone, 1, 0)


def _without_our_taints(node: Node) -> Node:
    """The state, not the taint, says which nodes are closed."""
    others = tuple(taint for taint in node.taints if taint.key not in (REMOVAL_TAINT, UNNEEDED_TAINT))
    return node if len(others) == len(node.taints) else msgspec.structs.replace(node, taints=others)


def _started(node: Node, blank: Node) -> Node:
    allocatable = blank.allocatable | {name: amount for name, amount in node.allocatable.items() if amount}
    return msgspec.structs.replace(
        node, ready=True, taints=blank.taints, labels=blank.labels | node.labels, allocatable=allocatable
    )
