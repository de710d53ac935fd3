"""Changes to single objects: how each is made, undone and shown."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from ..._cluster_autoscaler.marks import ROLE_ARN, is_secret
from ..._kube.client import Kube
from ..._kube.objects import Manifest, apply, path_of, restore, title_of, without_server_fields

_HIDDEN = "(hidden)"
# The first holds a copy of the whole object, secrets included.
_IGNORED_ANNOTATIONS = ("kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision")
_INSTALLER_MARKS = ("helm.sh/", "meta.helm.sh/", ROLE_ARN, "iam.gke.io/gcp-service-account", "azure.workload.identity/")


@dataclass(frozen=True, repr=False)
class Change:
    """A change to one object. `manifest` is what to apply or delete, and `after` is the expected result."""

    verb: Literal["Create", "Update", "Adopt", "Replace", "Delete", "Restart"]
    manifest: Manifest
    before: Manifest | None = None
    after: Manifest | None = None

    def __str__(self) -> str:
        return f"{self.verb} {title_of(self.manifest)}"

    def make(self, kube: Kube) -> None:
        if self.verb in ("Replace", "Delete", "Restart"):
            kube.delete(path_of(self.manifest))
        if self.verb == "Adopt" and self.before:
            kube.patch(path_of(self.manifest), {"metadata": installer_marks(self.before)})
        if self.after:
            apply(kube, self.manifest)

    def undo(self, kube: Kube) -> None:
        if self.verb in ("Create", "Replace") and self.manifest["kind"] != "Namespace":
            kube.delete(path_of(self.manifest))
        if self.before:
            restore(kube, self.before)


def installer_marks(account: Manifest) -> dict[str, dict[str, None]]:
    """A patch that removes another installer's labels and annotations. Server-side apply cannot remove them."""
    parts = {part: account["metadata"].get(part) or () for part in ("labels", "annotations")}
    return {part: {key: None for key in keys if key.startswith(_INSTALLER_MARKS)} for part, keys in parts.items()}


def comparable(live: Manifest) -> Manifest:
    manifest = without_server_fields(live)
    metadata = manifest["metadata"]
    metadata.pop("managedFields", None)
    annotations = {
        key: value
        for key, value in (metadata.pop("annotations", None) or {}).items()
        if key not in _IGNORED_ANNOTATIONS
    }
    metadata.update({"annotations": annotations} if annotations else {})
    return manifest


def diff_of(changes: list[Change]) -> dict[str, Any]:
    return {
        "before": {title_of(each.before): _shown(each.before, each.before) for each in changes if each.before},
        "after": {
            title_of(each.after): _shown(each.after, each.before or each.after) for each in changes if each.after
        },
    }


def _shown(live: Manifest, earlier: Manifest) -> Any:
    manifest = comparable(live)
    if manifest["kind"] == "Secret":
        data, old = manifest.get("data", {}), earlier.get("data", {})
        manifest["data"] = {key: _HIDDEN if data[key] == old.get(key) else "(hidden, changed)" for key in data}
    return without_secrets(manifest)


def without_secrets(part: Any) -> Any:
    if isinstance(part, list):
        return [without_secrets(each) for each in part]
    if not isinstance(part, dict):
        return part
    if part.keys() == {"name", "value"} and is_secret(str(part["name"]), str(part["value"])):
        return {**part, "value": _HIDDEN}
    return {key: without_secrets(value) for key, value in part.items()}
