"""Asks the API server what a service account may do. A review stores nothing."""

from __future__ import annotations

from ..._diagnosis.rbac import Need, groups_of
from ..._kube.client import Kube
from ..._threads import concurrently

_REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews"


def refused_needs(kube: Kube, needs: list[Need]) -> list[Need]:
    answers = concurrently(lambda need: _is_allowed(kube, need), needs)
    return [need for need, allowed in zip(needs, answers, strict=True) if not allowed]


def _is_allowed(kube: Kube, need: Need) -> bool:
    access = need.access
    resource, __, subresource = access.resource.partition("/")
    attributes = {
        "verb": access.verb,
        "group": access.group,
        "resource": resource,
        "subresource": subresource,
        "namespace": access.namespace,
        "name": need.name,
    }
    spec = {"user": access.user, "groups": groups_of(access), "resourceAttributes": attributes}
    return bool(kube.create(_REVIEWS, {"spec": spec})["status"]["allowed"])
