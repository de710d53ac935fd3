"""Counts, by node, the pods that other pods care about: for affinity, spread, host ports and shared volumes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from functools import cache

from ..._model.pods import PodAffinityTerm, PodClass, PodSelector
from ..._model.selector_index import SelectorIndex

# Pods by node index, without zeros.
Tally = dict[int, int]

_SPREAD_BY_DEFAULT = ("ReplicaSet", "StatefulSet", "ReplicationController")


def add_to(tally: Tally, index: int, change: int) -> None:
    if total := tally.get(index, 0) + change:
        tally[index] = total
    else:
        del tally[index]


class TopologyCounts:
    def __init__(self, pod_classes: Iterable[PodClass], namespace_labels: Mapping[str, dict[str, str]]) -> None:
        # Pods that match all of some selectors, and the pods of one selector that are not terminating.
        self.members: dict[tuple[PodSelector, ...], Tally] = {}
        self.live_members: dict[PodSelector, Tally] = {}
        # Pods that carry an anti-affinity term.
        self.carriers: dict[PodAffinityTerm, Tally] = {}
        self.port_users: dict[tuple[int, str], dict[str, Tally]] = defaultdict(lambda: defaultdict(dict))
        self.claim_users: dict[str, Tally] = defaultdict(dict)
        self._replicas: dict[Hashable, Tally] = defaultdict(dict)
        self.tallies_of = cache(self._tallies_of)
        for pod_class in pod_classes:
            if pod_class.affinity:
                self.members[tuple(term.pod_selector for term in pod_class.affinity)] = {}
            for term in pod_class.anti_affinity:
                self.members[(term.pod_selector,)], self.carriers[term] = {}, {}
            for spread in pod_class.spread:
                self.live_members[spread.pod_selector] = {}
        self._members = SelectorIndex(
            ((pod_selectors[0], pod_selectors) for pod_selectors in self.members), namespace_labels
        )
        self._live_members = SelectorIndex(self.live_members.items(), namespace_labels)
        repellents = ((term.repelled or term.pod_selector, term) for term in self.carriers)
        self.repelling = SelectorIndex(repellents, namespace_labels).concerning
        self.includes = self._members.includes

    def siblings(self, pod_class: PodClass) -> Tally | None:
        """The pods that the scheduler prefers to keep it away from, if there is such a preference."""
        if pod_class.spread or pod_class.owner_kind not in _SPREAD_BY_DEFAULT:
            return None
        return self.replicas(pod_class)

    def replicas(self, pod_class: PodClass) -> Tally:
        """The pods of its controller. They are counted only if they have `siblings`, or prefer to be apart."""
        return self._replicas[pod_class.namespace, pod_class.owner_kind, pod_class.owner_name]

    def _tallies_of(self, pod_class: PodClass, live: bool) -> list[Tally]:
        """Those that count such a pod, except the ones of its claims. `live` is whether it is not terminating."""
        is_replica = live and (pod_class.preferred_apart or self.siblings(pod_class) is not None)
        return [
            *(
                self.members[pod_selectors]
                for pod_selectors in self._members.concerning(pod_class)
                if all(self.includes(pod_selector, pod_class) for pod_selector in pod_selectors[1:])
            ),
            *(self._live_members.concerning(pod_class) if live else ()),
            *([self.replicas(pod_class)] if is_replica else ()),
            *(self.carriers[term] for term in pod_class.anti_affinity),
            *(self.port_users[each.port, each.protocol][each.ip] for each in pod_class.host_ports),
        ]
