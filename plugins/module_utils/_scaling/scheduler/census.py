"""Where the pods are that other pods care about: by affinity, spread, host port or shared volume."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping

from ..model.audiences import AudienceIndex
from ..model.pods import Audience, Pod, PodTerm, Shape

# Pods by node index, without zeros.
Tally = dict[int, int]

_SPREAD_BY_DEFAULT = ("ReplicaSet", "StatefulSet", "ReplicationController")


class Census:
    def __init__(self, shapes: Iterable[Shape], namespace_labels: Mapping[str, dict[str, str]]) -> None:
        # Pods that are in all of some audiences, and those among one audience that are not terminating.
        self.members: dict[tuple[Audience, ...], Tally] = {}
        self.live_members: dict[Audience, Tally] = {}
        # Pods that carry an anti-affinity term.
        self.carriers: dict[PodTerm, Tally] = {}
        self.port_users: dict[tuple[int, str], dict[str, Tally]] = defaultdict(lambda: defaultdict(dict))
        self.claim_users: dict[str, Tally] = defaultdict(dict)
        self._siblings: dict[Hashable, Tally] = defaultdict(dict)
        self._tallies: dict[tuple[Shape, bool], list[Tally]] = {}
        for shape in shapes:
            if shape.affinity:
                self.members[tuple(term.audience for term in shape.affinity)] = {}
            for term in shape.anti_affinity:
                self.members[(term.audience,)], self.carriers[term] = {}, {}
            for spread in shape.spread:
                self.live_members[spread.audience] = {}
        self._members = AudienceIndex(((audiences[0], audiences) for audiences in self.members), namespace_labels)
        self._live_members = AudienceIndex(self.live_members.items(), namespace_labels)
        repellents = ((term.repelled or term.audience, term) for term in self.carriers)
        self.repelling = AudienceIndex(repellents, namespace_labels).concerning
        self.includes = self._members.includes

    def count(self, pod: Pod, index: int, change: int) -> None:
        key = (pod.shape, not pod.deleted)
        if key not in self._tallies:
            self._tallies[key] = self._tallies_of(*key)
        for tally in self._tallies[key]:
            if total := tally.get(index, 0) + change:
                tally[index] = total
            else:
                del tally[index]

    def siblings(self, shape: Shape) -> Tally | None:
        """The pods that the scheduler prefers to keep it away from, if there is such a preference."""
        if shape.spread or shape.owner_kind not in _SPREAD_BY_DEFAULT:
            return None
        return self._siblings[shape.namespace, shape.owner_kind, shape.owner_name]

    def _tallies_of(self, shape: Shape, live: bool) -> list[Tally]:
        siblings = self.siblings(shape)
        return [
            *(
                self.members[audiences]
                for audiences in self._members.concerning(shape)
                if all(self.includes(audience, shape) for audience in audiences[1:])
            ),
            *(self._live_members.concerning(shape) if live else ()),
            *([siblings] if live and siblings is not None else ()),
            *(self.carriers[term] for term in shape.anti_affinity),
            *(self.port_users[each.port, each.protocol][each.ip] for each in shape.host_ports),
            *(self.claim_users[claim] for claim in shape.claims),
        ]
