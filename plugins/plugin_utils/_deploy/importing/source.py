"""The objects of an existing install, sorted by the part that each plays."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from ....module_utils._cluster_autoscaler import marks
from ....module_utils._cluster_autoscaler.install import PRIORITY_CONFIGMAP, Install, installs_in
from ....module_utils._documents import walk
from ....module_utils._errors import NodefitError
from ....module_utils._kube.install_objects import binds, manager_of, related_objects
from ....module_utils._kube.objects import Manifest, title_of
from .settings import settings_of

CONTAINER = "cluster-autoscaler"


class Source:
    """An install being imported. `parts` has one object of each kind that nodefit renders, and `left` the rest."""

    def __init__(self, objects: list[Manifest]) -> None:
        self.left = [each for each in deepcopy(objects) if each["kind"] != "Namespace"]
        self.install = _only_install(self.left)
        self.left = [each for each in self.left if not (each is self.install.workload or _is_derived(each))]
        self.is_ours = marks.is_ours(self.install.workload)
        self.parts = {"Deployment": _as_deployment(self.install)}
        for each in related_objects(self.install, self.left):
            if each["kind"] not in self.parts:
                self.parts[each["kind"]] = self.take(each)
        self.rules: dict[str, list[dict[str, Any]]] = {"ClusterRole": [], "Role": []}
        self._take_roles()
        if priorities := self.find("ConfigMap", PRIORITY_CONFIGMAP):
            self.parts["ConfigMap"] = self.take(priorities)
        account = self.find("ServiceAccount", self.install.service_account)
        self.account: Manifest = self.take(account) if account else {"metadata": {}}
        is_own_account = manager_of(self.account) == manager_of(self.install.workload)
        if account and is_own_account and self.install.service_account != "default":
            self.parts["ServiceAccount"] = account

        self.settings = {kind: settings_of(each) for kind, each in self.parts.items()}
        self.template: dict[str, Any] = self.settings["Deployment"]["spec"]["template"]
        self.pod: dict[str, Any] = self.template["spec"]
        name = self.install.container.get("name")
        self.container: dict[str, Any] = next(each for each in self.pod["containers"] if each.get("name") == name)
        self.container["name"] = CONTAINER

    def find(self, kind: str, name: str) -> Manifest | None:
        return next((each for each in self.left if (each["kind"], each["metadata"]["name"]) == (kind, name)), None)

    def take(self, manifest: Manifest) -> Manifest:
        self.left = [each for each in self.left if each is not manifest]
        return manifest

    def secret_names(self) -> set[str]:
        keys = ("secretKeyRef", "secretRef", "secret")
        references = [each[key] for each in walk(self.pod) for key in keys if key in each]
        return {each.get("secretName") or each["name"] for each in references if isinstance(each, dict)}

    def _take_roles(self) -> None:
        namespaces = (None, self.install.namespace, self.install.status_namespace)
        bindings = [each for each in self.left if binds(each, self.install)]
        for binding, role in [(each, self.find(each["roleRef"]["kind"], each["roleRef"]["name"])) for each in bindings]:
            if role and binding["metadata"].get("namespace") in namespaces:
                self.rules[binding["kind"].removesuffix("Binding")] += role.get("rules") or []
                for each in (binding, role):
                    self.parts.setdefault(each["kind"], self.take(each))


def _only_install(objects: list[Manifest]) -> Install:
    installs = list(installs_in(objects))
    installs = [each for each in installs if not _is_derived(each.workload)] or installs
    if not installs:
        raise NodefitError("None of the objects runs Cluster Autoscaler. Give the manifest with its Deployment.")
    if len(installs) > 1:
        titles = ", ".join(title_of(each.workload) for each in installs)
        raise NodefitError(f"There are several autoscalers: {titles}. Import one at a time.")
    return installs[0]


def _is_derived(manifest: Manifest) -> bool:
    """Whether a controller made the object, like the ReplicaSets and pods that `kubectl get all` prints."""
    return bool(manifest["metadata"].get("ownerReferences"))


def _as_deployment(install: Install) -> Manifest:
    workload = install.workload
    if install.kind == "Deployment":
        return workload
    template = workload if install.kind == "Pod" else workload["spec"]["template"]
    spec = {"template": {"metadata": template.get("metadata"), "spec": install.pod_spec}}
    return {"kind": "Deployment", "metadata": install.metadata, "spec": spec}
