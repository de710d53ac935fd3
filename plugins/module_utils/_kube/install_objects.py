"""Finds the objects that belong to an installed Cluster Autoscaler."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._cluster_autoscaler.flags import expanders
from .._cluster_autoscaler.install import MANAGED_BY, PRIORITY_CONFIGMAP, Install
from .._documents import parse_yaml
from .._errors import NodefitError
from .client import Kube
from .helm import RELEASE_NAME, decode_release, find_records, latest_record
from .objects import RBAC_API, Manifest, find_labelled, path_of, title_of, with_metadata

_NEARBY = ("PodDisruptionBudget", "Service", "VerticalPodAutoscaler", "ClusterRoleBinding", "RoleBinding")
_MONITORS = ("ServiceMonitor", "PrometheusRule")


def read_install_objects(kube: Kube, install: Install) -> list[Manifest]:
    """Reads an install's objects, workload first. They include its Secret: keep them out of logs and results."""
    nearby = find_labelled(kube, {}, {install.namespace, install.status_namespace}, _NEARBY)
    nearby += find_labelled(kube, {}, {""}, _MONITORS)
    # An object that another tool manages is not part of the install.
    manager = manager_of(install.workload)
    nearby = [each for each in nearby if manager_of(each) == manager or each["metadata"]["name"] == install.name]
    found = [install.workload, *related_objects(install, nearby), *_read_roles(kube, install, nearby)]
    found += filter(None, (kube.find(f"/api/v1/namespaces/{path}") for path in _referred_to(install)))
    release = install.metadata.get("annotations", {}).get(RELEASE_NAME)
    recorded = read_helm_release(kube, release, install.namespace) if release else []
    seen = set(map(title_of, found))
    return found + [each for each in recorded if title_of(each) not in seen and _is_of_same_chart(each, install)]


def read_helm_release(kube: Kube, name: str, namespace: str | None) -> list[Manifest]:
    """The objects that Helm recorded for a release's deployed revision. Empty if there is no such release."""
    records = find_records(kube, namespace, name=name, status="deployed")
    if len(namespaces := sorted({each["metadata"]["namespace"] for each in records})) > 1:
        raise NodefitError(
            f"There is a Helm release {name} in {' and in '.join(namespaces)}. Choose one with --namespace."
        )
    record = latest_record(records)
    objects = parse_yaml(decode_release(record)["manifest"], f"The Helm release {name}") if record else []
    return [in_namespace(each, namespaces[0]) for each in objects]


def in_namespace(manifest: Manifest, namespace: str) -> Manifest:
    """Gives an object the namespace that `kubectl apply --namespace` would."""
    is_placed = manifest["metadata"].get("namespace") or manifest["kind"].startswith(("Cluster", "PodSecurityPolicy"))
    return manifest if is_placed else with_metadata(manifest, namespace=namespace)


def manager_of(manifest: Manifest) -> tuple[str | None, str | None]:
    """The tool that made an object, and the Helm release."""
    labels, annotations = (manifest["metadata"].get(key) or {} for key in ("labels", "annotations"))
    return labels.get(MANAGED_BY) or labels.get("heritage"), annotations.get(RELEASE_NAME)


def binds(manifest: Manifest, install: Install) -> bool:
    """Whether the object binds a role to the install's service account."""
    account = ("ServiceAccount", install.service_account, install.namespace)
    return manifest["kind"] in ("ClusterRoleBinding", "RoleBinding") and any(
        (each.get("kind"), each.get("name"), each.get("namespace", install.namespace)) == account
        for each in manifest.get("subjects") or ()
    )


def related_objects(install: Install, objects: list[Manifest]) -> Iterator[Manifest]:
    """The PodDisruptionBudgets, Services, monitors and VerticalPodAutoscalers that target the install."""
    labels = install.pod_metadata.get("labels") or {}
    services: list[dict[str, str]] = []
    for each in sorted(objects, key=lambda each: (each["kind"] != "Service", each["metadata"]["name"] != install.name)):
        kind, spec, metadata = each["kind"], each.get("spec") or {}, each["metadata"]
        is_near = metadata.get("namespace", install.namespace) == install.namespace
        if kind == "Service" and is_near and selects({"matchLabels": spec.get("selector")}, labels):
            services.append(metadata.get("labels") or {})
            yield each
        elif {
            "PodDisruptionBudget": is_near and selects(spec.get("selector"), labels),
            "VerticalPodAutoscaler": is_near and (spec.get("targetRef") or {}).get("name") == install.name,
            "ServiceMonitor": any(selects(spec.get("selector"), service) for service in services),
            "PrometheusRule": metadata["name"] == install.name,
        }.get(kind):
            yield each


def selects(selector: dict[str, Any] | None, labels: dict[str, str]) -> bool:
    """Whether a selector matches the labels by naming some of them. An empty selector does not count."""
    selector = selector or {}
    wanted = [(key, [value]) for key, value in (selector.get("matchLabels") or {}).items()]
    wanted += [
        (each["key"], each["values"]) for each in selector.get("matchExpressions") or () if each["operator"] == "In"
    ]
    return bool(wanted) and all(labels.get(key) in values for key, values in wanted)


def _read_roles(kube: Kube, install: Install, objects: list[Manifest]) -> Iterator[Manifest]:
    """Yields the install's roles and their bindings. Built-in roles such as cluster-admin are skipped."""
    for binding in (each for each in objects if binds(each, install)):
        kind, name = binding["roleRef"]["kind"], binding["roleRef"]["name"]
        metadata = {"name": name, "namespace": binding["metadata"]["namespace"] if kind == "Role" else None}
        role = kube.find(path_of({"apiVersion": RBAC_API, "kind": kind, "metadata": metadata}))
        if role and "kubernetes.io/bootstrapping" not in role["metadata"].get("labels", {}):
            yield from (binding, role)


def _referred_to(install: Install) -> Iterator[str]:
    yield f"{install.namespace}/serviceaccounts/{install.service_account}"
    if "priority" in expanders(install.flags):
        yield f"{install.status_namespace}/configmaps/{PRIORITY_CONFIGMAP}"
    own_secret = {"Helm": install.name, "nodefit": f"{install.name}-env"}.get(install.installer)
    references = (each.get("valueFrom", {}).get("secretKeyRef") for each in install.container.get("env", ()))
    if any(each and each["name"] == own_secret for each in references):
        yield f"{install.namespace}/secrets/{own_secret}"


def _is_of_same_chart(manifest: Manifest, install: Install) -> bool:
    """Whether an object comes from the install's own chart, and not from another chart in the same release."""
    chart = install.metadata.get("labels", {}).get("helm.sh/chart")
    return bool((manifest["metadata"].get("labels") or {}).get("helm.sh/chart", chart) == chart)
