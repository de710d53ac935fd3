"""Tells what would undo a change to Cluster Autoscaler's workload."""

from __future__ import annotations

from .install import Install

# By the beginning of a label, an annotation or a field manager's name.
_CONTROLLERS = {
    "Argo CD": ("argocd",),
    "Flux": ("kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/", "kustomize-controller", "helm-controller"),
    "Fleet": ("objectset.rio.cattle.io/", "fleetagent"),
    "Config Sync": ("configmanagement.gke.io/managed", "configsync.gke.io/"),
    "kOps": ("addon.kops.k8s.io/",),
}


def gitops_controller(install: Install) -> str:
    metadata = install.metadata
    labels = metadata.get("labels") or {}
    managers = (each.get("manager", "") for each in metadata.get("managedFields") or ())
    marks = [*labels, *(metadata.get("annotations") or ()), *managers]
    if labels.get("addonmanager.kubernetes.io/mode") == "Reconcile":
        return "The add-on manager"
    return next((name for name, signs in _CONTROLLERS.items() if any(each.startswith(signs) for each in marks)), "")
