"""Tells the pods that an operator puts on every new node from those that take one by chance."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from ..._libraries import msgspec
from ..._model.nodes import Node
from ..._model.pods import Pod, PodClass, demand_key, load_key
from ..._model.state import NodeRequest, Retry
from ..._model.well_known import BUILT_IN_CONTROLLERS, HOSTNAME
from .retries import Retries
from .survey import Survey


class Intruders:
    """Only pods of one kind, on one new node after another, add up to a verdict."""

    def __init__(self, survey: Survey, retries: Retries) -> None:
        self._survey, self._retries = survey, retries

    def failure(self, node: Node, pods: Sequence[Pod]) -> Retry:
        if not self._are_suspected(pod.pod_class for pod in pods):
            self._acquit()
        reason = f"the pod {pods[0]} came with the new node {node.name}, and took the room that was bought"
        return Retry("displaced", reason, strikes=min(map(_strikes, pods)), daemons=as_daemons(pods))

    def note_settled(self, request: NodeRequest, pods: Sequence[Pod]) -> None:
        """A later node without such a pod shows that they do not come with every node."""
        retry = self._retries.find("displaced")
        if retry and request.at >= retry.failed and not self._are_suspected(pod.pod_class for pod in pods):
            self._acquit()

    def still_hold(self, request: NodeRequest, pods: Sequence[Pod]) -> bool:
        """Whether the failed node is still taken by pods that are suspected."""
        state = self._survey.snapshot.state
        if request.node in state.removals:
            return True
        if not self._are_suspected(pod.pod_class for pod in pods if load_key(pod.pod_class) in request.load):
            if not request.load.keys() <= load_of(pods).keys():
                self._acquit()
            return False
        # A pod of that kind that waits for room on any node is an ordinary one.
        waiting = (each for each in self._survey.pending if not _is_one_for_each_node(each))
        if not any(each.is_on_its_way for each in state.requests) and self._are_suspected(waiting):
            self._acquit()
            return False
        return True

    def _are_suspected(self, pod_classes: Iterable[PodClass]) -> bool:
        retry = self._retries.find("displaced")
        return bool(retry and not set(map(_kind, retry.daemons)).isdisjoint(map(_kind, pod_classes)))

    def _acquit(self) -> None:
        self._retries.clear(self._retries.find("displaced"))


def came_with(node: Node, pods: Sequence[Pod]) -> list[Pod]:
    """Its pods, if all of them may have been made for it. If it has one that needed a node anyway, it has helped."""
    pods = [pod for pod in pods if not pod.deleted]
    are_replicas = len({_kind(pod.pod_class) for pod in pods}) < len(pods) and min(map(_strikes, pods)) < 2
    return [] if are_replicas or any(pod.created < node.created or pod.state != "bound" for pod in pods) else pods


def is_for_its_node(pod: Pod) -> bool:
    """Whether it can run nowhere else."""
    names = (name for term in pod.pod_class.node_terms for each in term for name in each.values)
    return not pod.deleted and (pod.names_node or pod.node in names)


def as_daemons(pods: Sequence[Pod]) -> tuple[PodClass, ...]:
    """For a template node. Their volumes and their rules about other pods are not carried over."""
    cleared: dict[str, object] = dict.fromkeys(("claims", "own_claims", "affinity", "anti_affinity", "spread"), ())
    return tuple(msgspec.structs.replace(pod.pod_class, daemon=True, **cleared) for pod in pods if not pod.deleted)


def load_of(pods: Sequence[Pod]) -> dict[str, int]:
    return dict(Counter(load_key(pod.pod_class) for pod in pods if not pod.deleted))


def _strikes(pod: Pod) -> int:
    """How surely it was made for its node. Three stop the buying."""
    kind = pod.pod_class.owner_kind
    if is_for_its_node(pod):
        return 3
    return 2 if _is_one_for_each_node(pod.pod_class) or (kind and kind not in BUILT_IN_CONTROLLERS) else 1


def _is_one_for_each_node(pod_class: PodClass) -> bool:
    keys = {each.key for term in pod_class.node_terms for each in term}
    keys.update(each.topology_key for each in pod_class.anti_affinity)
    return bool(pod_class.host_ports or keys & {HOSTNAME, "metadata.name"})


def _kind(pod_class: PodClass) -> tuple[str, str]:
    """An operator's pods may each have their own owner, node selector and volume."""
    return pod_class.owner_kind, demand_key(msgspec.structs.replace(pod_class, node_terms=(), claims=()))
