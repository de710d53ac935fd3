"""The permissions that an install needs, and whether a set of manifests grants them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .._cluster_autoscaler.command_line import value_of
from .._cluster_autoscaler.install import Install
from .._cluster_autoscaler.rbac import dispensable_resources, needed_rules
from .._cluster_autoscaler.versions import Version
from .._errors import NodefitError
from .findings import Finding
from .permissions import Denial, denied

_EVERYTHING = {"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]}


class Need(NamedTuple):
    """A request that must be allowed, on the object `name` if it has one."""

    access: Denial
    name: str = ""


def needs(install: Install, version: Version) -> list[Need]:
    user = f"system:serviceaccount:{install.namespace}:{install.service_account}"
    own_namespace = value_of(install.flags, "namespace")
    if "$" in own_namespace:  # the downward API, in practice
        own_namespace = install.namespace
    return [
        Need(Denial(user, verb, resource, rule.api_group, own_namespace if rule.namespaced else ""), name)
        for rule in needed_rules(version, install.flags)
        for resource in rule.resources
        for verb in rule.verbs
        for name in rule.names or ("",)
    ]


def unmet(refused: Iterable[Need], version: Version) -> Iterator[Finding]:
    return denied({need.access: _evidence(need) for need in refused}, dispensable_resources(version))


def refused_by(objects: list[dict[str, Any]], needed: list[Need]) -> list[Need]:
    """The needs that the manifests do not grant. Every object must have its namespace filled in."""
    grants = list(_grants(objects, needed[0].access))
    return [
        need
        for need in needed
        if not any(scope in ("", need.access.namespace) and _allows(rule, need) for scope, rule in grants)
    ]


def _evidence(need: Need) -> str:
    access = need.access
    where = f"in the namespace {access.namespace}" if access.namespace else "at the cluster scope"
    return f"{access.user} may not {access.verb} {access.kind} {need.name} {where}."


def _grants(objects: list[dict[str, Any]], access: Denial) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each rule that is bound to the account, with the namespace in which it holds."""
    roles = {("ClusterRole", "", "cluster-admin"): _EVERYTHING} | {
        (each["kind"], _scope(each), each["metadata"].get("name")): each
        for each in objects
        if each["kind"] in ("Role", "ClusterRole")
    }
    bindings = [each for each in objects if each["kind"] in ("RoleBinding", "ClusterRoleBinding")]
    if not bindings:
        raise NodefitError("The manifests hold no role bindings.")
    for binding in bindings:
        if any(_is_account(subject, _scope(binding), access) for subject in binding.get("subjects") or ()):
            kind, name = binding["roleRef"]["kind"], binding["roleRef"]["name"]
            role = roles.get((kind, _scope(binding) if kind == "Role" else "", name))
            if role is None or "aggregationRule" in role:
                raise NodefitError(f"The manifests bind the {kind} {name}, but do not hold its rules.")
            yield from ((_scope(binding), rule) for rule in role.get("rules") or ())


def _scope(manifest: dict[str, Any]) -> str:
    return "" if manifest["kind"].startswith("Cluster") else str(manifest["metadata"]["namespace"])


def _is_account(subject: dict[str, Any], default_namespace: str, access: Denial) -> bool:
    if subject.get("kind") == "ServiceAccount":
        return f"{subject.get('namespace') or default_namespace}:{subject.get('name')}" == access.account
    return subject.get("name") in (access.user, *groups_of(access))


def groups_of(access: Denial) -> list[str]:
    namespace = access.account.partition(":")[0]
    return ["system:authenticated", "system:serviceaccounts", f"system:serviceaccounts:{namespace}"]


def _allows(rule: dict[str, Any], need: Need) -> bool:
    asked = {"apiGroups": need.access.group, "resources": need.access.resource, "verbs": need.access.verb}
    covers = all({"*", value} & set(rule.get(key) or ()) for key, value in asked.items())
    return covers and need.name in (rule.get("resourceNames") or [need.name])
