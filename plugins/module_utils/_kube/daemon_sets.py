"""Reads DaemonSets, as the pods that they would put on a new node."""

from __future__ import annotations

from .._libraries import msgspec
from .._model.labels import NODE_NAME, Requirement
from .._model.pods import PodClass
from .admission import admit
from .client import Reader
from .pod_schema import OwnerReference, Pod
from .pods import class_of
from .wire import Metadata, Wire


class _Spec(Wire):
    template: Pod


class _DaemonSet(Wire):
    metadata: Metadata
    spec: _Spec


def read_daemon_sets(kube: Reader) -> list[PodClass]:
    """Returns the class of each DaemonSet's pods, with the defaults that admission would add to them."""
    daemon_sets = kube.items("/apis/apps/v1/daemonsets", _DaemonSet)
    pods = [_pod(each) for each in daemon_sets if not each.metadata.deletion_timestamp]
    admit(kube, pods)
    return [_class(each, kube.minor) for each in pods]


def _pod(daemon_set: _DaemonSet) -> Pod:
    pod = daemon_set.spec.template
    pod.metadata.namespace = daemon_set.metadata.namespace
    pod.metadata.owner_references = (OwnerReference(kind="DaemonSet", name=daemon_set.metadata.name, controller=True),)
    pod.spec.volumes = ()
    return pod


def _class(pod: Pod, minor: int) -> PodClass:
    pod_class = class_of(pod, minor)
    if node := pod.spec.node_name:
        return msgspec.structs.replace(pod_class, node_terms=((Requirement(NODE_NAME, "In", (node,)),),))
    return pod_class
